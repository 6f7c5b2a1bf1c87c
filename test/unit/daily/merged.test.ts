import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { howMerged } from '../../../src/git/merged.ts';
import { listSandboxes, pruneMerged, switchTo } from '../../../src/index.ts';
import { saveRun } from '../../../src/orchestrator/record/store.ts';
import { forkName } from '../../../src/orchestrator/workspace/scratch.ts';
import { agentLockName } from '../../../src/sandbox/record/agent.ts';
import { tryLock } from '../../../src/system/lock.ts';
import { testWorld } from '../../support/index.ts';
import { runWith } from '../orchestrator/fixtures.ts';
import { withRemote } from './support.ts';

const WORK = 'git switch -qc b; change 3; change 8; git switch -q main';
const SQUASH = 'git merge -q --squash b; git commit -qm squashed';
const FOLLOW = 'git config branch.b.merge refs/heads/b';
const later = (steps) => `git switch -q b; ${steps}; git switch -q main`;

test.each([
  ['a fast-forward', `${WORK}; git merge -q b`, 'merged'],
  ['a merge commit', `${WORK}; change 12; git merge -q --no-edit b`, 'merged'],
  [
    'a squash, with changes close by before and after',
    `${WORK}; change 5; ${SQUASH}; change 3 again`,
    'squashed',
  ],
  ['a rebase', `${WORK}; change 12; git cherry-pick b~1 b`, 'rebased'],
  [
    "a colleague's branch",
    `${WORK}; git branch -m b c; git branch b c; ${FOLLOW}; git merge -q --no-ff --no-edit b`,
    'merged',
  ],
  ['unmerged work', `${WORK}; change 12`, undefined],
  ['part of the work', `${WORK}; change 12; git cherry-pick b~1`, undefined],
  ['a new branch', 'git branch b; change 1', undefined],
  ['a new branch that was pushed', `git branch b; ${FOLLOW}; change 1`, undefined],
  ['a new branch that caught up', `git branch b; change 1; ${later('git merge -q main')}`, undefined],
  [
    'a new branch on a merged one',
    `${WORK}; git branch -m b c; git branch b c; git merge -q --no-ff --no-edit c`,
    undefined,
  ],
  ['a new branch on a squashed one', `${WORK}; ${SQUASH}; git branch -m b c; git branch b c`, undefined],
  ['work that was given up', `${WORK}; ${later('git reset -q --hard main')}`, undefined],
  ['a commit after a merge', `${WORK}; git merge -q b; ${later('change 12')}`, undefined],
  ['a commit after a squash', `${WORK}; ${SQUASH}; ${later('change 12')}`, undefined],
  [
    'an empty commit after a squash',
    `${WORK}; ${SQUASH}; ${later('git commit -qm more --allow-empty')}`,
    undefined,
  ],
  ['white space after a squash', `${WORK}; ${SQUASH}; ${later('change 3 " "')}`, undefined],
  [
    'white space amended after a rebase',
    `${WORK}; change 12; git cherry-pick b~1 b; ${later('git reset -q --hard HEAD~1; change 8 " x"')}`,
    undefined,
  ],
])('%s', async (_, steps, expected) => {
  const text = Array.from({ length: 14 }, (_, line) => `line ${line}\n`).join('');
  const project = await testWorld().enter().project({ file: text });
  const change = `change() { perl -pi -e "s/\\$/\${2-x}/ if \\$. == $1" file; git commit -qam "line $1"; }`;
  expect(await project.sh(`set -e; ${change}; ${steps}`)).toMatchObject({ status: 0 });
  expect(await howMerged(`${project.path}/.git`, 'b', 'refs/heads/main')).toBe(expected);
});

test('prune --merged sees merges on the forge, asks once, rescues, and leaves what is in use', async () => {
  const world = testWorld().enter();
  const { project, colleague } = await withRemote(world);
  const cwd = project.path;
  const folders = {};
  for (const target of ['done', 'busy', 'late', 'new'])
    folders[target] = world.at((await switchTo({ target, cwd, up: false })).path);
  for (const name of ['done', 'busy', 'late']) {
    await folders[name].commit({ [name]: '' });
    await colleague.git('pull', '--quiet', '--squash', '--no-rebase', cwd, name);
    await colleague.commit({}, 'Squashed');
  }
  await colleague.git('push', '--quiet');
  folders.done.write({ draft: 'unsaved' });
  const release = tryLock(agentLockName(basename(folders.busy.path)));

  expect(await pruneMerged({ cwd, dryRun: true })).toMatchObject([
    { name: 'done', how: 'squashed', into: 'origin/main' },
    { name: 'late' },
  ]);
  // A shell whose folder was removed is outside any repository too, and must not reach other projects.
  await expect(pruneMerged({ cwd: world.path })).rejects.toMatchObject({ code: 'not-a-repository' });
  const declined = await project.ktrdr(['sandbox', 'prune', '--merged'], { input: 'n\n' });
  expect(declined).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('done was squashed into origin/main'),
  });

  const pruned = await pruneMerged({ cwd, review: () => folders.late.commit({ more: '' }) });
  release();
  expect(pruned).toMatchObject([{ name: 'done' }]);
  expect(await project.git('show', `${pruned[0].rescued.ref}:draft`)).toBe('unsaved');
  expect((await listSandboxes()).map(({ name }) => name)).toEqual(['busy', 'late', 'new']);

  expect((await project.ktrdr(['sandbox', 'destroy', 'busy', 'typo', '-f'])).status).toBe(1);
  expect((await project.ktrdr(['sandbox', 'destroy', 'busy', '--sandbox', 'new', '-f'])).status).toBe(1);
  const { json } = await folders.busy.ktrdrOk(['sandbox', 'destroy', 'busy', 'late', '--json'], {
    input: 'y\n',
  });
  expect(json).toMatchObject([{ name: 'busy' }, { name: 'late' }]);
});

test("prune --merged leaves an unfinished run's sandboxes", async () => {
  const world = testWorld().enter();
  const project = await world.project({ 'README.md': '' });
  const run = runWith();
  const sandboxes = [];
  for (const target of ['own', forkName(run, 1)]) {
    const { sandbox } = await switchTo({ target, cwd: project.path, up: false });
    await world.at(sandbox.path).commit({ [target]: '' });
    await project.git('merge', '--quiet', '--no-edit', target);
    sandboxes.push(sandbox);
  }
  saveRun({ ...run, sandbox: sandboxes[0] });
  expect(await pruneMerged({ cwd: project.path })).toEqual([]);
  saveRun({ ...run, sandbox: sandboxes[0], outcome: 'completed' });
  expect(await pruneMerged({ cwd: project.path, dryRun: true })).toHaveLength(2);
});
