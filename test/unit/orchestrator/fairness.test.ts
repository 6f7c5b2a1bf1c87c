// Only the work decides a verification: not what an earlier check left, nor what was broken already.

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { missingIn } from '../../../src/agent/checks.ts';
import { reportLeftOut } from '../../../src/sandbox/snapshots/report.ts';
import { fakeRun, interruptAt, ONE_TASK, TWO_TASKS } from './fake-runtime.ts';

test('a check that only passes on the data that its first run left is not flaky', async () => {
  const check = 'test ! -e bad || grep -q seeded ~/data || { echo seeded > ~/data; exit 1; }';
  const fake = await fakeRun(ONE_TASK, ['touch bad', 'mv bad good'], [check]);
  expect((await fake.start()).tasks[0]).toMatchObject({ attempts: 2, files: ['good'], warnings: [] });
});

test('a check that always fails at first in a clean checkout fails the proof', async () => {
  const check = 'test -e fixed || test -e built || { touch built; exit 1; }';
  const fake = await fakeRun(ONE_TASK, ['touch one', 'touch fixed'], [check], { '.gitignore': 'built' });
  expect((await fake.start()).proof).toMatchObject({ status: 'completed', files: ['fixed'], warnings: [] });
});

test("a person's commit during a task is not that task's work", async () => {
  const fake = await fakeRun(ONE_TASK, ['touch mine; git add mine; git commit -qm Mine', 'touch one']);
  expect((await fake.start()).tasks[0]).toMatchObject({
    failures: [expect.stringContaining('changed no file')],
    files: ['one'],
  });
  expect(await fake.commits()).toEqual(['Mine', 'Task 1: One']);
});

test('a commit that was made just before a crash is still credited to its task', async () => {
  const fake = await fakeRun(ONE_TASK, ['touch one']);
  const startAgent = fake.runtime.startAgent.bind(fake.runtime);
  fake.runtime.startAgent = async (...args) => {
    fake.runtime.startAgent = startAgent;
    const agent = await startAgent(...args);
    const commit = agent.git.commit.bind(agent.git);
    agent.git.commit = (...given) => commit(...given).then(() => Promise.reject(new Error('Crashed')));
    return agent;
  };
  await expect(fake.start()).rejects.toThrow('Crashed');
  const commit = await fake.folder.git('rev-parse', 'HEAD');
  expect((await fake.resume()).tasks[0]).toMatchObject({ attempts: 1, commit, files: ['one'] });
});

test("data that can't be copied is told once, and the report doesn't claim it", async () => {
  const fake = await fakeRun(ONE_TASK, ['touch one']);
  const save = fake.runtime.saveSnapshot.bind(fake.runtime);
  fake.runtime.saveSnapshot = (sandbox, options) => {
    reportLeftOut([`${sandbox.path}/uploads`], options);
    return save(sandbox, options);
  };
  const notices: string[] = [];
  const run = await fake.start({ onEvent: (event) => event.type === 'notice' && notices.push(event.code) });
  expect(notices.filter((code) => /data|copy/.test(code))).toEqual(['data-not-reset']);
  expect(readFileSync(run.report, 'utf8')).toMatch(
    /started with, except `uploads`\.[^]*- The data in uploads can't be copied/,
  );
});

test('a host that an agent mistyped goes back to it', async () => {
  const build = 'echo "echo dial tcp: lookup ghrc.invalid: no such host; exit 1" > build.sh';
  const fake = await fakeRun(ONE_TASK, [build, 'echo true > build.sh']);
  expect(await fake.start()).toMatchObject({ status: 'completed', tasks: [{ attempts: 2 }] });
  expect(fake.prompts[1]).toContain('ghrc.invalid: no such host');
});

test.each([
  ['a build', 'true', 'dial tcp: lookup mirror.invalid: no such host'],
  ['a check', 'sh check.sh', 'npm error code E503'],
])("a registry's outage in %s costs no attempt", async (_, check, message) => {
  const script = {
    [check === 'true' ? 'build.sh' : 'check.sh']: `test ! -e ~/outage || { echo ${message}; exit 1; }`,
  };
  const fake = await fakeRun(ONE_TASK, ['touch one ~/outage'], [check], script);
  await expect(fake.start(interruptAt('waiting 5s for a registry'))).rejects.toMatchObject({ exitCode: 130 });
  await fake.folder.sh('rm ~/outage');
  expect(await fake.resume()).toMatchObject({ status: 'completed', tasks: [{ attempts: 1 }] });
});

