// Runs a command line of the CLI on the worker that has its sandbox or run.
import type { ChildProcess } from 'node:child_process';
import type { SandboxStatus } from '../sandbox/status.ts';
import { KtrdrError } from '../system/errors.ts';
import { uniqueSuffix } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { exitStatus, start } from '../system/process.ts';
import { nameOf } from './on-host/location.ts';
import type { TerminalWanted } from './on-host/terminal.ts';
import { type Mirror, workerOf } from './record/mirror.ts';
import { type CallOptions, call, type Streams } from './session/call.ts';
import { terminalScript } from './session/release.ts';
import { connectionLost, transport } from './session/transport.ts';

export interface RemoteCommandOptions extends Operation, Streams {
  /** Gives it this process's terminal, in place of the streams. */
  terminal?: boolean;
  /** False sends nothing before it and fetches nothing after it, which is quicker for a command that leaves the branch alone. */
  sync?: boolean;
  /** Sends the main checkout's ignored files first. */
  ignoredFiles?: boolean;
  /** Passes this process's credentials for the models. */
  credentials?: boolean;
  /** Lets it continue if the connection is lost. Not with `terminal`. */
  durable?: boolean;
}

/** Returns the command's exit status. A lost connection throws. */
export async function runRemoteCommand(
  { mirror, sandbox }: { mirror: Mirror; sandbox?: SandboxStatus },
  args: readonly string[],
  options: RemoteCommandOptions = {},
): Promise<number> {
  const { terminal, sync = true, ignoredFiles, credentials, ...rest } = options;
  const env = credentials ? (await import('./mirrors.ts')).modelVariables() : {};
  const run = () =>
    terminal
      ? onTerminal(mirror, args, { signal: rest.signal, onEvent: rest.onEvent, env })
      : call(workerOf(mirror), 'command', { mirror: nameOf(mirror), args }, { ...rest, env });
  if (!sync) return run();
  const { bringingHome, updateProject } = await import('./mirrors.ts');
  await updateProject(mirror, {}, options);
  if (ignoredFiles) {
    if (mirror.trusted && sandbox) await assertTrusted(mirror, sandbox, options);
    await updateProject(mirror, { ignoredFiles }, options);
  }
  return bringingHome(mirror, options, run);
}

/** It asks the host, as an agent or the commits that were just sent may have changed that since it was last seen. */
async function assertTrusted(
  mirror: Mirror,
  { id, name }: SandboxStatus,
  { signal }: Operation,
): Promise<void> {
  if ((await call(workerOf(mirror), 'status', id, { signal })).trusted) return;
  throw new KtrdrError('not-for-hosts', `Sandbox ${name} is untrusted, so no more secrets are sent for it`, {
    hint: `Review its changes, and then: ktrdr sandbox trust --sandbox ${name}`,
  });
}

async function onTerminal(mirror: Mirror, args: readonly string[], options: CallOptions): Promise<number> {
  const [worker, terminalId] = [workerOf(mirror), uniqueSuffix()];
  const failed = new AbortController();
  let lender: { child: ChildProcess; ended: Promise<unknown> } | undefined;
  const lend = () => {
    const child = start(transport(worker, terminalScript(terminalId), 'terminal'), 'inherit');
    // If it ends before it has reached the session, that would wait for ever.
    lender = {
      child,
      ended: exitStatus(child).then(
        (status) => status === 0 || failed.abort(),
        () => failed.abort(),
      ),
    };
  };
  try {
    const status = await call<'command', TerminalWanted>(
      worker,
      'command',
      { mirror: nameOf(mirror), args, terminalId },
      {
        ...options,
        signal: AbortSignal.any([failed.signal, options.signal ?? failed.signal]),
        onEvent: (event) =>
          event.type === 'terminal-wanted' ? (lender ?? lend()) : options.onEvent?.(event),
      },
    );
    // It has the last of the output, and puts the terminal back as it was.
    await lender?.ended;
    return status;
  } catch (error) {
    const isTerminalLost = failed.signal.aborted && !options.signal?.aborted;
    lender?.child.kill();
    await lender?.ended;
    throw isTerminalLost ? connectionLost(worker) : error;
  }
}
