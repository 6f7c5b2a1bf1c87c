import { duration, race, within } from './measure.js';
import { NODE, oneService } from './stacks.js';

const LIMIT_MS = 1500;

/** A project whose agent changes one file and returns at once, with a plan of each of these lengths. */
export function projectWithPlans(lab, lengths) {
  const plan = (length) =>
    Array.from({ length }, (_, index) => `## Task ${index + 1}: Count\n\nCount.\n`).join('\n');
  return lab.project({
    'compose.yaml': oneService,
    'ktrdr.yaml': { agent: { image: NODE, command: ['sh', '-c', 'cat >/dev/null; echo one >>count.txt'] } },
    ...Object.fromEntries(lengths.map((length) => [`plan-${length}.md`, plan(length)])),
  });
}

/** A run of one task is taken off the others, which leaves the cost of each further task. */
export async function orchestrator(lab) {
  const lengths = [1, 5, 50];
  const project = await projectWithPlans(lab, lengths);
  const running = (length) => () => lab.ktrdr(project, 'orchestrator', 'run', `plan-${length}.md`);
  await running(1)();
  const times = await race(3, Object.fromEntries(lengths.map((length) => [length, running(length)])));
  const [few, many] = [5, 50].map((length) => (times[length] - times[1]) / (length - 1));
  return [
    {
      work: 'orchestrator, each of 5 tasks',
      ours: duration(few),
      goal: `under ${duration(LIMIT_MS)}`,
      met: few < LIMIT_MS,
    },
    within(1.2, 'orchestrator, each of 50 tasks', many, 'each of 5', few),
  ];
}
