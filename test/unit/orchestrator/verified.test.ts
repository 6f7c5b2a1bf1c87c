// What "verified" promises: the commit is what was checked, an agent can't move the goal, and blame is fair.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runStatus } from '../../../src/orchestrator/status.ts';
import { allRecords } from '../../../src/sandbox/record/store.ts';
import { readVault, saveVault } from '../../../src/sandbox/trust/secrets/vault.ts';
import { fakeRun, interruptAt, ONE_TASK, type Turn, TWO_TASKS } from './fake-runtime.ts';

type Fake = Awaited<ReturnType<typeof fakeRun>>;

const asks = (sh: string): Turn => ({ sh, verdict: { status: 'question', text: 'Which tea?' } });
const committed = (fake: Fake) => fake.folder.git('log', '--format=', '--name-only', 'main..');

describe('the commit is what was checked', () => {
  test('a file that changes during a check is verified again, and one that never rests goes back', async () => {
    const check = 'test ! -e one || { grep -q good one && sh once.sh; }';
    const turns = [
      "echo good > one; echo 'echo bad > one' > once.sh",
      "echo good > one; echo 'echo x >> log' > once.sh",
      'echo log > .gitignore',
    ];
    const fake = await fakeRun(ONE_TASK, turns, [check]);
    expect((await fake.start()).tasks[0]).toMatchObject({
      failures: [
        expect.stringContaining('status 1'),
        'Files change each time that the work is verified: log',
      ],
      files: ['.gitignore', 'once.sh', 'one'],
    });
    expect(await fake.folder.git('show', 'HEAD:one')).toBe('good');
  });

  test('a failed agent.setup goes back to the agent, and the proof has only what the setup installs', async () => {
    const setup =
      'mkdir -p node_modules; for name in $(cat deps); do test $name != typo || exit 1; touch node_modules/$name; done';
    const turns = ['echo typo > deps', 'echo tea > deps; touch node_modules/by-hand'];
    const checks = ['ls node_modules | xargs >> ~/seen'];
    const files = { 'ktrdr.yaml': { checks, agent: { setup } }, '.gitignore': 'node_modules\n', deps: '' };
    const fake = await fakeRun(ONE_TASK, turns, checks, files);
    expect(await fake.start()).toMatchObject({
      status: 'completed',
      tasks: [{ failures: ["The project's packages could not be installed"] }],
    });
    expect(fake.world.read('home/seen')).toBe('\nby-hand tea\ntea\n');
  });

  test("each verification starts from its task's data, and the proof from the run's", async () => {
    const check = 'cat ~/data >> ~/seen; echo >> ~/seen; printf + >> ~/data';
    const fake = await fakeRun(TWO_TASKS, ['touch one; echo junk >> ~/data', 'touch two'], [check]);
    fake.world.write({ 'home/data': 'start' });
    await fake.start();
    expect(fake.world.read('home/seen')).toBe('start\nstart+\nstart++\nstart\n');
  });

  test('work that needs an ignored file fails the proof, is fixed, and needs no slot of its own', async () => {
    const turns = [
      'mkdir lib node_modules; touch lib/util node_modules/dep uses',
      'echo node_modules > .gitignore',
    ];
    const check = 'test ! -e uses || ls lib/util node_modules/dep';
    const files = { 'ktrdr.yaml': { checks: [check], slots: 1 }, '.gitignore': 'lib\nnode_modules' };
    const fake = await fakeRun(ONE_TASK, turns, [], files);
    const run = await fake.start();
    expect(run).toMatchObject({
      status: 'completed',
      proof: { attempts: 3, files: ['.gitignore', 'lib/util'] },
    });
    expect(fake.prompts[1]).toMatch(/^Make this branch work in a clean checkout[^]*ls lib\/util/);
    expect(readFileSync(run.report, 'utf8')).toMatch(
      new RegExp(`clean checkout of ${run.proof?.commit?.slice(0, 7)}.*\`node_modules\` were copied in`),
    );
    expect(allRecords().map(({ name }) => name)).toEqual(['work']);
    expect(await fake.project.git('branch', '--list', '*proof*')).toBe('');
  });

  test('a run waits while one of its commits is off the branch', async () => {
    const fake = await fakeRun(TWO_TASKS, ['touch one', 'git reset -q --hard HEAD^; touch two']);
    const { escalation, tasks } = await fake.start();
    expect(escalation).toMatchObject({ kind: 'lost-commit', details: `${tasks[0]?.commit} Task 1` });
    expect(await fake.resume({ answer: 'retry' })).toMatchObject({ status: 'waiting' });
    const run = await fake.resume({ answer: 'accept' });
    expect(run).toMatchObject({ status: 'completed', tasks: [{ commit: null }, {}] });
    expect(readFileSync(run.report, 'utf8')).toMatch(/Task 1: Its commit \w+ left the branch/);
  });
});

