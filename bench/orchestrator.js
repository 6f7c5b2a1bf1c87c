import { duration, race, within } from './measure.js';
import { NODE, oneService } from './stacks.js';

const LIMIT_MS = 1500;

/** A project whose agent changes one file and returns at once, with a plan of each of these lengths. */
export function projectWithPlans(lab, lengths, stack = oneService) {
  const plan = (length) =>
    Array.from({ length }, (_, index) => `## Task ${index + 1}: Count\n\nCount.\n`).join('\n');
  return lab.project({
    'compose.yaml': stack,
    'ktrdr.yaml': { agent: { image: NODE, command: ['sh', '-c', 'cat >/dev/null; echo one >>count.txt'] } },
    ...Object.fromEntries(lengths.map((length) => [`plan-${length}.md`, plan(length)])),
  });
}

export async function orchestrator(lab) {
  const [few, many] = await costOfEachTask(lab, [5, 50], oneService);
  const mounting = { services: { api: { ...oneService.services.api, volumes: ['.:/app'] } } };
  const [restarting] = await costOfEachTask(lab, [5], mounting);
  return [
    underLimit('orchestrator, each further task of 5', few),
    within(1.2, 'orchestrator, each further task of 50', many, 'each of 5', few),
    underLimit('orchestrator, each task that restarts a service', restarting),
  ];
}

/** A run of one task is taken off a run of each length, which leaves the cost of each further task. */
async function costOfEachTask(lab, lengths, stack) {
  const all = [1, ...lengths];
  const project = await projectWithPlans(lab, all, stack);
  const running = (length) => () => lab.ktrdr(project, 'orchestrator', 'run', `plan-${length}.md`);
  await running(1)();
  const times = await race(5, Object.fromEntries(all.map((length) => [length, running(length)])));
  return lengths.map((length) => (times[length] - times[1]) / (length - 1));
}

function underLimit(work, ms) {
  return { work, ours: duration(ms), goal: `under ${duration(LIMIT_MS)}`, met: ms < LIMIT_MS };
}
