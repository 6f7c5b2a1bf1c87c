import { KtrdrError } from '../../system/errors.ts';
import { type DraftTask, type PlanTask, PREVIOUS } from './plan.ts';

type Need = NonNullable<DraftTask['needs']>[number];

/**
 * Gives each open task the ids that it depends on. By default that is the open task before it. Neighbours that are
 * marked `[P]` share their dependencies, and the next task waits for them all.
 */
export function withDependencies(drafts: Omit<DraftTask, 'tick'>[], file: string): PlanTask[] {
  const ids = drafts.map(({ id }) => id);
  const positions = new Map(ids.map((id, index) => [id, index]));
  const idsIn = (need: Need): string[] => {
    if (need === PREVIOUS) return before;
    const ends = endsOf(need).flatMap((id) => positions.get(id) ?? []);
    return ids.slice(Math.min(...ends), Math.max(...ends) + 1);
  };
  let before: string[] = [];
  let group: string[] = [];

  const tasks = drafts.map(
    ({ id, title, body, done, items, line, needs = [PREVIOUS], parallel }): PlanTask => {
      // Ticking a task that doesn't depend on the one before it must not make the next task wait for that one.
      if (done && !parallel && !needs.includes(PREVIOUS)) [before, group] = [needs.flatMap(idsIn), []];
      if (done) return { id, title, body, done, items, dependsOn: [] };
      if (!parallel && group.length > 0) [before, group] = [group, []];
      const unknown = needs.flatMap(endsOf).find((other) => !positions.has(other));
      if (unknown !== undefined) {
        const message = `${file}: task ${id}${line ? `, on line ${line},` : ''} depends on ${unknown}, which is no task of this plan`;
        throw new KtrdrError('plan-dependency', message, { hint: 'Correct the id, or take it out.' });
      }
      const named = needs.flatMap(idsIn);
      if (parallel) group.push(id);
      else before = [id];
      return { id, title, body, done, items, dependsOn: [...new Set(named)] };
    },
  );
  inDependencyOrder(tasks, file);
  return tasks;
}

function endsOf(need: Need): string[] {
  if (need === PREVIOUS) return [];
  return typeof need === 'string' ? [need] : [need.from, need.to];
}

/** The order of the file, except that what a task depends on moves ahead of it. Throws if there is a cycle. */
export function inDependencyOrder(tasks: PlanTask[], file = 'The plan'): PlanTask[] {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const ordered = new Set<PlanTask>();
  const path = new Set<string>();
  const visit = (task: PlanTask | undefined) => {
    if (!task || ordered.has(task)) return;
    if (path.has(task.id)) {
      const cycle = [...[...path].slice([...path].indexOf(task.id)), task.id];
      throw new KtrdrError('plan-dependency', `${file} has a cycle of dependencies: ${cycle.join(' → ')}`, {
        hint: 'Take one out. A task that names none depends on the one before it, unless it says "**Depends on:** none".',
      });
    }
    path.add(task.id);
    for (const id of task.dependsOn) visit(byId.get(id));
    path.delete(task.id);
    ordered.add(task);
  };
  tasks.forEach(visit);
  return [...ordered];
}
