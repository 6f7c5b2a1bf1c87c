// Times a snapshot of 1 GB against `cp -a` of the same volume, and measures ktrdr's own memory.
//   npm run build && scripts/with-engine node bench/snapshot.js [MEGABYTES [ROUNDS]]
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const IMAGE = 'node:22-bookworm-slim';
const GOALS = { ratio: 1.5, peakMegabytes: 120 };
const NOTE_PEAK = `data:text/javascript,import { appendFileSync } from 'node:fs';
  process.on('exit', () => appendFileSync(process.env.PEAKS, process.resourceUsage().maxRSS + ' '));`;

/** Gives median seconds, their ratios to `cp -a`, and the peak memory of any ktrdr process. */
export function benchSnapshot({ megabytes = 1000, rounds = 5 } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'ktrdr-bench-'));
  const project = `bench-${process.pid}`;
  const cwd = join(root, project);
  const env = { ...process.env, KTRDR_HOME: join(root, 'home'), PEAKS: join(root, 'peaks') };
  const run = (program, ...args) => execFileSync(program, args, { cwd, env, stdio: 'pipe' });
  const ktrdr = (...args) => run(process.execPath, '--import', NOTE_PEAK, CLI, 'sandbox', ...args);
  const snapshot = (...args) => ktrdr('snapshot', ...args, '--sandbox', 'a');
  const scratch = `${project}-scratch`;
  const withVolumes = (...command) =>
    run(
      'docker',
      'run',
      '--rm',
      '--network=none',
      `-v=${project}--a_data:/from`,
      `-v=${scratch}:/to`,
      IMAGE,
      ...command,
    );
  const time = (work) => {
    // What the last copy left for the disk to write must not slow this one.
    withVolumes('sync');
    const start = performance.now();
    work();
    return (performance.now() - start) / 1000;
  };

  makeProject(cwd, run);
  try {
    ktrdr('create', 'a', '--up');
    withVolumes('sh', '-c', `head -c ${megabytes}MB /dev/urandom | split -b 1MB -a 5 - /from/`);
    const times = { cp: [], save: [], restore: [] };
    for (let round = 0; round < rounds; round++) {
      times.cp.push(time(() => withVolumes('cp', '-a', '/from/.', '/to')));
      run('docker', 'volume', 'rm', scratch);
      times.save.push(time(() => snapshot('save', 'bench')));
      times.restore.push(time(() => snapshot('restore', 'bench', '--force')));
      snapshot('delete', 'bench');
    }
    const [cp, save, restore] = Object.values(times).map(median);
    const peakMegabytes = (Math.max(...readFileSync(env.PEAKS, 'utf8').split(' ').map(Number)) * 1024) / 1e6;
    return {
      megabytes,
      seconds: { cp, save, restore },
      ratios: { save: save / cp, restore: restore / cp },
      peakMegabytes,
      goals: GOALS,
    };
  } finally {
    ktrdr('snapshot', 'delete', 'bench', '--force');
    run('docker', 'volume', 'rm', '--force', scratch);
    ktrdr('destroy', 'a', '--force');
    rmSync(root, { recursive: true, force: true });
  }
}

function makeProject(folder, run) {
  const db = {
    image: IMAGE,
    command: ['sleep', 'infinity'],
    init: true,
    healthcheck: { test: ['CMD', 'true'] },
    volumes: ['data:/data'],
  };
  mkdirSync(folder);
  writeFileSync(join(folder, 'compose.yaml'), JSON.stringify({ services: { db }, volumes: { data: {} } }));
  run('git', 'init');
  run('git', 'add', '.');
  run('git', '-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', 'commit', '--message=Start');
}

function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [megabytes, rounds] = process.argv.slice(2).map(Number);
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value);
  console.log(JSON.stringify(benchSnapshot({ megabytes, rounds }), rounded, 2));
}
