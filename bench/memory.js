import { projectWithPlans } from './orchestrator.js';

const LIMIT_MB = 120;

const COMMANDS = [
  ['sandbox', 'create', 'a', '--up'],
  ['sandbox', 'list'],
  ['sandbox', 'status', '--sandbox=a'],
  ['sandbox', 'logs', '--sandbox=a'],
  ['doctor'],
  ['mcp'],
  ['agent', 'exec', '--sandbox=a', '--', 'true'],
  ['orchestrator', 'run', 'plan-50.md'],
  ['sandbox', 'destroy', 'a', '--force'],
];

export async function memory(lab) {
  const project = await projectWithPlans(lab, [50]);
  const peaks = [];
  for (const command of COMMANDS) peaks.push({ command, mb: await lab.peakMemory(project, ...command) });
  const [{ command, mb }] = peaks.sort((a, b) => b.mb - a.mb);
  const work = `memory, the most of ${COMMANDS.length} commands (\`${command.join(' ')}\`)`;
  return [{ work, ours: `${Math.round(mb)} MB`, goal: `under ${LIMIT_MB} MB`, met: mb < LIMIT_MB }];
}
