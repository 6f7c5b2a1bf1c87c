import { relative } from 'node:path';
import { PRESET_PORTS, presetPorts } from '../../project/preset.ts';
import { type CreateOptions, createSandbox, failedFirstStart } from '../../sandbox/create.ts';
import { down } from '../../sandbox/down.ts';
import { type InitOptions, initSandbox, reinitSandbox } from '../../sandbox/init.ts';
import { initShared } from '../../sandbox/init-shared.ts';
import { type Sandbox, urlOf } from '../../sandbox/record/sandbox.ts';
import { describeSandbox, sandboxStatus } from '../../sandbox/status.ts';
import { type UpOptions, up } from '../../sandbox/up.ts';
import { workingFolder } from '../../system/files.ts';
import { shellWord } from '../../system/text.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { copyOperation, currentSandbox } from './current.ts';
import { hookPolicy } from './hooks.ts';

type CreateFlags = Omit<CreateOptions, 'name'> & { up?: boolean };
type UpFlags = Pick<UpOptions, 'wait' | 'build' | 'hooks' | 'trustStackChanges'> & { timeout?: number };

export async function createCommand(terminal: Terminal, name: string, flags: CreateFlags): Promise<void> {
  const { up: start, ...options } = flags;
  const sandbox = await createSandbox({
    name,
    ...options,
    ...hookPolicy(terminal, flags),
    ...copyOperation(terminal),
  });
  const cdCommand = `cd ${shellWord(relative(workingFolder(), sandbox.path) || '.')}`;
  const created = [`${paint('green', 'Created instance:')} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!start) {
    return terminal.result(await describeSandbox(sandbox, []), () => [
      ...created,
      `Run '${cdCommand} && ktrdr sandbox up' to start`,
    ]);
  }
  terminal.print(created.join('\n'));
  const goThere = () => [`Go there with: ${cdCommand}`];
  await startAndReport(terminal, sandbox, hookPolicy(terminal, flags), goThere).catch((error: unknown) => {
    throw failedFirstStart(sandbox, error);
  });
}

const OUTCOME_TEXT = {
  adopted: ['Initialized', 'to start'],
  moved: ['Moved', 'to use the new ports'],
  refreshed: ['Refreshed', 'to apply any change'],
};

export async function initCommand(terminal: Terminal, { name, slot }: InitOptions): Promise<void> {
  const options = { name, slot, ...terminal.operation };
  const { sandbox, outcome } = await (terminal.sandboxName === undefined
    ? initSandbox(options)
    : reinitSandbox(await currentSandbox(terminal), options));
  const [done, purpose] = OUTCOME_TEXT[outcome];
  terminal.result(terminal.json && (await sandboxStatus(sandbox, options)), () => [
    `${paint('green', `${done} instance:`)} ${sandbox.name}`,
    ...locationLines(sandbox),
    '',
    `Run 'ktrdr sandbox up' ${purpose}`,
  ]);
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

export async function downCommand(terminal: Terminal, { volumes }: { volumes?: boolean }): Promise<void> {
  const sandbox = await down(await currentSandbox(terminal), { volumes, ...terminal.operation });
  terminal.result(await describeSandbox(sandbox, []), () => [paint('green', 'Instance stopped')]);
}

export async function initSharedCommand(terminal: Terminal, { from }: { from?: string }): Promise<void> {
  const folders = initShared({ from, onEvent: (event) => terminal.show(event) });
  terminal.result(folders, () => [
    'Shared folders:',
    ...folders.map(({ path, source }) => `  ✓ ${path}${source ? ` (copied from ${source})` : ''}`),
  ]);
}

/** The folder, slot and URLs of a new or moved sandbox. */
function locationLines(sandbox: Sandbox): string[] {
  return [`  Location: ${sandbox.path}`, `  Port slot: ${sandbox.slot}`, ...addressLines(sandbox)];
}

function addressLines({ preset, slot, ports, services }: Sandbox): string[] {
  const table = preset ? presetPorts(slot) : {};
  const labelled = PRESET_PORTS.filter(({ label, variable }) => label && variable in table);
  const others = ports.filter(
    ({ service, variable }) => !(variable in table) && services.some(({ name }) => name === service),
  );
  return [
    ...labelled.map(({ label, variable }) => `  ${label}: http://localhost:${table[variable]}`),
    ...others.map(
      (port) =>
        `  ${port.service}: ${port.protocol === 'tcp' ? urlOf(port) : `${port.published}/${port.protocol}`}`,
    ),
  ];
}
