import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  createSandbox,
  findSandbox,
  overview,
  sandboxStatus,
  switchTargets,
  switchTo,
  trustSandbox,
} from '../../../src/index.ts';
import { testWorld } from '../../support/index.ts';
import { withRemote } from './support.ts';

async function setUp(files?) {
  const world = testWorld().enter();
  const repositories = await withRemote(world, files);
  const notices = [];
  const onEvent = (event) => event.type === 'notice' && notices.push(event.code);
  const go = (target, cwd = repositories.project.path) => switchTo({ target, cwd, up: false, onEvent });
  const headOf = ({ path }) => world.at(path).git('rev-parse', 'HEAD');
  const branchOf = ({ path }) => world.at(path).git('branch', '--show-current');
  return { world, ...repositories, notices, go, headOf, branchOf };
}

test('a new branch, its sandbox, the main checkout and the previous folder', async () => {
  const { project, go, branchOf } = await setUp();
  await expect(go('-')).rejects.toMatchObject({ code: 'not-found' });
  await project.git('tag', 'v1');
  for (const target of ['v1', '123']) await expect(go(target)).rejects.toThrow('There is no branch');
  const made = await go('feature/Login');
  expect(made).toMatchObject({ outcome: 'created', sandbox: { name: 'feature-login' } });
  expect(await branchOf(made)).toBe('feature/Login');
  for (const target of ['feature/Login', 'feature-login', made.sandbox.id])
    expect(await go(target)).toMatchObject({ outcome: 'found', path: made.path });

  expect(await go('main', made.path)).toEqual({ outcome: 'found', path: project.path });
  expect((await go('-')).path).toBe(made.path);
  expect((await go('-', made.path)).path).toBe(project.path);

  await project.git('branch', 'feature/login_');
  expect((await go('feature/login_')).sandbox.name).toBe('feature-login-2');
  rmSync(made.path, { recursive: true });
  expect(await go('feature/Login')).toMatchObject({ outcome: 'created', path: made.path });
});

test('branches that come to the same name never stand for each other', async () => {
  const { project, go, branchOf } = await setUp();
  const cwd = project.path;
  const branches = ['fix/登录', 'fix/支付', 'old--main'];
  for (const branch of branches) expect(await branchOf(await go(branch))).toBe(branch);
  const found = await Promise.all(branches.map((name) => findSandbox({ name, cwd })));
  expect(found.map(({ name }) => name)).toEqual(['fix', 'fix-2', 'main-2']);

  const destroy = ['sandbox', 'destroy', 'fix/支付', '--force', '--json'];
  expect((await project.ktrdrOk(destroy)).json).toMatchObject({ name: 'fix-2' });
  expect((await project.ktrdr(destroy)).json).toMatchObject({ error: { code: 'sandbox-not-found' } });
  await expect(createSandbox({ name: 'b', cwd, dataFrom: 'fix/支付' })).rejects.toThrow('no snapshot or');

  // What was typed for `create` still finds its sandbox.
  const { path } = await createSandbox({ name: 'Main', cwd });
  expect([(await go('Main')).path, (await findSandbox({ name: 'Main', cwd })).path]).toEqual([path, path]);
  expect((await switchTargets({ cwd }))[0]).toMatchObject({ target: '^', kind: 'main checkout' });
});

test('a branch that is being rebased is found, and never moved', async () => {
  const { world, project, push, go, headOf } = await setUp();
  for (const [target, ref, branch] of [
    ['origin/fix/a', 'refs/heads/fix/a', 'fix/a'],
    ['pr:1', 'refs/pull/1/head', 'pr-1'],
  ]) {
    const first = await push(ref, { [`${branch}-1`]: '' });
    const folder = world.at((await go(target)).path);
    await folder.git('-c', 'sequence.editor=echo break >>', 'rebase', '--interactive', 'HEAD~1');
    await folder.commit({ mine: '' });
    const mine = await headOf(folder);
    expect(await go(branch)).toMatchObject({ outcome: 'found', path: folder.path });

    await push(ref, { [`${branch}-2`]: '' });
    await expect(go(target)).rejects.toThrow(/is checked out, and behind|A rebase is under way/);
    expect([await headOf(folder), await project.git('rev-parse', branch)]).toEqual([mine, first]);
  }
});

test("a remote's branch is fetched and followed, and a local one is never mistaken for it", async () => {
  const { project, colleague, push, go, headOf, branchOf } = await setUp();
  const first = await push('refs/heads/fix', { a: '1' });
  const fix = await go('origin/fix');
  expect([await headOf(fix), await branchOf(fix)]).toEqual([first, 'fix']);
  expect(await project.git('rev-parse', '--abbrev-ref', 'fix@{upstream}')).toBe('origin/fix');
  await expect(go('origin/none')).rejects.toThrow('There is no branch origin/none');

  await project.git('branch', 'behind', first);
  const newer = await push('refs/heads/behind', { a: '2' });
  expect(await headOf(await go('origin/behind'))).toBe(newer);

  await colleague.git('push', '--quiet', 'origin', 'HEAD:refs/heads/other');
  await project.commit({ b: '1' });
  await project.git('branch', 'other');
  await expect(go('origin/other')).rejects.toMatchObject({ code: 'branch-diverged' });
  expect(await project.git('branch', '--list', 'origin/*')).toBe('');
});

test('create takes the branch of its name, unless that is checked out', async () => {
  const { project, headOf, branchOf } = await setUp();
  await project.git('switch', '--quiet', '--create', 'a');
  await project.commit({ a: '' });
  const tip = await project.git('rev-parse', 'HEAD');
  await project.git('switch', '--quiet', 'main');
  const a = await createSandbox({ name: 'a', cwd: project.path });
  expect([await branchOf(a), await headOf(a)]).toEqual(['a', tip]);
  const main = await createSandbox({ name: 'main', cwd: a.path });
  expect([await branchOf(main), await headOf(main)]).toEqual([main.id, await headOf(project)]);
});