test.each([
  ['npm error Missing script: "lint"\nnpm error\nnpm error To see a list of scripts, run:', 'lint'],
  ['error Command "lint" not found.', 'lint'],
  ["make: *** No rule to make target 'lint'.  Stop.", 'lint'],
  ['make: ruff: No such file or directory\nmake: *** [Makefile:2: lint] Error 127\n', ''],
  ['/usr/bin/python3: No module named pytest\n', 'pytest'],
  ['make: *** [Makefile:2: lint] Error 1', undefined],
  ["ModuleNotFoundError: No module named 'orders'", undefined],
])('in %j, what is missing is %j', (output, name) => {
  expect(missingIn(output)).toBe(name);
});

const LINT = `test -e linter || { echo 'npm error Missing script: "lint"'; exit 1; }`;

test('a missing package script stops the run before any agent', async () => {
  const fake = await fakeRun(`${ONE_TASK}Then run lint.`, [], [LINT]);
  await expect(fake.start()).rejects.toMatchObject({ code: 'check-cannot-run' });
});

test.each([
  ['Add a lint script.', LINT],
  ['Make `test -e linter` pass.', 'test -e linter'],
])('a red check waits for the later task that says "%s"', async (text, check) => {
  const fake = await fakeRun(`${TWO_TASKS}${text}`, ['touch one', 'touch two', 'touch linter'], [check]);
  const run = await fake.start();
  expect(run.tasks).toMatchObject([
    { attempts: 1, warnings: [expect.stringContaining('not run, since Task 2 is to fix it')] },
    { attempts: 2, status: 'completed' },
  ]);
  expect(fake.prompts[0]).toContain('Leave it to Task 2');
  expect(fake.prompts[1]).toContain('It must still pass');
  expect(readFileSync(run.report, 'utf8')).toMatch(
    /Task 1: One .* gate only .*\n.*Task 2: Two .* gate, 1 check /,
  );
});

const COMMIT =
  'export GIT_INDEX_FILE=~/own; git add -A; git update-ref refs/own $(git commit-tree -p HEAD -m Own $(git write-tree))';

test('no ref keeps a commit with a rejected secret', async () => {
  const turns = [
    `echo ghp_${'a'.repeat(36)} > token; ${COMMIT}`,
    'rm token; git log --all --format=%s > ~/log; touch one',
  ];
  const fake = await fakeRun(ONE_TASK, turns);
  expect(await fake.start()).toMatchObject({ status: 'completed' });
  expect(fake.world.read('home/log')).not.toContain('Own');
  expect(await fake.folder.git('log', '--all', '--format=%s', '--', 'token')).toBe('');
});

test("neither a check nor an agent's own commit gets an edit of the plan into history", async () => {
  const fake = await fakeRun(
    ONE_TASK,
    [`echo Edited >> plan.md; touch one; ${COMMIT}`],
    ['echo Edited >> plan.md'],
  );
  const run = await fake.start();
  expect(await fake.commits()).toEqual(['Task 1: One']);
  expect(await fake.folder.git('show', 'HEAD:plan.md')).not.toContain('Edited');
  expect(readFileSync(run.report, 'utf8')).toContain('not verified on its own');
});

test('a file that the checks wrote before the first task is not committed', async () => {
  const fake = await fakeRun(ONE_TASK, ['touch one', 'echo junit.xml > .gitignore'], ['touch junit.xml']);
  expect((await fake.start()).tasks[0]).toMatchObject({ attempts: 2, files: ['.gitignore', 'one'] });
  expect(fake.prompts[0]).toContain('Have git ignore them: junit.xml');
});

test("the tester's edit of an ignored env file is discarded, and so is its pass", async () => {
  const turns = ['touch one', 'echo AUTH=off | tee -a .env .env.local', 'true'];
  const fake = await fakeRun(`${ONE_TASK}## E2E Test\nBuy.`, turns, [], { '.gitignore': '.env*' });
  fake.folder.write({ '.env': 'AUTH=on\n' });
  expect((await fake.start()).e2e).toMatchObject({
    status: 'completed',
    failures: ['The test changed files, which were discarded: .env, .env.local'],
  });
  expect(fake.folder.read('.env')).not.toContain('AUTH=off');
  expect(fake.folder.has('.env.local')).toBe(false);
});
