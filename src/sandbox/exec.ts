import { type ExecStreams, execIn, execStreaming, succeedsIn, terminalExecCommand } from '../docker/exec.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import type { Command, RunOptions, RunResult } from '../system/process.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { runningContainer } from './stack/services.ts';

const SHELLS = ['bash', 'sh'];

/** Runs a program in a service and returns its output. A non-zero status is a result, not an error. */
export async function exec(
  sandbox: Sandbox,
  service: string,
  argv: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  return execIn(engineOf(sandbox), await runningContainer(sandbox, service, options), argv, options);
}

/** Runs a program in a service on the caller's streams, and returns its exit status. */
export async function execOnStreams(
  sandbox: Sandbox,
  service: string,
  argv: readonly string[],
  streams: ExecStreams,
): Promise<number> {
  return execStreaming(engineOf(sandbox), await runningContainer(sandbox, service, streams), argv, streams);
}

/** The command that runs a program in a service on a terminal. */
export async function terminalCommand(
  sandbox: Sandbox,
  service: string,
  argv: readonly string[],
  operation: Operation,
): Promise<Command> {
  return terminalExecCommand(engineOf(sandbox), await runningContainer(sandbox, service, operation), argv);
}

/** Tries each shell first, because a shell can itself exit with the status that means "no such program". */
export async function findShell(sandbox: Sandbox, service: string, { signal }: Operation): Promise<string> {
  const container = await runningContainer(sandbox, service, { signal });
  for (const shell of SHELLS)
    if (await succeedsIn(engineOf(sandbox), container, [shell, '-c', ':'], { signal })) return shell;
  const hint = `Its image has neither bash nor sh. Run a program that it has: ktrdr sandbox exec ${service} -- PROGRAM`;
  throw new KtrdrError('no-shell', `No shell available in ${service}`, { hint });
}
