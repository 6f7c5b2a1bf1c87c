import { execCommand, succeedsIn } from '../docker/exec.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { type Command, type RunOptions, type RunResult, run } from '../system/process.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { runningContainer } from './stack/services.ts';

const SHELLS = ['bash', 'sh'];

/** Runs a program in a service and gives its output. A non-zero status is a result, not an error. */
export async function exec(
  sandbox: Sandbox,
  service: string,
  argv: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  return run(await commandIn(sandbox, service, argv, options), options);
}

export async function commandIn(
  sandbox: Sandbox,
  service: string,
  argv: readonly string[],
  options: Operation & { tty?: boolean },
): Promise<Command> {
  return execCommand(engineOf(sandbox), await runningContainer(sandbox, service, options), argv, options.tty);
}

/** The shell is probed for first, because a shell can itself exit with the status that means "no such program". */
export async function shellIn(
  sandbox: Sandbox,
  service: string | undefined,
  options: Operation & { tty?: boolean },
): Promise<Command> {
  const name = service ?? sandbox.mainService ?? '';
  const container = await runningContainer(sandbox, name, options);
  for (const shell of SHELLS) {
    const exists = await succeedsIn(engineOf(sandbox), container, [shell, '-c', ':'], {
      signal: options.signal,
    });
    if (exists) return execCommand(engineOf(sandbox), container, [shell], options.tty);
  }
  const hint = `Its image has neither bash nor sh. Run a program that it has: ktrdr sandbox exec ${name} -- PROGRAM`;
  throw new KtrdrError('no-shell', `No shell available in ${name}`, { hint });
}
