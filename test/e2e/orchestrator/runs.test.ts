import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { eventually } from '../../support/index.ts';
import { orchestrate, planOf, promptOf, scriptedProject } from './scripted.ts';

test('plans with one file name run side by side, and a free sandbox is used again', async () => {
  const project = await scriptedProject({
    'a/plan.md': planOf('touch a1; git add a1; git commit -qm "Own commit"; touch a2'),
    'b/plan.md': planOf('touch b1; git add b1; git commit -q --amend --no-edit'),
    'c/plan.md': `**Branch:** main\n\n${planOf('touch c1; sleep 60')}`,
  });
  const { json, stderr } = await project.ktrdrOk([
    'orchestrator',
    'run',
    'a/plan.md',
    'b/plan.md',
    '--jobs',
    '2',
    '--json',
  ]);
  const [a, b] = json as [RunSummary, RunSummary];
  expect([a.sandbox, b.sandbox].sort()).toEqual(['orchestrator-1', 'orchestrator-2']);
  expect(stderr).toContain('b/plan.md | ✓ Task 1');
  expect(await project.git('log', '--format=%s', a.branch)).toBe('Task 1: Step 1\nOwn commit\nStart');
  expect(await project.git('log', '--format=%s', b.branch)).toBe('Task 1: Step 1\nStart');
  expect(await project.git('diff', '--name-only', 'main', b.branch)).toBe('b/plan.md\nb1');
  expect(readFileSync(a.report, 'utf8')).toContain('Only the gate was verified');

  const c = await orchestrate(project, 4, 'run', 'c/plan.md', '--task-timeout', '1');
  expect(c).toMatchObject({
    sandbox: 'orchestrator-1',
    branch: 'main-orchestrator-1',
    tasks: [{ failures: ['The agent ran out of time', 'The agent ran out of time'] }],
  });
  expect(c.stderr).toContain('main is checked out elsewhere');
  expect(await orchestrate(project, 1, 'run', 'a/plan.md', '--sandbox', 'orchestrator-1')).toMatchObject({
    error: { code: 'sandbox-busy' },
  });
  expect(await orchestrate(project, 2, 'resume', '--answer', 'stop')).toMatchObject({
    id: c.id,
    status: 'failed',
  });
  expect(project.at(c.path).has('c1')).toBe(true);
  expect((await project.ktrdrOk(['orchestrator', 'history', '--json'])).json).toMatchObject([
    { id: c.id },
    {},
    {},
  ]);
});

test('in a sandbox: uncommitted work, Ctrl-C, an edited plan, a prompt on the terminal and an E2E fix', async () => {
  const project = await scriptedProject({});
  const sandbox = await project.createSandbox('mine');
  const scenario =
    '## E2E Test\n\n$ if grep -q "^Fix what" /tmp/prompt; then echo fixed > index.html; else curl -s $KTRDR_API_URL | grep fixed; fi\n';
  sandbox.write({
    'plan.md': planOf('touch one', 'touch begun; sleep 60', 'true') + scenario,
    'notes.txt': 'mine',
  });
  expect(await orchestrate(sandbox, 1, 'run', 'plan.md')).toMatchObject({
    error: { code: 'uncommitted-work', message: expect.stringMatching(/work:\n {2}notes.txt$/) },
  });
  await sandbox.git('add', 'notes.txt');
  await sandbox.git('commit', '-m', 'Notes');

  const first = sandbox.spawnKtrdr(['orchestrator', 'run', 'plan.md']);
  await eventually(() => expect(sandbox.has('begun'), first.output).toBe(true), 120_000);
  expect(await first.killGroup('SIGINT')).toMatchObject({
    status: 130,
    stderr: expect.stringContaining('orchestrator resume'),
  });

  sandbox.write({
    'plan.md': planOf('exit 1', 'touch two', 'true').replace('Task 2', '✅ Task 2') + scenario,
  });
  const second = sandbox.terminal(['orchestrator', 'resume']);
  await second.waitFor('Your answer', 120_000);
  expect(second.output).toMatch(
    /Task 1 changed, but is done[^]*Task 3 failed the same way twice.*changed no file/,
  );
  second.type('accept\n');
  expect((await second.result).status, second.output).toBe(0);

  const run = await orchestrate(sandbox, 0, 'status');
  expect(run).toMatchObject({
    sandbox: 'mine',
    tasks: [{ attempts: 1 }, { attempts: 1 }, { status: 'completed', files: [] }],
    e2e: { attempts: 3 },
  });
  expect(promptOf(run, '2', 2)).toContain('An earlier agent worked on this');
  expect(await sandbox.git('log', '--format=%s')).toBe(
    'Fix the E2E scenario\nTask 3: Step 3\nTask 2: Step 2\nTask 1: Step 1\nNotes\nStart',
  );
});
