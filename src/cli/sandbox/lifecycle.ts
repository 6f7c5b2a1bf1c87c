import { down } from '../../sandbox/down.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { restart } from '../../sandbox/restart.ts';
import { describeSandbox } from '../../sandbox/status.ts';
import { type UpOptions, up } from '../../sandbox/up.ts';
import { KtrdrError } from '../../system/errors.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { addressLines } from './location.ts';
import { hookPolicy } from './options.ts';
import { reportSandbox } from './status.ts';

type DownFlags = { volumes?: boolean; all?: true; others?: true };
type UpFlags = Pick<UpOptions, 'wait' | 'build' | 'hooks' | 'trustStackChanges'> & { timeout?: number };

export async function upCommand(terminal: Terminal, flags: UpFlags): Promise<void> {
  const { wait, build, trustStackChanges, timeout } = flags;
  const options = { wait, build, trustStackChanges, timeoutSeconds: timeout, ...hookPolicy(terminal, flags) };
  await startAndReport(terminal, await currentSandbox(terminal), options, addressLines);
}

export async function startAndReport(
  terminal: Terminal,
  sandbox: Sandbox,
  options: UpOptions,
  closingLines: (started: Sandbox) => string[],
): Promise<void> {
  const started = await up(sandbox, { ...options, ...terminal.operation });
  const lines =
    options.wait === false
      ? ["Instance starting... (use 'ktrdr sandbox status' to check)"]
      : [`${paint('green', 'Instance ready:')} ${started.name}`, ...closingLines(started)];
  await reportSandbox(terminal, started, lines);
}

export async function restartCommand(
  terminal: Terminal,
  services: string[],
  { timeout }: { timeout?: number },
): Promise<void> {
  const options = { services, timeoutSeconds: timeout, ...terminal.operation };
  const sandbox = await restart(await currentSandbox(terminal), options);
  await reportSandbox(terminal, sandbox, [paint('green', 'Restarted')]);
}

export async function downCommand(terminal: Terminal, { volumes, all, others }: DownFlags): Promise<void> {
  if (!all && !others) {
    const sandbox = await down(await currentSandbox(terminal), { volumes, ...terminal.operation });
    return terminal.result(await describeSandbox(sandbox, []), () => [paint('green', 'Instance stopped')]);
  }
  if (all && terminal.sandboxName !== undefined)
    throw new KtrdrError('usage', '--all takes no name', {
      hint: 'To leave that one running, use --others.',
    });
  const { downAll } = await import('../../orchestrator/clean-up.ts');
  const stopped = await downAll({ except: others && (terminal.sandboxName ?? true), ...terminal.operation });
  terminal.result(await Promise.all(stopped.map((sandbox) => describeSandbox(sandbox, []))), () => [
    stopped.length > 0
      ? paint('green', `Stopped: ${stopped.map(({ name }) => name).join(', ')}`)
      : 'Nothing was stopped',
  ]);
}
