import { basename } from 'node:path';
import { race, within } from './measure.js';
import { NODE } from './stacks.js';

const LIMIT_MB = 120;

const stack = {
  services: {
    db: {
      image: NODE,
      command: ['sleep', 'infinity'],
      init: true,
      healthcheck: { test: ['CMD', 'true'] },
      volumes: ['data:/data'],
    },
  },
  volumes: { data: {} },
};

/** A running stack's volume of 1,000 files of 1 MB, against `cp -a` of it in a container of the same image. */
export async function snapshot(lab, rounds = 5) {
  const project = await lab.project({ 'compose.yaml': stack });
  const sandbox = await lab.sandbox(project, 'a', '--up');
  const [data, scratch] = ['data', 'scratch'].map((key) => `${basename(sandbox)}_${key}`);
  const docker = (...args) => lab.run(sandbox, 'docker', ...args);
  const withVolumes = (...command) =>
    docker(
      'run',
      '--rm',
      '--network=none',
      `--volume=${data}:/from`,
      `--volume=${scratch}:/to`,
      NODE,
      ...command,
    );
  const command = (verb) => ['sandbox', 'snapshot', verb, 'bench', '--force'];
  const verb = (name) => () => lab.ktrdr(sandbox, ...command(name));
  // What one copy left for the disk to write must not slow the next.
  const before = () => withVolumes('sync', '--file-system', '/from');
  const restoreByHand = async () => {
    const db = `${basename(sandbox)}-db-1`;
    await docker('stop', '-t', '0', db);
    await withVolumes('sh', '-c', 'rm -rf /from/* && cp -a /to/. /from');
    await docker('start', db);
  };

  try {
    await withVolumes('sh', '-c', 'head -c 1GB /dev/urandom | split -b 1MB -a 3 - /from/');
    const mb = await lab.peakMemory(sandbox, ...command('save'));
    await verb('delete')();
    const times = await race(rounds, {
      cp: {
        before,
        run: () => withVolumes('cp', '-a', '/from/.', '/to'),
      },
      byHand: { before, run: restoreByHand, after: () => docker('volume', 'rm', scratch) },
      save: { before, run: verb('save') },
      restore: { before, run: verb('restore'), after: verb('delete') },
      fork: {
        before,
        run: (round) => lab.sandbox(project, `fork-${round}`, '--data-from', 'a'),
        after: (round) => lab.ktrdr(project, 'sandbox', 'destroy', `fork-${round}`, '--force'),
      },
    });
    return [
      within(1.5, '`snapshot save`, 1 GB', times.save, '`cp -a`', times.cp),
      within(
        1.5,
        '`snapshot restore`, 1 GB, until the service is ready again',
        times.restore,
        '`cp -a`',
        times.cp,
      ),
      within(1.5, 'the same restore', times.restore, 'stop, `rm`, `cp -a`, start', times.byHand),
      within(
        1.5,
        '`create --data-from`, 1 GB, with its worktree and container',
        times.fork,
        '`cp -a`',
        times.cp,
      ),
      {
        work: 'memory, `snapshot save`, 1 GB',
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
