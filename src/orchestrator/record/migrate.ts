// Reads what the first release stored. It ran one task at a time, in the order of the plan.
import { withDependencies } from '../plan/dependencies.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { type Attempt, isDone, type Run, type RunStatus, SCENARIO, type Task } from './run.ts';

/** Format version 1 stored the status, and kept the state of the current task on the run. */
export interface RunV1 extends Omit<Run, 'tasks'>, Pick<Task, 'step' | 'escalation' | 'proposedStack'> {
  status: RunStatus;
  tasks: (Task & { checkpointed?: boolean })[];
}

export function migrateRun({ status, step, escalation, proposedStack, ...run }: RunV1): Run {
  const current = run.tasks.findIndex((task) => !isDone(task));
  // Version 1 recorded no services, and one list of checks for the whole run.
  const withVerification = (attempt: Attempt): Attempt =>
    attempt.outcome === 'passed' && attempt.tree
      ? { ...attempt, verification: { tree: attempt.tree, services: [], checks: run.checks } }
      : attempt;
  const tasks = run.tasks.map(
    ({ checkpointed, ...task }, index): Task => ({
      ...task,
      ...(index === current && { step, escalation, proposedStack }),
      kind: task.id === SCENARIO ? 'scenario' : 'task',
      dependsOn: run.tasks.slice(Math.max(0, index - 1), index).map(({ id }) => id),
      sandbox: task.status === 'pending' ? undefined : run.sandbox.id,
      checkpoint: checkpointed ? 'checkpoint' : undefined,
      attempts: task.attempts.map(withVerification),
    }),
  );
  const outcome = status === 'completed' || status === 'failed' ? status : undefined;
  return { ...run, outcome, tasks };
}

export function migratePlan(plan: LoadedPlan): LoadedPlan {
  const tasks = plan.tasks.map((task) => ({ ...task, items: [] }));
  return { ...plan, tasks: withDependencies(tasks, plan.path) };
}