describe("an agent can't move the goal", () => {
  test("its edits of the plan are undone and are no work, while a person's count", async () => {
    const turns = [
      'echo > plan.md',
      asks("sed -i 's/## Task 2/## ✅ Task 2/' plan.md"),
      'touch one; rm plan.md',
      'touch two',
      'touch three',
    ];
    const fake = await fakeRun(TWO_TASKS, turns);
    const { tasks, transcripts } = await fake.start({}, fake.folder);
    expect(tasks[0]).toMatchObject({ failures: [expect.stringContaining('changed no file')] });
    expect(readFileSync(join(transcripts, '1-attempt-2.undone/plan.md'), 'utf8')).toContain('✅');
    await fake.folder.sh("echo '## Task 3: Three' >> plan.md");
    await fake.resume({ answer: 'Green' });
    expect(await fake.commits()).toEqual(['Task 1: One', 'Task 2: Two', 'Task 3: Three']);
    expect(await fake.folder.git('show', 'HEAD:plan.md')).toBe(
      `${TWO_TASKS}## Task 3: Three`.replaceAll('## ', '## ✅ '),
    );
  });

  test("the tester's edits are discarded, and so is its pass", async () => {
    const fake = await fakeRun(`${ONE_TASK}## E2E Test\nBuy.`, [
      'echo real > one',
      'echo fake | tee one new',
      'true',
    ]);
    expect((await fake.start()).e2e).toMatchObject({
      status: 'completed',
      commit: null,
      failures: ['The test changed files, which were discarded: new, one'],
    });
    expect([fake.folder.read('one'), fake.folder.has('new')]).toEqual(['real\n', false]);
  });

  test('a deleted test or a protected file waits for a person, whose answer covers only what they saw', async () => {
    const turns = ['rm a.test.js; touch api/new', 'git checkout -q a.test.js', 'touch api/named'];
    const fake = await fakeRun(`${TWO_TASKS}Add api/named.`, turns, [], {
      'ktrdr.yaml': { protect: ['api'] },
      'a.test.js': "test('a')",
      'api/old': '',
    });
    const protectedFile = 'changes api/new, which is protected';
    expect((await fake.start()).escalation?.details).toBe(`deletes tests in a.test.js\n${protectedFile}`);
    expect((await fake.resume({ answer: 'reject' })).escalation?.details).toBe(protectedFile);
    expect(await fake.commits()).toEqual([]);
    expect(await fake.resume({ answer: 'approve' })).toMatchObject({
      status: 'completed',
      tasks: [{ warnings: [`A person approved that it ${protectedFile}`] }, { warnings: [] }],
    });
  });

  test.each([
    ['truncate -s 11M bad', 'bad has 11.5 MB, and the limit is 10 MB'],
    ['cp .env bad', 'bad is a copy of .env'],
    ['echo "key = $PAYMENT_API_KEY" > bad', 'bad has the value of PAYMENT_API_KEY'],
    [`echo ghp_${'a'.repeat(36)} > bad`, 'bad has a private key or an access token'],
  ])(
    "after `%s` the work goes back, and not even the agent's own commit keeps the file",
    async (write, reason) => {
      const own = 'git add bad; git update-ref refs/own $(git commit-tree -p HEAD -m Own $(git write-tree))';
      const secret = 'dummy-0123456789abcdef0123456789';
      const fake = await fakeRun(ONE_TASK, [
        `PAYMENT_API_KEY=${secret}; ${write}; ${own}`,
        'rm bad; touch one',
      ]);
      fake.folder.write({ '.env': 'MODE=mine\nREGION=north\n' });
      vi.stubEnv('PAYMENT_API_KEY', secret);
      onTestFinished(() => void vi.unstubAllEnvs());
      expect((await fake.start()).tasks[0]?.failures).toEqual([`The work can't be committed: ${reason}`]);
      expect(await committed(fake)).toBe('one\nplan.md');
    },
  );

  test('a placeholder is refused as what it is, and not as a token', async () => {
    const placeholder = `sk_live_placeholder${'a1'.repeat(8)}`;
    const fake = await fakeRun(ONE_TASK, [`echo ${placeholder} > bad`, 'rm bad; touch one']);
    const [{ id }] = allRecords();
    const values = [{ name: 'STRIPE_KEY', real: 'dummy', placeholder }];
    const files = { '.env': { kind: 'env' as const, mode: 0o600, versions: [], values } };
    saveVault(id, { ...readVault(id), files, placeholders: { digest: placeholder } });
    expect((await fake.start()).tasks[0]?.failures).toEqual([
      expect.stringContaining('bad has the placeholder of STRIPE_KEY'),
    ]);
  });

  test('a design document arrives whole, or the run is refused', async () => {
    const rules = 'A rule.\n'.repeat(30_000);
    const fake = await fakeRun(`---\ndesign: d.md\n---\n${ONE_TASK}`, ['touch one'], [], {
      'd.md': rules + rules,
    });
    await expect(fake.start()).rejects.toMatchObject({ code: 'plan-too-large' });
    await fake.project.commit({ 'd.md': rules });
    await fake.start();
    expect(fake.prompts[0]?.includes(rules)).toBe(true);
  });
});

