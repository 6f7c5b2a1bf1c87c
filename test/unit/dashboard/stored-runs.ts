// Runs as a night leaves them, written straight to the store. Their commits and sandboxes are real, and no engine is needed.
import { vi } from 'vitest';
import { aboutFailure, aboutQuestion } from '../../../src/orchestrator/decide/escalations.ts';
import { tasksForPlan } from '../../../src/orchestrator/decide/plan-edits.ts';
import { loadPlan } from '../../../src/orchestrator/plan/load.ts';
import type { Attempt, Run, Task } from '../../../src/orchestrator/record/run.ts';
import { savePlan, saveRun } from '../../../src/orchestrator/record/store.ts';
import { createSandbox } from '../../../src/sandbox/create.ts';
import type { Files, Project } from '../../support/index.ts';
import { attempt } from '../orchestrator/fixtures.ts';

/** A run of this plan that has not begun, in a new sandbox. Call `world.enter()` first. */
export async function newRun(project: Project, name: string, markdown: string) {
  const sandbox = await createSandbox({ name, cwd: project.path, branch: `feature/${name}` });
  const folder = project.at(sandbox.path);
  project.write({ [`plans/${name}.md`]: markdown });
  const plan = loadPlan(`${project.path}/plans/${name}.md`);
  const startedAt = new Date().toISOString();
  const run: Run = {
    id: name.slice(0, 30),
    startedAt,
    updatedAt: startedAt,
    plan: { path: plan.path, title: plan.title },
    sandbox,
    branch: `feature/${name}`,
    base: await folder.git('rev-parse', 'HEAD'),
    options: {},
    checks: ['npm test'],
    tasks: tasksForPlan(plan),
  };
  savePlan(run.id, plan);

  const update = (index: number, fields: Partial<Task>, ...attempts: Attempt[]) => {
    const task = run.tasks[index] as Task;
    task.attempts.push(...attempts);
    return Object.assign(task, fields);
  };
  return {
    run,
    folder,
    update,
    /** Commits the files, as the work of the task at this index. */
    complete: async (index: number, files: Files, fields: Partial<Attempt> = {}) => {
      const base = await folder.git('rev-parse', 'HEAD');
      folder.write(files);
      await folder.git('add', '--all');
      await folder.git('commit', '--allow-empty', '-m', 'Work');
      const commit = await folder.git('rev-parse', 'HEAD');
      const verification = { tree: commit, services: [], checks: run.checks };
      update(
        index,
        { status: 'completed' },
        attempt('passed', { base, commit, files: Object.keys(files), verification, ...fields }),
      );
    },
    ask: (index: number, text: string, options: string[]) => {
      const question = { text, options };
      const task = update(index, { status: 'running' }, attempt('asked', { question }));
      task.escalation = {
        id: `${run.id}-${index}-${task.attempts.length}`,
        ...aboutQuestion(task, question),
      };
    },
    /** Its last attempt must have failed. */
    park: (index: number) => {
      const shelf = { ref: 'refs/ktrdr/shelf', base: run.base, commit: run.base };
      const task = update(index, { status: 'running', shelf });
      const failure = task.attempts.at(-1)?.failure;
      task.escalation = failure && {
        id: `${run.id}-${index}`,
        ...aboutFailure(task, failure, 'failed 3 times'),
      };
    },
  };
}

export function saveAsOf(minutesAgo: number, run: Run): void {
  vi.setSystemTime(Date.now() - minutesAgo * 60_000);
  saveRun(run);
  vi.useRealTimers();
}
