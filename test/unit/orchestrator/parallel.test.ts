import { expect, test } from 'vitest';
import { destroy } from '../../../src/sandbox/destroy.ts';
import { isUntrusted } from '../../../src/sandbox/record/trust.ts';
import { fakeRun, independent, MIGRATE, type Turn, until } from './fake-runtime.ts';

const asks = (sh: string): Turn => ({ sh, verdict: { status: 'question', text: 'Which tea?' } });
const afterJoinOf = (id: number) =>
  `until git log --branches --format=%s | grep -q "^Task ${id}"; do sleep 0.1; done`;

test("tasks run side by side on forks of the data, and join one at a time on the branch's data", async () => {
  const work = (id: number) =>
    `cp $DATA ~/saw-${id}; echo by-hand >> $DATA; touch m${id}.sql; pwd > ~/in-${id}; ${until('~/in-1')}; ${until('~/in-2')}`;
  const plan = `${independent(2)}## Task 3: Last\n**Depends on:** 1, 2\n`;
  const turns = { 1: [`${work(1)}; ${afterJoinOf(2)}`], 2: [work(2)], 3: [work(3)] };
  const fake = await fakeRun(plan, turns, [], MIGRATE);
  fake.world.write({ 'home/data': 'start\n' });
  expect(await fake.start({ parallel: 2 })).toMatchObject({
    status: 'completed',
    tasks: [{ files: ['m1.sql'] }, { files: ['m2.sql'] }, { files: ['m3.sql'] }],
  });
  const seen = (name: string) => [1, 2, 3].map((id) => fake.world.read(`home/${name}-${id}`).trim());
  expect(seen('saw')).toEqual(['start', 'start', 'start\nm2.sql\nm1.sql']);
  expect(seen('in')).toEqual([
    expect.stringMatching(/fork-.*-1$/),
    expect.stringMatching(/-2$/),
    fake.sandbox.path,
  ]);
  expect(await fake.commits()).toEqual(['Task 2: Part 2', 'Task 1: Part 1', 'Task 3: Last']);
  expect(await fake.folder.git('rev-list', '--merges', 'HEAD')).toBe('');
  expect(fake.folder.read('plan.md').match(/✅/g)).toHaveLength(3);
  expect(fake.forks()).toEqual([]);
  expect(await fake.project.git('for-each-ref', 'refs/ktrdr', 'refs/heads/*fork*')).toBe('');
});

test('a conflict goes to a fresh agent with both sides, until no marker is left', async () => {
  const fails = (sh: string): Turn => ({ sh, verdict: { status: 'failed', text: 'No luck' } });
  const fake = await fakeRun(independent(2), {
    1: ['echo green > tea'],
    // The conflict comes with the last of three attempts.
    2: [
      fails('echo a > tea'),
      fails('echo b > tea'),
      `echo black > tea; ${afterJoinOf(1)}`,
      'cp tea ~/saw',
      'echo both > tea',
    ],
  });
  const run = await fake.start({ parallel: 2 });
  expect(run.tasks[1]?.failures.slice(2)).toEqual([
    'The work conflicts with the branch in tea',
    'Conflict markers are left in tea',
  ]);
  expect(fake.world.read('home/saw')).toMatch(/^<{7} the branch\ngreen\n[^]*black\n>{7} this task\n$/);
  expect(fake.promptsOf('2')[3]).toMatch(/<other-side>\nTask 1: Part 1[^]*<this-side>[^]*\n {2}tea\n/);
  expect([run.status, await fake.folder.git('show', 'HEAD:tea')]).toEqual(['completed', 'both']);
});

test('work that passes alone and fails combined is not committed, and the same work twice is no failure', async () => {
  const fake = await fakeRun(
    independent(3),
    {
      1: [`touch a; ${until('~/2')}; ${until('~/3')}`],
      2: [`touch b ~/2; ${afterJoinOf(1)}`, 'mv b c'],
      3: [`touch a ~/3; ${afterJoinOf(1)}`],
    },
    ['! (test -e a && test -e b && echo a and b clash)'],
  );
  expect(await fake.start({ parallel: 3 })).toMatchObject({
    status: 'completed',
    tasks: [{ attempts: 1 }, { attempts: 2, files: ['c'] }, { attempts: 1, files: [] }],
  });
  expect(fake.promptsOf('2')[1]).toMatch(/<other-side>\nTask 1[^]*a and b clash/);
});

test('a fork is not held to a check that another task has fixed since it started', async () => {
  const plan = `## Task 1: A\nFix \`test -e fixed\`.\n## Task 2: B\n**Depends on:** none\n`;
  const turns = { 1: [`touch fixed; ${until('~/2')}`], 2: [`touch b ~/2; ${afterJoinOf(1)}`] };
  const fake = await fakeRun(plan, turns, ['test -e fixed']);
  expect(await fake.start({ parallel: 2 })).toMatchObject({
    status: 'completed',
    tasks: [{}, { warnings: [] }],
  });
});