describe('blame', () => {
  test.each([
    [{ checks: ['no-such-linter src'] }, 'check-cannot-run'],
    [{ hooks: { up: 'make migrate' } }, 'hook-untrusted'],
  ])('%j stops the run before any agent', async (settings, code) => {
    const fake = await fakeRun(ONE_TASK, [], [], { 'ktrdr.yaml': settings });
    await expect(fake.start()).rejects.toMatchObject({ code });
    expect(await runStatus({ cwd: fake.project.path })).toMatchObject({ status: 'failed' });
  });

  test('a missing program stops the run, also where a task names the file that it is given', async () => {
    const fake = await fakeRun(`${ONE_TASK}Edit app.py.`, [], ['no-such-linter app.py'], { 'app.py': '' });
    await expect(fake.start()).rejects.toMatchObject({ code: 'check-cannot-run' });
  });

  test('a check that was red is told to the agent and the report, and a flaky one costs no attempt', async () => {
    const flaky = 'test ! -e ~/flake || { rm ~/flake; exit 1; }';
    const write = 'echo true > new.sh; chmod +x new.sh; touch ~/flake';
    const fake = await fakeRun(`${ONE_TASK}Write new.sh.`, [write], ['./new.sh', flaky]);
    const run = await fake.start();
    expect(run.tasks[0]).toMatchObject({ attempts: 1, warnings: [expect.stringContaining('is flaky')] });
    expect(fake.prompts[0]).toMatch(/<already-failing>\nThe check ".\/new.sh"/);
    expect(readFileSync(run.report, 'utf8')).toMatch(
      /## Warnings\n\n.*status 127, before the first task\n.*flaky/,
    );
  });

  test('an outage of the registry costs no attempt, and a broken build does', async () => {
    const outage =
      'test ! -e ~/outage || { echo "Get https://registry.invalid: TLS handshake timeout"; exit 1; }';
    const turns = [
      'echo "echo unknown instruction; exit 1" > build.sh',
      `touch ~/outage; echo '${outage}' > build.sh`,
    ];
    const fake = await fakeRun(ONE_TASK, turns);
    await expect(fake.start(interruptAt('waiting 5s for a registry'))).rejects.toMatchObject({
      exitCode: 130,
    });
    await fake.folder.sh('rm ~/outage');
    expect(await fake.resume()).toMatchObject({
      status: 'completed',
      tasks: [{ attempts: 2, failures: ['The stack could not be started'] }],
    });
  });
});
