import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runDiff } from '../../../src/orchestrator/diff.ts';
import { type FinishOptions, finishOn } from '../../../src/orchestrator/finish.ts';
import { runStatus } from '../../../src/orchestrator/status.ts';
import { hasUntrustedCommits } from '../../../src/sandbox/trust/commits.ts';
import { fakeRun, interruptAt, ONE_TASK, TWO_TASKS } from './fake-runtime.ts';

async function finished(...args: Parameters<typeof fakeRun>) {
  const fake = await fakeRun(...args);
  const run = await fake.start({ base: 'main' });
  const finish = (options: FinishOptions = {}) => finishOn(fake.runtime, { run: run.id, ...options });
  return { ...fake, run, finish, report: () => readFileSync(run.report, 'utf8') };
}

test("finish rebases with a person's fix, runs none of the branch's programs, and reports the new commits", async () => {
  const first = "sed -i s/a/A/ shared; echo '* merge=own filter=own' > .gitattributes";
  const fake = await finished(TWO_TASKS, [first, 'touch two'], ['test -e shared'], {
    shared: 'a\nb\nc\nd\n',
  });
  const { project, folder, run } = fake;
  await folder.sh('echo mine > two; git commit -qam "My <b>fix</b>" --author "Ann <ann@example.test>"');
  await project.sh('sed -i s/d/D/ shared; git commit -qam Upstream');
  await project.git('remote', 'add', 'origin', project.path);
  await project.git('update-ref', `refs/remotes/origin/${run.branch}`, run.branch);
  for (const key of ['merge.own.driver', 'filter.own.smudge'])
    await project.git('config', key, 'touch ~/ran');

  const done = await fake.finish({ onto: 'main' });
  expect(fake.world.has('home/ran')).toBe(false);
  const [tip = '', two, one, base] = (await project.git('rev-list', run.branch)).split('\n');
  expect(done).toMatchObject({
    status: 'completed',
    base,
    commit: tip,
    tasks: [{ commit: one }, { commit: two }],
  });
  expect(done.push).toBe(
    `git -C ${project.path} push --force-with-lease --force-if-includes --set-upstream origin ${run.branch}`,
  );
  expect(await project.git('log', '-1', '--format=%an %s', run.branch)).toBe('Ann My <b>fix</b>');
  expect(folder.read('shared')).toBe('A\nb\nc\nD\n');
  expect(await hasUntrustedCommits(fake.sandbox, one ?? '')).toBe(true);
  expect(fake.report()).toContain(`- ${tip.slice(0, 7)}: My \\<b\\>fix`);
  expect(fake.report()).toContain(`clean checkout of ${tip.slice(0, 7)}`);
  expect(fake.report()).toContain(
    `Task 1 (as ${run.tasks[0]?.commit?.slice(0, 7)}, before it was rewritten)`,
  );
  expect((await runDiff({ run: run.id, task: '2' })).sections).toMatchObject([{ from: one, to: two }]);
  expect(fake.prompts).toHaveLength(2);
});

test('a conflict, an unknown base or uncommitted work leaves the branch and the run as they were', async () => {
  const fake = await finished(ONE_TASK, ['echo agent > file']);
  const { project, folder, run } = fake;
  await project.sh('git branch old; echo person > file; git add file; git commit -qm Upstream');
  await expect(fake.finish({ onto: 'main' })).rejects.toMatchObject({
    code: 'rebase-conflict',
    message: expect.stringMatching(/"Task 1: One" conflicts[^]*\n {2}file$/),
  });
  await expect(fake.finish({ onto: 'nowhere' })).rejects.toMatchObject({ code: 'base-invalid' });
  await expect(fake.finish({ onto: run.branch })).rejects.toMatchObject({ code: 'base-invalid' });
  folder.write({ notes: 'mine' });
  await expect(fake.finish({ onto: 'old' })).rejects.toMatchObject({ code: 'uncommitted-work' });
  expect(await runStatus({ run: run.id })).toEqual(run);
  expect(await folder.git('rev-parse', 'HEAD')).toBe(run.tasks[0]?.commit);

  await folder.sh('rm notes; git rebase -X theirs main');
  const [base, commit] = [await project.git('rev-parse', 'main'), await folder.git('rev-parse', 'HEAD')];
  expect(await fake.finish()).toMatchObject({ status: 'completed', base, tasks: [{ commit }] });
  expect(fake.report()).not.toContain('Other commits');
});

test('an interrupted or failed proof claims nothing and starts no agent, and a squashed fix then passes', async () => {
  const fake = await finished(
    `${ONE_TASK}## E2E Test\nTry it.`,
    ['touch one', 'true'],
    ['echo Oh no; test ! -e bad'],
  );
  const { folder } = fake;
  await folder.sh('touch bad; git add bad; git commit -qm Bad');
  await expect(fake.finish(interruptAt('checking out'))).rejects.toMatchObject({ code: 'interrupted' });
  expect(fake.report()).toContain('**has not passed** a proof');
  await expect(fake.finish()).rejects.toMatchObject({ code: 'proof-failed', exitCode: 2 });
  expect(fake.report()).toMatch(/\*\*has not passed\*\* a proof[^]*<summary>1 failed attempt[^]*Oh no/);

  await folder.sh('git mv bad good; git reset -q --soft main; git commit -qm "All in one"');
  expect(await fake.finish()).toMatchObject({ status: 'completed', error: null, tasks: [{ commit: null }] });
  expect(fake.report()).toMatch(
    /All in one[^]*passed\. \*\*The branch has changed since[^]*has left the branch/,
  );
  expect(fake.prompts).toHaveLength(2);
});