test("another tool's worktree is listed, and adopted with the ignored files", async () => {
  const { project, go } = await setUp({ '.gitignore': '.env*\n.tools\n' });
  project.write({ '.env.local': 'A=1\n', '.env.test': 'B=main\n' });
  await project.git('worktree', 'add', '--quiet', '-b', 'theirs', '.tools/w');
  const worktree = project.at('.tools/w');
  worktree.write({ '.env.test': 'B=own\n' });
  expect((await overview({ cwd: project.path })).worktrees).toEqual([
    { path: worktree.path, branch: 'theirs' },
  ]);
  expect(await switchTargets({ cwd: project.path })).toMatchObject([
    { target: 'main', kind: 'main checkout' },
    { target: 'theirs', kind: 'worktree' },
  ]);

  expect(await go('theirs')).toMatchObject({ outcome: 'adopted', path: worktree.path });
  expect([worktree.read('.env.local'), worktree.read('.env.test')]).toEqual(['A=1\n', 'B=own\n']);
  await worktree.commit({ a: '' });
  worktree.write({ b: '', 'README.md': 'edited' });
  for (const file of ['c', 'd']) await project.commit({ [file]: '' });
  expect(await overview({ cwd: project.path })).toMatchObject({
    sandboxes: [{ name: 'theirs', isHere: true, work: { uncommitted: 2, ahead: 1, behind: 2 } }],
    worktrees: [],
  });

  await project.git('worktree', 'add', '--quiet', '-b', 'gone', '.tools/gone');
  rmSync(project.at('.tools/gone').path, { recursive: true });
  await expect(go('gone')).rejects.toMatchObject({ code: 'folder-missing' });
});

test('a pull request is untrusted, and follows pushes without losing anything', async () => {
  const { world, project, colleague, push, notices, go, headOf } = await setUp({ '.gitignore': '.env*\n' });
  project.write({ '.env': 'STRIPE_SECRET_KEY=dummy-real-value-1234\n' });
  const ref = 'refs/pull/7/head';
  const first = await push(ref, { a: '1' });
  const pr = await go('pr:7');
  const folder = world.at(pr.path);
  expect(await sandboxStatus(pr.sandbox)).toMatchObject({ name: 'pr-7', branch: 'pr-7', trusted: false });
  expect(await headOf(pr)).toBe(first);
  expect(folder.read('.env')).not.toContain('dummy-real');

  await trustSandbox(pr.sandbox);
  expect((await sandboxStatus((await go('pr:7')).sandbox)).trusted).toBe(true);
  const second = await push(ref, { a: '2' });
  folder.write({ notes: 'mine' });
  expect(await go('https://forge.example/acme/app/pull/7/files')).toMatchObject({ outcome: 'updated' });
  expect([await headOf(pr), (await sandboxStatus(pr.sandbox)).trusted]).toEqual([second, false]);
  expect(folder.read('.env')).not.toContain('dummy-real');

  await colleague.git('reset', '--quiet', '--hard', 'origin/main');
  const rewritten = await push(ref, { a: '3' });
  folder.write({ a: 'edited' });
  await expect(go('pr:7')).rejects.toThrow('was not moved');
  expect(folder.read('a')).toBe('edited');
  folder.write({ a: '2' });
  await go('pr:7');
  expect([await headOf(pr), folder.read('notes')]).toEqual([rewritten, 'mine']);
  expect(notices).toContain('pull-request-rewritten');

  await folder.commit({ mine: '' });
  const mine = await headOf(pr);
  expect((await go('pr:7')).outcome).toBe('found');
  await push(ref, { a: '4' });
  const { code, hint } = await go('pr:7').catch((error) => error);
  expect([code, await headOf(pr)]).toEqual(['branch-diverged', mine]);
  await folder.sh(/git rebase.*/.exec(hint)[0]);
  expect([(await go('pr:7')).outcome, folder.read('a'), folder.has('mine')]).toEqual(['found', '4', true]);

  // Dropping a commit is a change too, though the branch still contains the pull request's head.
  await colleague.git('push', '--quiet', '--force', 'origin', `HEAD~1:${ref}`);
  await expect(go('pr:7')).rejects.toMatchObject({ code: 'branch-diverged' });
});

test("a pull request doesn't overwrite an ignored file", async () => {
  const { world, colleague, push, go } = await setUp({ '.gitignore': 'local\n' });
  await push('refs/pull/1/head', { a: '1' });
  const folder = world.at((await go('pr:1')).path);
  folder.write({ local: 'mine' });
  colleague.write({ local: 'theirs' });
  await colleague.git('add', '--force', 'local');
  await push('refs/pull/1/head', {});
  await expect(go('pr:1')).rejects.toThrow('was not moved');
  expect(folder.read('local')).toBe('mine');
});

test("GitLab's ref, a clone of a fork, and what is no pull request", async () => {
  const { world, project, forge, push, go, headOf } = await setUp();
  await world.git('clone', '--quiet', '--bare', forge.path, 'fork.git');
  await project.git('remote', 'rename', 'origin', 'upstream');
  await project.git('remote', 'add', 'origin', world.at('fork.git').path);
  const tip = await push('refs/merge-requests/3/head', { a: '1' });
  expect(await headOf(await go('mr:3'))).toBe(tip);
  await expect(go('pr:4')).rejects.toThrow('The remote upstream has no pull request 4');
  await expect(go('pr:x')).rejects.toMatchObject({ code: 'usage' });
  await expect(go('https://forge.example/other/app/-/merge_requests/3')).rejects.toThrow(
    'no remote for other/app',
  );
});
