import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { KtrdrError } from '../system/errors.ts';
import { addAgentVerbs } from './agent/index.ts';
import {
  define,
  defineOnSandbox,
  examples,
  positiveNumber,
  takesCommandLine,
  wholeNumber,
} from './define.ts';
import { addHostVerbs } from './host/index.ts';
import { addOrchestratorVerbs } from './orchestrator/index.ts';
import { addSandboxVerbs } from './sandbox/index.ts';
import { SHORT_VERBS } from './short-verbs.ts';
import { Terminal } from './terminal.ts';

const GROUPS = [
  {
    name: 'sandbox',
    description: 'Manage isolated development sandbox instances',
    example: 'ktrdr sandbox create my-feature --up',
    addVerbs: addSandboxVerbs,
  },
  {
    name: 'agent',
    description: 'Run a coding agent that can use its stack and nothing else',
    example: 'ktrdr agent run "Fix the failing test, and commit"',
    addVerbs: addAgentVerbs,
  },
  {
    name: 'orchestrator',
    description: 'Turn a Markdown plan into verified commits',
    example: 'ktrdr orchestrator run docs/milestone-2.md --budget 20',
    addVerbs: addOrchestratorVerbs,
  },
  {
    name: 'host',
    description: 'Use other machines for sandboxes and runs',
    example: 'ktrdr host add big ssh://me@build.example.com',
    addVerbs: addHostVerbs,
  },
];

/** Defining subcommands slows start-up, so a group's are skipped when `firstWord` shows that they can't be needed. */
export function buildProgram(firstWord = ''): Command {
  const isNarrowed =
    ['--help', '--version'].includes(firstWord) || GROUPS.some(({ name }) => name === firstWord);
  const wants = (group: string) => !isNarrowed || group === firstWord;
  const program = new Command('ktrdr')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .enablePositionalOptions()
    .configureOutput({ outputError: () => {}, writeErr: (help) => process.stdout.write(help) })
    .addHelpText('after', `\nShort for the sandbox verbs: ktrdr ${[...SHORT_VERBS.keys()].join('|')}`)
    .addHelpText('after', examples(['ktrdr switch my-feature', 'ktrdr ls']));
  define(program, 'switch [name]', {
    description:
      'Go to the sandbox of a branch, origin/BRANCH, pr:N, a name, or - for the last. It is created or adopted if need be, and started',
    examples: [
      'ktrdr switch my-feature',
      'ktrdr switch pr:123 --data-from main',
      'ktrdr switch -',
      'ktrdr switch',
    ],
    live: true,
    load: async () => (await import('./switch.ts')).switchCommand,
  })
    .option('--base <ref>', 'start a new branch here (default: HEAD)')
    .option('--data-from <source>', 'give a new sandbox the data of main, a snapshot or another sandbox')
    .option('--no-up', "don't start it")
    .option('--no-hooks', "don't run the project's hooks");
  for (const { name, description, example, addVerbs } of GROUPS) {
    const group = program
      .command(name)
      .description(description)
      .addHelpText('after', examples([example]));
    if (wants(name)) addVerbs(group);
  }
  define(program, 'doctor', {
    description: 'Check the set-up, show what sandboxes get of their own, and propose settings',
    examples: ['ktrdr doctor', 'ktrdr doctor --write'],
    load: async () => (await import('./doctor.ts')).doctorCommand,
  }).option('--write', "save the proposed settings in the main checkout's ktrdr.yaml");
  defineOnSandbox(program, 'verify', {
    description: 'Run the gate and the checks on a sandbox as it is',
    examples: ['ktrdr verify', 'ktrdr verify --sandbox my-feature --json'],
    live: true,
    load: async () => (await import('./verify.ts')).verifyCommand,
  }).option('--timeout <seconds>', 'stop a check after this long', positiveNumber);
  define(program, 'dashboard', {
    description: 'Serve one local page with every sandbox and run',
    examples: ['ktrdr dashboard', 'ktrdr dashboard --port 8080'],
    load: async () => (await import('./dashboard.ts')).dashboardCommand,
  }).option('--port <number>', 'the port on 127.0.0.1; 0 takes any free one (default: 7373)', wholeNumber);
  define(program, 'mcp', {
    description: 'Serve sandboxes to an AI agent, as an MCP server on stdin and stdout',
    examples: ['claude mcp add ktrdr -- ktrdr mcp'],
    json: false,
    load: async () => {
      const { serveMcp } = await import('../mcp/server.ts');
      return async (terminal, { wait }: { wait?: number }) => serveMcp(terminal.operation.signal, wait);
    },
  }).option(
    '--wait <seconds>',
    'how long a call may take before it returns its state so far (default: 45)',
    positiveNumber,
  );
  define(program, 'shell-init <shell>', {
    description:
      "Print the script that lets 'switch' change the folder of bash, zsh or fish, and sets up completion",
    examples: [
      'eval "$(ktrdr shell-init bash)"',
      'eval "$(ktrdr shell-init zsh)"',
      'ktrdr shell-init fish | source',
    ],
    json: false,
    load: async () => (await import('./shell-init.ts')).shellInitCommand,
  });
  define(program, 'completion <shell>', {
    description: 'Print the completion script for bash, zsh or fish',
    examples: [
      'source <(ktrdr completion bash)',
      'source <(ktrdr completion zsh)',
      'ktrdr completion fish | source',
    ],
    json: false,
    load: async () => (await import('./completion/script.ts')).completionCommand,
  });
  program.command('__complete [words...]', { hidden: true }).action(async (words: string[]) => {
    const { printCandidates } = await import('./completion/candidates.ts');
    await printCandidates(program, words);
  });
  return program;
}

export async function runProgram(args: string[]): Promise<void> {
  const program = buildProgram(args[0]);
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    const isParsers = error instanceof CommanderError;
    if (isParsers && (error.exitCode === 0 || error.code === 'commander.help')) return;
    const terminal = new Terminal({ json: asksForJson(program, args) });
    terminal.fail(isParsers ? usageError(error, program, args) : error);
  }
}

/** Reads the words itself, since parsing may have failed. A `--json` in another program's command line is not ours. */
function asksForJson(command: Command, words: string[]): boolean {
  const subcommand = command.commands.find((verb) => verb.name() === words[0]);
  if (subcommand) return asksForJson(subcommand, words.slice(1));
  return !takesCommandLine(command) && words.find((word) => word === '--json' || word === '--') === '--json';
}

function usageError({ code, message }: CommanderError, program: Command, [typed]: string[]): KtrdrError {
  const hasVerb = ({ commands }: Command) => commands.some((verb) => verb.name() === typed);
  const group = code === 'commander.unknownCommand' ? program.commands.find(hasVerb) : undefined;
  const hint = group
    ? `Did you mean 'ktrdr ${group.name()} ${typed}'?`
    : 'Add --help to the command to see how it is used.';
  return new KtrdrError('usage', message.replace(/^error: /, ''), { hint });
}
