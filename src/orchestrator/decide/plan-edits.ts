import { inDependencyOrder } from '../plan/dependencies.ts';
import type { LoadedPlan, Plan } from '../plan/plan.ts';
import { nameOf, PROOF, REVIEW, type RunOptions, SCENARIO, type Task } from '../record/run.ts';
import { repeatTests } from './reopen.ts';

const ORDER: Task['kind'][] = ['task', 'review', 'scenario', 'proof'];
const KINDS = new Map<string, Task['kind']>([
  [REVIEW, 'review'],
  [SCENARIO, 'scenario'],
  [PROOF, 'proof'],
]);

/**
 * Merges a run's `earlier` tasks with those of `plan`. A task that has started stays at the front, so that
 * one added above it never inherits its uncommitted files.
 */
export function tasksForPlan(plan: Plan, earlier: Task[] = [], { review }: RunOptions = {}): Task[] {
  const wanted = new Map(
    inDependencyOrder(plan.tasks).flatMap(({ id, title, done }) => (done ? [] : [[id, title] as const])),
  );
  if (review) wanted.set(REVIEW, nameOf({ id: REVIEW }));
  if (plan.e2e !== null) wanted.set(SCENARIO, 'E2E scenario');
  wanted.set(PROOF, nameOf({ id: PROOF }));

  const begun = earlier
    .filter((task) => task.status !== 'pending' || task.repeatedAfter !== undefined)
    .map((task): Task => {
      // A task that is redone was ticked by its first commit.
      const isRedone = task.kind === 'task' && task.repeatedAfter !== undefined;
      const dropped = ['pending', 'running'].includes(task.status) && !wanted.has(task.id) && !isRedone;
      return { ...task, title: wanted.get(task.id) ?? task.title, status: dropped ? 'skipped' : task.status };
    });
  if ([...wanted.keys()].some((id) => isNewWork(id, earlier))) repeatTests(begun);
  for (const { id } of begun) wanted.delete(id);
  // A task can escalate before its first attempt, when the budget is spent or the stack has changed.
  const escalated = earlier.filter((task) => task.escalation);
  const pending = [...wanted].map(([id, title]): Task => {
    const kind = KINDS.get(id) ?? 'task';
    const fresh: Task = { id, kind, title, dependsOn: [], status: 'pending', attempts: [], rescued: [] };
    return { ...fresh, ...escalated.find((task) => task.id === id), title, sandbox: undefined };
  });
  const rank = ({ kind }: Task) => ORDER.indexOf(kind);
  const tasks = [...begun, ...pending].sort((a, b) => rank(a) - rank(b));

  // Only tasks that are ahead count: the others are done already, or were added after this one began.
  const needs = new Map(plan.tasks.map(({ id, dependsOn }) => [id, dependsOn]));
  const ahead = new Set<string>();
  return tasks.map((task) => {
    const dependsOn =
      task.kind === 'task' ? (needs.get(task.id) ?? []).filter((id) => ahead.has(id)) : [...ahead];
    ahead.add(task.id);
    return { ...task, dependsOn };
  });
}

/** The proof is no new work: a run of the first release had none. */
export function isNewWork(id: string, earlier: Task[]): boolean {
  return id !== PROOF && !earlier.some((task) => task.id === id);
}

/** An item added to a list moves the numbers of those below it, so a run recognises its tasks there by their titles. */
export function withEarlierIds(plan: LoadedPlan, earlier: Plan): LoadedPlan {
  if (plan.format !== 'list' || earlier.format !== 'list') return plan;
  const ids = new Map<string, string>();
  const unmatched = [...earlier.tasks];
  for (const { id, title } of plan.tasks) {
    const at = unmatched.findIndex((task) => task.title === title);
    for (const match of at === -1 ? [] : unmatched.splice(at, 1)) ids.set(id, match.id);
  }
  const taken = new Set(ids.values());
  for (const { id } of plan.tasks.filter((task) => !ids.has(task.id))) {
    let free = id;
    for (let count = 1; taken.has(free); count++) free = `${id}-${count}`;
    taken.add(free);
    ids.set(id, free);
  }
  const renamed = (id: string) => ids.get(id) ?? id;
  const tasks = plan.tasks.map((task) => ({
    ...task,
    id: renamed(task.id),
    dependsOn: task.dependsOn.map(renamed),
  }));
  return { ...plan, tasks };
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
  const order = (texts: Map<string, string>) =>
    [...texts.keys()].filter((id) => statuses.get(id) !== 'completed').join();
  if (edits.length === 0 && order(old) !== order(current)) edits.push('its tasks were put in another order');
  return edits;
}

function textsById(plan: Plan): Map<string, string> {
  const open = plan.tasks.filter((task) => !task.done);
  const texts = new Map(open.map((task) => [task.id, `${task.title}\n${task.body}`]));
  return plan.e2e === null ? texts : texts.set(SCENARIO, plan.e2e);
}
