// The sandbox verbs that have a part on this machine.
import { once } from 'node:events';
import { createRemoteSandbox, type RemoteCreateOptions } from '../../remote/create.ts';
import { findRemoteSandbox, type RemoteSandbox } from '../../remote/find.ts';
import { forwardPort } from '../../remote/forward-port.ts';
import { uniqueSuffix } from '../../system/files.ts';
import type { ProgressEvent } from '../../system/operation.ts';
import { paint } from '../format.ts';
import { copyOperation } from '../sandbox/options.ts';
import { openInBrowser } from '../sandbox/services.ts';
import type { Terminal } from '../terminal.ts';

export async function createCommand(
  terminal: Terminal,
  name: string,
  flags: Omit<RemoteCreateOptions, 'name'>,
): Promise<void> {
  const { sandbox } = await createRemoteSandbox({ ...flags, name, ...copyOperation(terminal) });
  terminal.result(sandbox, () => [
    `${paint('green', 'Created instance:')} ${sandbox.name}, on host ${sandbox.host}`,
    `  Branch: ${sandbox.branch}`,
    '',
    flags.up
      ? `Open it with: ktrdr open --sandbox ${sandbox.name}`
      : `Start it with: ktrdr up ${sandbox.name}`,
  ]);
}

/** For `agent run --host`: the sandbox that `--sandbox` names there, or a new one from HEAD that gets no secrets. */
export async function sandboxForAgent(terminal: Terminal, host: string): Promise<RemoteSandbox> {
  const name = terminal.sandboxName ?? `agent-${uniqueSuffix().slice(0, 4)}`;
  const found = await findRemoteSandbox(name, {
    ...terminal.operation,
    ask: terminal.sandboxName !== undefined,
  });
  if (found?.mirror.host === host) return found;
  // The agent's answer is the result, so these steps are only progress.
  const onEvent = (event: ProgressEvent) =>
    terminal.show(event.type === 'step' ? { ...event, type: 'progress' } : event);
  const created = await createRemoteSandbox({
    host,
    name,
    up: true,
    secrets: false,
    signal: terminal.operation.signal,
    onEvent,
  });
  terminal.log(`Created sandbox ${created.sandbox.name} on ${host}, with branch ${created.sandbox.branch}`);
  return created;
}

export async function openCommand(terminal: Terminal, remote: RemoteSandbox, chosen?: string): Promise<void> {
  const { operation } = terminal;
  const stopped = once(operation.signal, 'abort');
  const forwarding = await forwardPort(remote, chosen, operation);
  const { service, url } = forwarding;
  terminal.result({ service, url }, () => [url]);
  terminal.log(`Forwarding to ${service} on ${remote.mirror.host}. Ctrl-C ends that, and leaves it running.`);
  if (!terminal.json) openInBrowser(url, terminal);
  await stopped;
  forwarding.close();
}
