import { hasCode, messageOf } from '../system/errors.ts';
import { isInside, realPath } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { describeEdits, isNewWork, tasksForPlan, withEarlierIds } from './decide/plan-edits.ts';
import { assertFitsPrompt, loadPlan } from './plan/load.ts';
import type { LoadedPlan } from './plan/plan.ts';
import type { Run } from './record/run.ts';
import { readSavedPlan, savePlan } from './record/store.ts';

/** Reads the plan again, and fits the run's tasks to it. */
export function reloadPlan(run: Run, options: Operation & { cwd?: string }): LoadedPlan {
  const saved = readSavedPlan(run.id);
  const plan = currentPlan(run, saved, options);
  assertFitsPrompt(plan, saved);
  const edits = describeEdits(saved, plan, run.tasks);
  if (edits.length > 0) {
    const message = `The plan was edited: ${edits.join('; ')}`;
    notice(options, { code: 'plan-edited', subject: run.id, message });
  }
  run.tasks = tasksForPlan(plan, run.tasks, run.options);
  savePlan(run.id, plan);
  return plan;
}

/** Whether the plan as it now is, or the options, have work that the run doesn't know of. */
export function hasNewWork(run: Run): boolean {
  const tasks = tasksForPlan(currentPlan(run, readSavedPlan(run.id), {}), [], run.options);
  return tasks.some(({ id }) => isNewWork(id, run.tasks));
}

function currentPlan(run: Run, saved: LoadedPlan, options: Operation & { cwd?: string }): LoadedPlan {
  return withoutAgentsTick(withEarlierIds(planOnDisk(saved, options) ?? saved, saved), run);
}

/** A tick on the task in progress may be an agent's that was made as we were killed, and so was never undone. */
function withoutAgentsTick(plan: LoadedPlan, run: Run): LoadedPlan {
  const begun = run.tasks.find(({ status, sandbox }) => status === 'running' && sandbox === run.sandbox.id);
  if (!isInside(run.sandbox.path, plan.path)) return plan;
  const tasks = plan.tasks.map((task) => (task.id === begun?.id ? { ...task, done: false } : task));
  return { ...plan, tasks };
}

function planOnDisk(
  { path, format }: LoadedPlan,
  options: Operation & { cwd?: string },
): LoadedPlan | undefined {
  try {
    // An agent may have replaced the plan with a symlink to another file.
    if (realPath(path) === path) return loadPlan(path, options);
  } catch (error) {
    // The release that began this run accepted plans that are refused today.
    if (!format && hasCode(error, 'plan-unclear-task', 'plan-dependency')) {
      const message = `The run continues with its own copy of the plan, because of ${messageOf(error)}`;
      notice(options, { code: 'plan-warning', subject: path, message });
      return undefined;
    }
    if (!hasCode(error, 'plan-missing')) throw error;
  }
  const message = `The plan is no longer at ${path}, so the run continues with its own copy`;
  notice(options, { code: 'plan-missing', subject: path, message });
  return undefined;
}
