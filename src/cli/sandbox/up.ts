import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { sandboxStatus } from '../../sandbox/status.ts';
import { type UpOptions, up } from '../../sandbox/up.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { addresses } from './render.ts';

interface Options {
  wait: boolean;
  build?: boolean;
  trustStackChanges?: boolean;
  timeout?: number;
}

export async function run(
  terminal: Terminal,
  { wait, build, trustStackChanges, timeout }: Options,
): Promise<void> {
  await startAndReport(
    terminal,
    await currentSandbox(terminal),
    { wait, build, trustStackChanges, timeoutSeconds: timeout },
    addresses,
  );
}

export async function startAndReport(
  terminal: Terminal,
  sandbox: Sandbox,
  options: UpOptions,
  whatNext: (started: Sandbox) => string[],
): Promise<void> {
  const started = await up(sandbox, { ...options, ...terminal.operation });
  terminal.result(terminal.json && (await sandboxStatus(started, terminal.operation)), () =>
    options.wait === false
      ? ["Instance starting... (use 'ktrdr sandbox status' to check)"]
      : [`${paint('green', 'Instance ready:')} ${started.name}`, ...whatNext(started)],
  );
}
