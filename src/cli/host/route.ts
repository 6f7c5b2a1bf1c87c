// Sends a command to the host that has its sandbox or run. A command that no table here names works there as it is.
import type { Command } from 'commander';
import type { RemoteCommandOptions } from '../../remote/command.ts';
import { assertNotOnHost, findRemoteSandbox, type RemoteSandbox } from '../../remote/find.ts';
import type { Mirror } from '../../remote/record/mirror.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { ProgressEvent } from '../../system/operation.ts';
import { hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';

type Needs = Pick<RemoteCommandOptions, 'sync' | 'ignoredFiles' | 'credentials' | 'durable'>;

const NEEDS: Record<string, Needs> = {
  'sandbox exec': { sync: false },
  'sandbox shell': { sync: false },
  'sandbox logs': { sync: false },
  'sandbox sync': { ignoredFiles: true },
  'agent run': { credentials: true, durable: true },
  'agent shell': { credentials: true },
  'agent exec': { credentials: true },
};

/** Their result is a folder, a port or a shell of the machine that they run on. */
const LOCAL_ONLY = ['sandbox path', 'sandbox env', 'sandbox use', 'switch'];

/** These run here, and their library functions find the host. */
const FINDS_HOST = /^orchestrator (run|resume|status|tell|pause|stop|redo|finish)$/;

/** Returns whether the command was a host's, and so has been run. */
export async function runOnHost(terminal: Terminal, command: Command): Promise<boolean> {
  const verb = fullName(command);
  const { host } = command.opts<{ host?: string }>();
  const [operand] = command.processedArgs as (string | undefined)[];
  if (FINDS_HOST.test(verb)) return false;
  if (verb === 'sandbox create' && operand !== undefined) {
    if (host === undefined) await assertNotOnHost(operand, terminal.operation);
    else
      await terminal.withLiveProgress(async () =>
        (await import('./sandbox.ts')).createCommand(terminal, operand, command.opts()),
      );
    return host !== undefined;
  }
  if (host !== undefined) {
    const remote = await (await import('./sandbox.ts')).sandboxForAgent(terminal, host);
    await forward(
      terminal,
      command,
      remote,
      process.argv.slice(2).toSpliced(2, 0, `--sandbox=${remote.sandbox.id}`),
    );
    return true;
  }

  if (command.registeredArguments[0]?.name() === 'run') {
    const { findRemoteRun } = await import('../../remote/find-run.ts');
    const remote = await findRemoteRun(
      { run: operand, sandbox: terminal.sandboxName, ...terminal.operation },
      'latest',
    );
    if (remote) await forward(terminal, command, remote);
    return remote !== undefined;
  }

  const remote = await findTarget(terminal, verb, command);
  if (!remote) return false;
  if (LOCAL_ONLY.includes(verb)) throw localOnly(verb, remote);
  if (verb === 'sandbox status') await (await import('./status.ts')).statusCommand(terminal, remote);
  else if (verb === 'sandbox open')
    await (await import('./sandbox.ts')).openCommand(terminal, remote, operand);
  else await forward(terminal, command, remote);
  return true;
}

/** The first of the sandboxes that the command names, if they are on a host. */
async function findTarget(
  terminal: Terminal,
  verb: string,
  command: Command,
): Promise<RemoteSandbox | undefined> {
  const takesNames = ['sandbox destroy', ...LOCAL_ONLY].includes(verb);
  const operands = takesNames ? (command.processedArgs as (string | string[] | undefined)[]).flat() : [];
  const names = [terminal.sandboxName, ...operands].filter((name) => name !== undefined);
  // These commands also take names that are no sandbox yet, so a miss is no reason to ask the hosts.
  const options = {
    ask: !LOCAL_ONLY.includes(verb),
    onEvent: (event: ProgressEvent) => terminal.show(event),
  };
  const found = await Promise.all(names.map((name) => findRemoteSandbox(name, options)));
  if (new Set(found.map((remote) => remote?.mirror.key)).size <= 1) return found[0];
  const hint = 'Use one command for each.';
  throw new KtrdrError('usage', `${names.join(', ')} are not all in the same place`, { hint });
}

async function forward(
  terminal: Terminal,
  command: Command,
  target: { mirror: Mirror },
  args = process.argv.slice(2),
): Promise<void> {
  const { runRemoteCommand } = await import('../../remote/command.ts');
  const needs = NEEDS[fullName(command)] ?? {};
  const { stdin, stdout, stderr } = process;
  // A terminal goes with its connection, and would take the command with it.
  const onTerminal = hasTerminal() && !needs.durable;
  const readsInput = !onTerminal && takesInput(command);
  if (terminal.interactive) terminal.log(`On host ${target.mirror.host}:`, 'dim');
  const streams = { stdin: readsInput ? stdin : undefined, stdout, stderr };
  try {
    process.exitCode = await runRemoteCommand(target, args, {
      ...needs,
      ...streams,
      terminal: onTerminal,
      ...terminal.operation,
    });
  } finally {
    if (readsInput) stdin.destroy();
  }
}

/** Any other command must leave stdin alone, as it may be the list that a script's `while read` loop is going through. */
function takesInput(command: Command): boolean {
  if (fullName(command) === 'agent run') return command.processedArgs[0] === '-';
  const mayAsk = command.options.some(({ long }) => long === '--force') && !command.getOptionValue('force');
  return mayAsk || ['exec', 'shell', 'run', 'compose'].includes(command.name());
}

function fullName(command: Command): string {
  return command.parent?.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

function localOnly(verb: string, { sandbox: { name, host } }: RemoteSandbox): KtrdrError {
  return new KtrdrError(
    'not-for-hosts',
    `Sandbox ${name} is on host ${host}, and '${verb}' is for this machine`,
    {
      hint: `To reach it: ktrdr shell --sandbox ${name}, or ktrdr open --sandbox ${name}. Its branch is here too.`,
    },
  );
}
