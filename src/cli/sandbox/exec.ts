import { constants } from 'node:os';
import { execOnStreams, findShell, terminalCommand } from '../../sandbox/exec.ts';
import { hostEnvironment } from '../../sandbox/record/environment.ts';
import { isLockedByCaller } from '../../sandbox/record/lock.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { isUntrusted } from '../../sandbox/record/trust.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, workingFolder } from '../../system/files.ts';
import { attach, hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function execCommand(terminal: Terminal, service: string, argv: string[]): Promise<void> {
  await runInService(terminal, await currentSandbox(terminal), service, argv);
}

/** Runs a program on our own stdin, stdout and stderr, and makes its exit status ours. */
async function runInService(
  terminal: Terminal,
  sandbox: Sandbox,
  service: string,
  argv: string[],
): Promise<void> {
  if (hasTerminal()) return attach(await terminalCommand(sandbox, service, argv, terminal.operation));
  // End as `docker exec` does: at once and silently, with the status of the signal.
  const exitOn = (signal: NodeJS.Signals) => () => process.exit(128 + constants.signals[signal]);
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, exitOn(name));
  const { stdin, stdout, stderr } = process;
  for (const output of [stdout, stderr]) output.once('error', exitOn('SIGPIPE'));
  process.exitCode = await execOnStreams(sandbox, service, argv, { stdin, stdout, stderr }).finally(() =>
    stdin.destroy(),
  );
}

export async function shellCommand(terminal: Terminal, chosen: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const service = chosen ?? sandbox.mainService ?? '';
  await runInService(terminal, sandbox, service, [await findShell(sandbox, service, terminal.operation)]);
}

export async function runCommand(terminal: Terminal, argv: [string, ...string[]]): Promise<void> {
  const [program, ...args] = argv;
  const sandbox = await currentSandbox(terminal);
  // A hook that calls this has had its yes.
  if (isUntrusted(sandbox.id) && !isLockedByCaller(sandbox.id)) await confirmRun(terminal, sandbox, program);
  const cwd = isInside(sandbox.path, workingFolder()) ? workingFolder() : sandbox.path;
  await attach({ program, args, cwd, env: { ...hostEnvironment(sandbox), PWD: cwd } });
}

/** As with a host hook, only a person on a terminal can say yes. */
async function confirmRun(terminal: Terminal, { name }: Sandbox, program: string): Promise<void> {
  const message = `Sandbox ${name} is untrusted, and ${program} could run unreviewed files on this machine`;
  if (terminal.interactive && (await terminal.agrees(`${message}. Run it?`))) return;
  const ways = [
    `Review its files, and then: ktrdr sandbox trust --sandbox ${name}`,
    `Or run it in a container: ktrdr agent exec --sandbox ${name} -- COMMAND`,
  ];
  throw new KtrdrError('hook-untrusted', message, { hint: ways.join('\n') });
}

export async function composeCommand(terminal: Terminal, args: string[]): Promise<void> {
  // Loaded here, so that `exec` doesn't wait for the code that reads Compose files.
  const { composeIn } = await import('../../sandbox/compose.ts');
  await attach(await composeIn(await currentSandbox(terminal), args, terminal.operation));
}
