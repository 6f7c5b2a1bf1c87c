import { hasCode } from '../../system/errors.ts';
import { isInside, realPath } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { describeEdits, tasksFollowing } from '../decide/follow-plan.ts';
import { loadPlan } from '../plan/load.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import type { Run } from '../record/run.ts';
import { readSavedPlan, savePlan } from '../record/store.ts';

/** Reads the plan again, and fits the run's tasks to it. */
export function reloadPlan(run: Run, options: Operation & { cwd?: string }): LoadedPlan {
  const saved = readSavedPlan(run.id);
  const plan = withoutAgentsTick(planOnDisk(saved, options) ?? saved, run);
  const edits = describeEdits(saved, plan, run.tasks);
  if (edits.length > 0)
    notice(options, {
      code: 'plan-edited',
      subject: run.id,
      message: `The plan was edited: ${edits.join('; ')}`,
    });
  run.tasks = tasksFollowing(plan, run.tasks);
  savePlan(run.id, plan);
  return plan;
}

/** An agent that can write the plan tends to tick its own task, and that is only one more claim. */
function withoutAgentsTick(plan: LoadedPlan, run: Run): LoadedPlan {
  const begun = run.tasks.find(({ status }) => status === 'running');
  if (!isInside(run.sandbox.path, plan.path)) return plan;
  return {
    ...plan,
    tasks: plan.tasks.map((task) => (task.id === begun?.id ? { ...task, done: false } : task)),
  };
}

function planOnDisk({ path }: LoadedPlan, options: Operation & { cwd?: string }): LoadedPlan | undefined {
  try {
    // An agent may have put a link to some other file in its place.
    if (realPath(path) === path) return loadPlan(path, options);
  } catch (error) {
    if (!hasCode(error, 'plan-missing')) throw error;
  }
  notice(options, {
    code: 'plan-missing',
    subject: path,
    message: `The plan is no longer at ${path}, so the run goes on with its own copy`,
  });
  return undefined;
}
