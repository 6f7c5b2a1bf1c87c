import type { LoadedPlan, Plan } from '../plan/plan.ts';
import { inSequence, nameOf, PROOF, SCENARIO, type Task } from '../record/run.ts';

const ORDER: Task['kind'][] = ['task', 'scenario', 'proof'];

/**
 * Merges a run's `earlier` tasks with those of `plan`. A task that has started stays at the front, so that
 * one added above it never inherits its uncommitted files.
 */
export function tasksForPlan(plan: Plan, earlier: Task[] = []): Task[] {
  const wanted = new Map(plan.tasks.filter((task) => !task.done).map((task) => [task.id, task.title]));
  if (plan.e2e !== null) wanted.set(SCENARIO, 'E2E scenario');
  wanted.set(PROOF, nameOf({ id: PROOF }));

  const begun = earlier
    .filter((task) => task.status !== 'pending')
    .map((task): Task => {
      // New work needs a new proof.
      const hasNewWork = [...wanted.keys()].some((id) => !earlier.some((other) => other.id === id));
      if (task.kind === 'proof' && hasNewWork) return { ...task, status: 'running', sandbox: undefined };
      const dropped = task.status === 'running' && !wanted.has(task.id);
      return { ...task, title: wanted.get(task.id) ?? task.title, status: dropped ? 'skipped' : task.status };
    });
  for (const { id } of begun) wanted.delete(id);
  // A task can escalate before its first attempt, when the budget is spent or the stack has changed.
  const escalated = earlier.filter((task) => task.escalation);
  const pending = [...wanted].map(([id, title]): Task => {
    const kind = id === SCENARIO ? 'scenario' : id === PROOF ? 'proof' : 'task';
    const fresh: Task = { id, kind, title, dependsOn: [], status: 'pending', attempts: [], rescued: [] };
    return { ...fresh, ...escalated.find((task) => task.id === id), title, sandbox: undefined };
  });
  const rank = ({ kind }: Task) => ORDER.indexOf(kind);
  return inSequence([...begun, ...pending].sort((a, b) => rank(a) - rank(b)));
}

/** What differs between two versions of a plan, and what that means for a run with these tasks. */
export function describeEdits(before: LoadedPlan, after: LoadedPlan, tasks: Task[]): string[] {
  const [old, current] = [textsById(before), textsById(after)];
  const statuses = new Map(tasks.map((task) => [task.id, task.status]));
  const edits = [...new Set([...old.keys(), ...current.keys()])].flatMap((id) => {
    const [name, status] = [nameOf({ id }), statuses.get(id)];
    if (old.get(id) === current.get(id)) return [];
    if (!old.has(id)) return `${name} is new`;
    if (current.has(id))
      return `${name} changed${status === 'completed' ? ', but is done and will not run again' : ''}`;
    if (status === 'completed') return [];
    return `${name} was removed or ticked${status === 'running' ? '; its uncommitted files stay' : ''}`;
  });
  const context = (plan: LoadedPlan) => JSON.stringify([plan.background, plan.documents]);
  if (context(before) !== context(after)) edits.push('its introduction or design documents changed');
  if (edits.length === 0 && JSON.stringify(before.tasks) !== JSON.stringify(after.tasks)) {
    edits.push('its tasks were ticked or put in another order');
  }
  return edits;
}

function textsById(plan: Plan): Map<string, string> {
  const open = plan.tasks.filter((task) => !task.done);
  const texts = new Map(open.map((task) => [task.id, `${task.title}\n${task.body}`]));
  return plan.e2e === null ? texts : texts.set(SCENARIO, plan.e2e);
}
