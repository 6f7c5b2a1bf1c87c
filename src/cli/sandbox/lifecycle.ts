import { type CreateOptions, createSandbox, failedFirstStart } from '../../sandbox/create.ts';
import { down } from '../../sandbox/down.ts';
import { type InitOptions, initSandbox, reinitSandbox } from '../../sandbox/init.ts';
import { initShared } from '../../sandbox/init-shared.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { restart } from '../../sandbox/restart.ts';
import { describeSandbox, sandboxStatus } from '../../sandbox/status.ts';
import { type UpOptions, up } from '../../sandbox/up.ts';
import { KtrdrError } from '../../system/errors.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { copyOperation, currentSandbox } from './current.ts';
import { hookPolicy } from './hooks.ts';
import { addressLines, cdCommand, locationLines } from './location.ts';

type CreateFlags = Omit<CreateOptions, 'name'> & { up?: boolean };
type DownFlags = { volumes?: boolean; all?: true; others?: true };
type UpFlags = Pick<UpOptions, 'wait' | 'build' | 'hooks' | 'trustStackChanges'> & { timeout?: number };

export async function createCommand(terminal: Terminal, name: string, flags: CreateFlags): Promise<void> {
  const { up: start, ...options } = flags;
  const sandbox = await createSandbox({
    name,
    ...options,
    ...hookPolicy(terminal, flags),
    ...copyOperation(terminal),
  });
  const created = [`${paint('green', 'Created instance:')} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!start) {
    return terminal.result(await describeSandbox(sandbox, []), () => [
      ...created,
      `Run '${cdCommand(sandbox.path)} && ktrdr sandbox up' to start`,
    ]);
  }
  terminal.print(created.join('\n'));
  const goThere = () => [`Go there with: ${cdCommand(sandbox.path)}`];
  await startAndReport(terminal, sandbox, hookPolicy(terminal, flags), goThere).catch((error: unknown) => {
    throw failedFirstStart(sandbox, error);
  });
}

const OUTCOME_TEXT = {
  adopted: ['Initialized', 'to start'],
  moved: ['Moved', 'to use the new ports'],
  refreshed: ['Refreshed', 'to apply any change'],
};

export async function initCommand(terminal: Terminal, flags: InitOptions & { up?: boolean }): Promise<void> {
  const { name, slot, dataFrom } = flags;
  const options = { name, slot, dataFrom, ...copyOperation(terminal) };
  const { sandbox, outcome } = await (terminal.sandboxName === undefined
    ? initSandbox(options)
    : reinitSandbox(await currentSandbox(terminal), options));
  const [done, purpose] = OUTCOME_TEXT[outcome];
  const lines = [`${paint('green', `${done} instance:`)} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!flags.up) {
    const status = terminal.json && (await sandboxStatus(sandbox, options));
    return terminal.result(status, () => [...lines, `Run 'ktrdr sandbox up' ${purpose}`]);
  }
  terminal.print(lines.join('\n'));
  await startAndReport(terminal, sandbox, hookPolicy(terminal, {}), () => []);
}

export async function upCommand(terminal: Terminal, flags: UpFlags): Promise<void> {
  const { wait, build, trustStackChanges, timeout } = flags;
  const options = { wait, build, trustStackChanges, timeoutSeconds: timeout, ...hookPolicy(terminal, flags) };
  await startAndReport(terminal, await currentSandbox(terminal), options, addressLines);
}

async function startAndReport(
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

export async function restartCommand(
  terminal: Terminal,
  services: string[],
  { timeout }: { timeout?: number },
): Promise<void> {
  const options = { services, timeoutSeconds: timeout, ...terminal.operation };
  const sandbox = await restart(await currentSandbox(terminal), options);
  terminal.result(terminal.json && (await sandboxStatus(sandbox, options)), () => [
    paint('green', 'Restarted'),
  ]);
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

export async function initSharedCommand(terminal: Terminal, { from }: { from?: string }): Promise<void> {
  const folders = initShared({ from, onEvent: (event) => terminal.show(event) });
  terminal.result(folders, () => [
    'Shared folders:',
    ...folders.map(({ path, source }) => `  ✓ ${path}${source ? ` (copied from ${source})` : ''}`),
  ]);
}
