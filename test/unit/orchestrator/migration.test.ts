// version-1/ holds runs that the first release stored, and what its `status --json` printed for each.
// Only their paths and the project's name were replaced.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finishOn } from '../../../src/orchestrator/finish.ts';
import { renderReport } from '../../../src/orchestrator/record/report.ts';
import type { Run } from '../../../src/orchestrator/record/run.ts';
import { readRun, runPath } from '../../../src/orchestrator/record/store.ts';
import { answerRun } from '../../../src/orchestrator/resume.ts';
import { runStatus } from '../../../src/orchestrator/status.ts';
import { testWorld, type World } from '../../support/index.ts';
import { fakeRun } from './fake-runtime.ts';

const stored = (name: string) => readFileSync(join(import.meta.dirname, 'version-1', `${name}.json`), 'utf8');

function install(world: World, name: string, changes: Partial<Run> = {}): string {
  const run = { ...JSON.parse(stored(`${name}.run`)), ...changes };
  world.at(runPath(run.id)).write({ 'run.json': JSON.stringify(run), 'plan.json': stored('plan') });
  return run.id;
}

test.each([
  'completed',
  'failed',
  'interrupted',
  'waiting-failure',
  'waiting-question',
  'waiting-stack-change',
])('the %s run shows what the first release showed', async (name) => {
  const world = testWorld().enter();
  const shown = JSON.parse(stored(`${name}.status`).replaceAll('/home/user/.ktrdr', world.ktrdrHome));
  expect(await runStatus({ run: install(world, name) })).toMatchObject(shown);
});

test('the report, the checkpoint and the proposed stack survive', async () => {
  const world = testWorld().enter();
  expect(renderReport(readRun(install(world, 'completed')) as Run)).toMatch(/`test -e one`[^]*gate, 1 check/);

  const id = install(world, 'waiting-stack-change');
  const { proposedStack } = JSON.parse(stored('waiting-stack-change.run'));
  expect(readRun(id)?.tasks[1]).toMatchObject({ checkpoint: 'checkpoint', proposedStack, dependsOn: ['1'] });
  expect(await answerRun(id, 'approve')).toMatchObject({ status: 'interrupted', escalation: null });
});

test.each([
  ['waiting-question', 'Down', 2],
  ['interrupted', undefined, 1],
])('the %s run resumes to its end, and is saved in the current version', async (name, answer, attempts) => {
  const fake = await fakeRun('', ['touch three', 'true']);
  fake.world.write({ 'home/checkpoint': '' });
  const branch = await fake.folder.git('branch', '--show-current');
  // The stored commits were another repository's.
  const base = await fake.folder.git('rev-parse', 'HEAD');
  const { tasks } = JSON.parse(stored(`${name}.run`).replace(/"commit": "\w+"/g, `"commit": "${base}"`));
  const id = install(fake.world, name, {
    sandbox: fake.sandbox,
    branch,
    base,
    tasks,
    approvedStack: undefined,
  });
  expect(await fake.resume({ run: id, answer })).toMatchObject({
    status: 'completed',
    tasks: [{ attempts: 1 }, { attempts: 3 }, { attempts }],
    e2e: { status: 'completed' },
    proof: { status: 'completed' },
  });
  expect(await fake.commits()).toEqual(['Task 3: Step 3']);
  expect(JSON.parse(readFileSync(runPath(id, 'run.json'), 'utf8')).version).toBe(3);
});

test('a completed run stays as it is when resumed, and gets its first proof from finish', async () => {
  const fake = await fakeRun('', []);
  const [branch, base] = [
    await fake.folder.git('branch', '--show-current'),
    await fake.folder.git('rev-parse', 'HEAD'),
  ];
  const { tasks } = JSON.parse(stored('completed.run').replace(/"commit": "\w+"/g, `"commit": "${base}"`));
  const run = install(fake.world, 'completed', { sandbox: fake.sandbox, branch, base, tasks });
  expect(await fake.resume({ run })).toMatchObject({ status: 'completed', proof: null });
  expect(await finishOn(fake.runtime, { run })).toMatchObject({
    status: 'completed',
    e2e: { status: 'completed' },
    proof: { status: 'completed' },
  });
});
