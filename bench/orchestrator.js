import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { duration, median, race, within } from './measure.js';
import { BUSYBOX, NODE, oneService } from './stacks.js';

const LIMIT_MS = 1500;

/** A project whose agent notes the time in a file and returns at once, with a `plan.md` of this many tasks. */
export function projectWithPlan(lab, length, stack = oneService) {
  return lab.project({
    'compose.yaml': stack,
    'ktrdr.yaml': {
      agent: { image: NODE, command: ['sh', '-c', 'cat >/dev/null; date +%s%3N >>times.txt'] },
    },
    'plan.md': Array.from({ length }, (_, index) => `## Task ${index + 1}: Count\n\nCount.\n`).join('\n'),
  });
}

export async function orchestrator(lab) {
  const costs = await costOfEachTask(lab, await projectWithPlan(lab, 50));
  const [first, last] = [costs.slice(0, 10), costs.slice(-10)].map(median);
  const mounting = { services: { api: { ...oneService.services.api, volumes: ['.:/app'] } } };
  const restarting = median(await costOfEachTask(lab, await projectWithPlan(lab, 4, mounting)));
  return [
    underLimit('orchestrator, each task', median(costs)),
    within(1.2, 'orchestrator, each of the last 10 of 50 tasks', last, 'each of the first 10', first),
    underLimit('orchestrator, each task that restarts a service', restarting),
  ];
}

/** The whole command, from a project with no sandbox to the end of the proof. */
export async function parallel(lab) {
  const [tasks, seconds, limitMs] = [8, 10, 40_000];
  const task = (_, index) => `## Task ${index + 1}: Part\n\n**Depends on:** none\n`;
  const agent = `part=$(head -n 1 | tr -dc 0-9); cat >/dev/null; sleep ${seconds}; touch part-$part`;
  const project = await lab.project({
    'compose.yaml': oneService,
    'ktrdr.yaml': { agent: { image: NODE, command: ['sh', '-c', agent] } },
    'plan.md': Array.from({ length: tasks }, task).join('\n'),
  });
  const { ms } = await race(1, {
    ms: () => lab.ktrdr(project, 'orchestrator', 'run', 'plan.md', '--parallel', '4'),
  });
  return [underLimit(`orchestrator, ${tasks} tasks of ${seconds} s with \`--parallel 4\``, ms, limitMs)];
}

/** A task saves the data once and restores it once, so its copies are those of a `cp -a` out and another back. */
export async function checkpoints(lab) {
  return [await withData(lab, 100, '100 MB'), await withData(lab, 1000, '1 GB')];
}

async function withData(lab, megabytes, size) {
  const db = {
    image: BUSYBOX,
    command: ['sleep', 'infinity'],
    init: true,
    healthcheck: { test: ['CMD', 'true'] },
    volumes: ['data:/data'],
  };
  const project = await projectWithPlan(lab, 3, { services: { db }, volumes: { data: {} } });
  const sandbox = await lab.sandbox(project, 'a', '--up');
  const [data, scratch] = ['data', 'scratch'].map((key) => `${basename(sandbox)}_${key}`);
  const docker = (...args) => lab.run(sandbox, 'docker', ...args);
  const mounts = [`--volume=${data}:/data`, `--volume=${scratch}:/copy`];
  const inVolumes = (script) =>
    docker('run', '--rm', '--network=none', ...mounts, BUSYBOX, 'sh', '-ec', script);
  try {
    await inVolumes(`for n in $(seq ${megabytes}); do head -c 1000000 /dev/urandom > /data/$n; done`);
    const times = await race(1, {
      out: { run: () => inVolumes('cp -a /data/. /copy') },
      back: { run: () => inVolumes('cp -a /copy/. /data'), after: () => docker('volume', 'rm', scratch) },
    });
    const ms = median(await costOfEachTask(lab, sandbox));
    const copies = times.out + times.back;
    return {
      work: `orchestrator, each task with ${size} of data`,
      ours: duration(ms),
      goal: `under ${duration(LIMIT_MS)} plus the copies, which take ${duration(copies)}`,
      met: ms < LIMIT_MS + copies,
    };
  } finally {
    await docker('volume', 'rm', '--force', scratch);
  }
}

/** From one task's agent to the next one's is all of our work for a task. Starting a run is not part of it. */
async function costOfEachTask(lab, folder) {
  const { path } = JSON.parse(await lab.ktrdr(folder, 'orchestrator', 'run', 'plan.md', '--json'));
  const times = readFileSync(join(path, 'times.txt'), 'utf8').trim().split('\n');
  return times.slice(1).map((time, before) => time - times[before]);
}

function underLimit(work, ms, limitMs = LIMIT_MS) {
  return { work, ours: duration(ms), goal: `under ${duration(limitMs)}`, met: ms < limitMs };
}
