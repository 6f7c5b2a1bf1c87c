import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { sandboxStatus } from '../../sandbox/status.ts';
import { type UpOptions, up } from '../../sandbox/up.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { addressLines } from './render.ts';

export async function run(
  terminal: Terminal,
  { timeout, wait, build, trustStackChanges }: UpOptions & { timeout?: number },
): Promise<void> {
  const options = { wait, build, trustStackChanges, timeoutSeconds: timeout };
  await startAndReport(terminal, await currentSandbox(terminal), options, addressLines);
}

export async function startAndReport(
  terminal: Terminal,
  sandbox: Sandbox,
  options: UpOptions,
  closingLines: (started: Sandbox) => string[],
): Promise<void> {
  const started = await up(sandbox, { ...options, ...terminal.operation });
  terminal.result(terminal.json && (await sandboxStatus(started, terminal.operation)), () =>
    options.wait === false
      ? ["Instance starting... (use 'ktrdr sandbox status' to check)"]
      : [`${paint('green', 'Instance ready:')} ${started.name}`, ...closingLines(started)],
  );
}