test("a fork's next task has the packages that the run's own sandbox has by then", async () => {
  const later = (id: number) => `## Task ${id}: Later\n**Depends on:** 1, 2\n`;
  const turns = {
    1: [`touch one; ${until('~/2')}; cd ../*--work; mkdir node_modules; echo tea > node_modules/new`],
    2: ['touch two ~/2'],
    3: ['cp node_modules/new three'],
    4: ['cp node_modules/new four'],
  };
  const fake = await fakeRun(independent(2) + later(3) + later(4), turns, [], {
    '.gitignore': 'node_modules\n',
  });
  expect(await fake.start({ parallel: 2 })).toMatchObject({ status: 'completed' });
  expect(['three', 'four'].map((file) => fake.folder.read(file))).toEqual(['tea\n', 'tea\n']);
});

test('each agent gets a share of the budget, and a spent budget is one question', async () => {
  const work = (id: number) => [
    `echo $BUDGET > ~/got-${id}; touch ${id}; ${until('~/got-1')}; ${until('~/got-2')}`,
  ];
  const fake = await fakeRun(independent(4), { 1: work(1), 2: work(2), 3: work(3), 4: work(4) });
  const run = await fake.start({ parallel: 2, budgetUsd: 2 });
  expect(run).toMatchObject({ status: 'waiting', costUsd: 2, escalations: [{ kind: 'budget' }] });
  expect([fake.world.read('home/got-1'), fake.world.read('home/got-2')]).toEqual(['1\n', '1\n']);
  expect(await fake.commits()).toHaveLength(2);
  expect(await fake.resume({ answer: '10' })).toMatchObject({ status: 'completed', costUsd: 4 });
});

test.each([
  ['slots', { slots: 3 }, Infinity, 2],
  ['memory', {}, 0, 1],
])('fewer tasks start for lack of %s', async (lacking, settings, fit, atOnce) => {
  const work = (id: number) => [`touch ${id}; pwd >> ~/places`];
  const fake = await fakeRun(independent(3), { 1: work(1), 2: work(2), 3: work(3) }, [], {
    'ktrdr.yaml': settings,
  });
  fake.runtime.forksThatFit = async () => fit;
  const messages: string[] = [];
  const run = await fake.start({
    parallel: 3,
    onEvent: (event) => event.type === 'notice' && messages.push(event.message),
  });
  expect(run.status).toBe('completed');
  expect(messages).toContain(`Tasks run ${atOnce} at a time, not 3, for lack of ${lacking}`);
  expect(new Set(fake.world.read('home/places').trim().split('\n')).size).toBe(atOnce);
});

test('an untrusted fork keeps the work of a task that waits, until it is destroyed or the run is given up', async () => {
  const turns = {
    1: [asks('touch one'), 'ls > ~/saw; touch again'],
    2: [asks('touch two')],
    3: ['touch three'],
  };
  const fake = await fakeRun(independent(3), turns);
  const waiting = await fake.start({ parallel: 3 });
  const forks = fake.forks().sort((a, b) => a.name.localeCompare(b.name));
  expect(waiting.tasks.map(({ sandbox }) => sandbox)).toEqual([...forks.map(({ name }) => name), null]);
  expect(forks.map(({ id }) => isUntrusted(id))).toEqual([true, true]);

  for (const fork of forks.slice(0, 1)) await destroy(fork);
  const { tasks } = await fake.resume({ answer: 'Green' });
  expect(tasks[0]).toMatchObject({ files: ['again'], warnings: [expect.stringContaining('was destroyed')] });

  const givenUp = await fake.resume({ answer: { giveUp: true } });
  expect(fake.forks()).toEqual([]);
  expect(await fake.project.git('ls-tree', '--name-only', `${givenUp.tasks[1]?.rescued[0]}`, 'two')).toBe(
    'two',
  );
});

test('an error in one task stops the others, and all continue from their files', async () => {
  const rejected: Turn = {
    sh: `touch one; ${until('~/2')}`,
    outcome: 'credential-rejected',
    text: 'Bad key',
  };
  const busy: Turn = { sh: 'touch two ~/2', outcome: 'overloaded', retryAfterMs: 3600_000 };
  const fake = await fakeRun(independent(2), { 1: [rejected, 'true'], 2: [busy, 'true'] });
  await expect(fake.start({ parallel: 2 })).rejects.toMatchObject({ code: 'credential-rejected' });
  expect(await fake.resume({ parallel: 1 })).toMatchObject({
    status: 'completed',
    tasks: [{ files: ['one'] }, { files: ['two'] }],
  });
  expect(fake.forks()).toEqual([]);
});

test('a change to the stack in an ignored file is never blamed on another task', async () => {
  const change = `echo '{"web":{"image":"web:1","privileged":true}}' > stack.local`;
  const ignoring = { '.gitignore': 'stack.local\n' };
  const turns = {
    1: [`${change}; touch one`, 'rm stack.local'],
    2: [`${change}; touch two`],
    3: ['touch three'],
  };
  const forked = await fakeRun(independent(3), turns, [], ignoring);
  expect(await forked.start({ parallel: 2, unattended: true })).toMatchObject({ status: 'completed' });
  expect(JSON.stringify(forked.applied)).not.toContain('privileged');

  const alone = await fakeRun(independent(2), { ...turns, 2: ['touch two'] }, [], ignoring);
  expect(await alone.start({ unattended: true })).toMatchObject({
    escalation: { kind: 'stack-change' },
    tasks: [{ status: 'running', shelved: null }, { status: 'pending' }],
  });
  expect(await alone.resume({ answer: 'reject' })).toMatchObject({
    status: 'completed',
    tasks: [{ files: ['one'] }, {}],
  });
});
