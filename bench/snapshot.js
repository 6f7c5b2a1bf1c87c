import { basename } from 'node:path';
import { race, within } from './measure.js';
import { BUSYBOX, NODE } from './stacks.js';

const LIMIT_RATIO = 2;
const LIMIT_MB = 120;

// What one copy left for the disk to write must not slow the next. Nor may the order decide who gets memory that
// was freed a moment ago, which a virtual machine fills three times as fast.
const LEVEL = 'sync -f /data; dd if=/dev/zero of=/ballast bs=1M count=1200; rm /ballast';

/** A running stack's volume of 1,000 files of 1 MB, against `cp -a` in a container of the same image. */
export async function snapshot(lab, rounds = 3) {
  return [...(await copies(lab, NODE, 'GNU', rounds)), ...(await copies(lab, BUSYBOX, 'BusyBox', rounds))];
}

async function copies(lab, image, tools, rounds) {
  const db = {
    image,
    command: ['sleep', 'infinity'],
    init: true,
    healthcheck: { test: ['CMD', 'true'] },
    volumes: ['data:/data'],
  };
  const project = await lab.project({ 'compose.yaml': { services: { db }, volumes: { data: {} } } });
  const sandbox = await lab.sandbox(project, 'a', '--up');
  const [data, scratch] = ['data', 'scratch'].map((key) => `${basename(sandbox)}_${key}`);
  const docker = (...args) => lab.run(sandbox, 'docker', ...args);
  const mounts = [`--volume=${data}:/data`, `--volume=${scratch}:/copy`];
  const inVolumes = (...command) => docker('run', '--rm', '--network=none', ...mounts, image, ...command);
  const command = (verb) => ['sandbox', 'snapshot', verb, 'bench', '--force'];
  const verb = (name) => () => lab.ktrdr(sandbox, ...command(name));
  const before = () => inVolumes('sh', '-ec', LEVEL);

  try {
    await inVolumes('sh', '-c', 'for n in $(seq 1000); do head -c 1000000 /dev/urandom > /data/$n; done');
    const mb = await lab.peakMemory(sandbox, ...command('save'));
    await verb('delete')();
    const times = await race(rounds, {
      out: { before, run: () => inVolumes('cp', '-a', '/data/.', '/copy') },
      back: {
        before,
        run: () => inVolumes('cp', '-a', '/copy/.', '/data'),
        after: () => docker('volume', 'rm', scratch),
      },
      save: { before, run: verb('save') },
      restore: { before, run: verb('restore'), after: verb('delete') },
      fork: {
        before,
        run: (round) => lab.sandbox(project, `fork-${round}`, '--data-from', 'a'),
        after: (round) => lab.ktrdr(project, 'sandbox', 'destroy', `fork-${round}`, '--force'),
      },
    });
    const size = `1 GB, ${tools}`;
    const [outward, back] = ['to a new volume', 'back'].map((way) => `\`docker run … cp -a\` ${way}`);
    return [
      within(LIMIT_RATIO, `\`snapshot save\`, ${size}`, times.save, outward, times.out),
      within(LIMIT_RATIO, `\`create --data-from\`, ${size}`, times.fork, outward, times.out),
      within(LIMIT_RATIO, `\`snapshot restore\` until ready, ${size}`, times.restore, back, times.back),
      {
        work: `memory, \`snapshot save\`, ${size}`,
        ours: `${Math.round(mb)} MB`,
        goal: `under ${LIMIT_MB} MB`,
        met: mb < LIMIT_MB,
      },
    ];
  } finally {
    await verb('delete')();
    await docker('volume', 'rm', '--force', scratch);
  }
}
