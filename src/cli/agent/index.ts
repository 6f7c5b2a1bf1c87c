import type { Command } from 'commander';
import { agentOption, define, defineOnSandbox, positiveNumber, positiveWholeNumber } from '../define.ts';

export function addAgentVerbs(agent: Command): void {
  defineOnSandbox(agent, 'run <prompt>', {
    description: "Give the agent one prompt ('-' reads it from stdin)",
    examples: [
      'ktrdr agent run "Fix the failing test, check the fix against the API, and commit"',
      'ktrdr agent run --budget 5 --timeout 1800 - < task.md',
    ],
    load: async () => (await import('./commands.ts')).runCommand,
  })
    .addOption(agentOption())
    .option('--host <name>', 'run it on this host, in a new sandbox unless --sandbox names one there')
    .option('--model <name>', "the model (default: the agent's own)")
    .option('--max-turns <n>', 'stop after this many turns', positiveWholeNumber)
    .option('--budget <usd>', 'stop after spending this much', positiveNumber)
    .option('--token-budget <n>', 'stop after using this many tokens', positiveWholeNumber)
    .option('--timeout <seconds>', 'stop after this long', positiveNumber)
    .option(
      '--idle-timeout <seconds>',
      'stop after this long with no output or model traffic',
      positiveNumber,
    );

  defineOnSandbox(agent, 'shell', {
    description: "Open a shell in the agent's container, where the agent is ready to use",
    examples: ['ktrdr agent shell', 'ktrdr agent shell --agent codex'],
    json: false,
    load: async () => (await import('./commands.ts')).shellCommand,
  }).addOption(agentOption());

  defineOnSandbox(agent, 'exec <command...>', {
    description: "Run a command in the agent's container",
    examples: ['ktrdr agent exec -- npm test', 'ktrdr agent exec --agent codex -- codex'],
    json: false,
    load: async () => (await import('./commands.ts')).execCommand,
  })
    .addOption(agentOption())
    .passThroughOptions();

  define(agent, 'build', {
    description: "Build an agent's default image",
    examples: ['ktrdr agent build --no-cache', 'ktrdr agent build --base node:24-bookworm'],
    load: async () => (await import('./commands.ts')).buildCommand,
  })
    .addOption(agentOption('the agent to install (default: agent.kind, or claude)'))
    .option('--base <image>', 'start from this Debian or Ubuntu image with Node.js')
    .option('--tag <name>', 'give it another name, to use as agent.image')
    .option('--claude-code-version <version>', 'install this release (default: the tested one)')
    .option('--no-cache', 'fetch everything again, to update the system packages');
}
