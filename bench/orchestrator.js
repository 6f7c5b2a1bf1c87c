import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { duration, median, within } from './measure.js';
import { NODE, oneService } from './stacks.js';

const LIMIT_MS = 1500;
const ROUNDS = 2;

/** A project whose agent notes the time in a file and returns at once, with a plan of each of these lengths. */
export function projectWithPlans(lab, lengths, stack = oneService) {
  const plan = (length) =>
    Array.from({ length }, (_, index) => `## Task ${index + 1}: Count\n\nCount.\n`).join('\n');
  return lab.project({
    'compose.yaml': stack,
    'ktrdr.yaml': {
      agent: { image: NODE, command: ['sh', '-c', 'cat >/dev/null; date +%s%3N >>times.txt'] },
    },
    ...Object.fromEntries(lengths.map((length) => [`plan-${length}.md`, plan(length)])),
  });
}

export async function orchestrator(lab) {
  const [few, many] = await costOfEachTask(lab, [5, 50], oneService);
  const mounting = { services: { api: { ...oneService.services.api, volumes: ['.:/app'] } } };
  const [restarting] = await costOfEachTask(lab, [5], mounting);
  return [
    underLimit('orchestrator, each task of 5', few),
    within(1.2, 'orchestrator, each task of 50', many, 'each of 5', few),
    underLimit('orchestrator, each task that restarts a service', restarting),
  ];
}

/** From one task's agent to the next one's is all of our work for a task. Starting a run is not part of it. */
async function costOfEachTask(lab, lengths, stack) {
  const project = await projectWithPlans(lab, lengths, stack);
  const gaps = lengths.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, length] of lengths.entries()) {
      const { path } = JSON.parse(
        await lab.ktrdr(project, 'orchestrator', 'run', `plan-${length}.md`, '--json'),
      );
      const times = readFileSync(join(path, 'times.txt'), 'utf8').trim().split('\n').slice(-length);
      gaps[index].push(...times.slice(1).map((time, before) => time - times[before]));
    }
  }
  return gaps.map(median);
}

function underLimit(work, ms) {
  return { work, ours: duration(ms), goal: `under ${duration(LIMIT_MS)}`, met: ms < LIMIT_MS };
}
