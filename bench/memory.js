import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectWithPlan } from './orchestrator.js';
import { BUSYBOX } from './stacks.js';

const LIMIT_MB = 120;
const LOG_MB = 60;
const FILES = 150_000;
const SLOW_READER = ['bash', '-o', 'pipefail', '-c', '"$@" | { sleep 15; cat >/dev/null; }', 'bash'];

const COMMANDS = [
  ['sandbox', 'create', 'a', '--up'],
  ['sandbox', 'list'],
  ['sandbox', 'status', '--sandbox=a'],
  ['sandbox', 'logs', '--sandbox=a'],
  ['doctor'],
  ['mcp'],
  ['agent', 'exec', '--sandbox=a', '--', 'true'],
  ['orchestrator', 'run', 'plan.md'],
  ['sandbox', 'destroy', 'a', '--force'],
];

export async function memory(lab) {
  const project = await projectWithPlan(lab, 50);
  const peaks = [];
  for (const command of COMMANDS) peaks.push({ command, mb: await lab.peakMemory(project, ...command) });
  const [{ command, mb }] = peaks.sort((a, b) => b.mb - a.mb);
  const work = `memory, the most of ${COMMANDS.length} commands (\`${command.join(' ')}\`)`;
  return [underLimit(work, mb)];
}

export async function largeInputs(lab) {
  const talker = {
    image: BUSYBOX,
    init: true,
    command: ['sh', '-c', `yes ${'0'.repeat(99)} | head -c ${LOG_MB}000000; touch /done; sleep inf`],
    healthcheck: { test: 'test -e /done', interval: '1h' },
  };
  const project = await lab.project({
    'compose.yaml': { services: { talker } },
    '.gitignore': 'node_modules',
  });
  const sandbox = await lab.sandbox(project, 'a', '--up');
  const logs = await lab.peakMemoryOf(sandbox, SLOW_READER, ['sandbox', 'logs']);

  for (let folder = 0; folder < FILES / 100; folder++) {
    const path = join(sandbox, 'node_modules', `package-${folder}`);
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < 100; file++) writeFileSync(join(path, `${file}.js`), '');
  }
  const destroy = await lab.peakMemory(project, 'sandbox', 'destroy', 'a', '--force');
  return [
    underLimit(`memory, \`logs\` of ${LOG_MB} MB behind a slow reader`, logs),
    underLimit(`memory, \`destroy\` of ${FILES.toLocaleString('en')} files`, destroy),
  ];
}

function underLimit(work, mb) {
  return { work, ours: `${Math.round(mb)} MB`, goal: `under ${LIMIT_MB} MB`, met: mb < LIMIT_MB };
}
