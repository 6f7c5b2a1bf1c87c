// The only code that knows how a worker is reached: with ssh or kubectl, and the user's own config for them.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { makeFolder, workingFolder } from '../../system/files.ts';
import type { Command } from '../../system/process.ts';
import { type ClusterAddress, parseAddress, type SshAddress } from '../record/address.ts';
import { type Host, hostPath, type Worker, workerName } from '../record/host.ts';

/** `pipes` never asks anything, `prompts` may ask for a password or about a host key, and `terminal` gives the script one. */
export type Mode = 'pipes' | 'prompts' | 'terminal';

/** A Unix socket's path has at most 104 bytes, and ssh adds 17 while it makes one. */
const MAX_SOCKET_PATH = 86;

/**
 * Runs `script` with sh on the worker. ssh has the user's login shell read it first, which may be any shell, so it
 * must be our own text: one line, with no single quote or backslash. Users' text goes in frames.
 */
export function transport({ host, index }: Worker, script: string, mode: Mode): Command {
  const address = parseAddress(host.url);
  if (address.kind === 'ssh') {
    const args = [...sshOptions(host, address, mode), '--', address.destination, `sh -c '${script}'`];
    return { program: 'ssh', args };
  }
  const flags = mode === 'terminal' ? ['--stdin', '--tty'] : ['--stdin'];
  const pod = `${workloadName(host)}-${index}`;
  return kubectl(address, ['exec', '--quiet', '--container=worker', ...flags, pod, '--', 'sh', '-c', script]);
}

function sshOptions(host: Host, { port }: SshAddress, mode: Mode): string[] {
  const socket = controlSocket(host);
  const canShare = Buffer.byteLength(socket) <= MAX_SOCKET_PATH && !/["$\\]/.test(socket);
  if (canShare) makeFolder(dirname(socket));
  const options = [
    // One connection serves all commands, since a new one takes ten times as long.
    ...(canShare
      ? ['ControlMaster=auto', `ControlPath="${socket.replaceAll('%', '%%')}"`, 'ControlPersist=600']
      : []),
    ...(mode === 'pipes' ? ['BatchMode=yes'] : []),
    'ConnectTimeout=10',
    // These end a shared connection that died while this machine slept.
    'ServerAliveInterval=5',
    'ServerAliveCountMax=3',
    'ClearAllForwardings=yes',
    'RemoteCommand=none',
    'EscapeChar=none',
    'LogLevel=ERROR',
  ];
  const terminal = mode === 'terminal' ? '-tt' : '-T';
  return [terminal, ...(port ? ['-p', port] : []), ...options.flatMap((option) => ['-o', option])];
}

function controlSocket({ name }: Host): string {
  return hostPath(name, 'ssh');
}

/** Ends the shared connection, so that a later host of the same name can't inherit it. */
export function disconnect(host: Host): Command | undefined {
  const address = parseAddress(host.url);
  if (address.kind !== 'ssh' || !existsSync(controlSocket(host))) return undefined;
  return {
    program: 'ssh',
    args: [...sshOptions(host, address, 'pipes'), '-O', 'stop', '--', address.destination],
  };
}

export function kubectl({ context, namespace }: ClusterAddress, args: string[]): Command {
  // KUBECONFIG may be a relative path.
  const cwd = existsSync(workingFolder()) ? workingFolder() : undefined;
  return { program: 'kubectl', cwd, args: [`--context=${context}`, `--namespace=${namespace}`, ...args] };
}

/** The name of a host's StatefulSet. */
export function workloadName({ name }: Pick<Host, 'name'>): string {
  return `ktrdr-${name}`;
}

/** `detail` is what the transport printed. */
export function unreachable(worker: Worker, detail = ''): KtrdrError {
  const { name, url, stopped } = worker.host;
  const state = stopped ? 'is stopped' : "doesn't answer";
  const cause = detail.trim().split('\n').at(-1);
  const add = `ktrdr host add ${name} ${url}`;
  return new KtrdrError(
    'host-unreachable',
    `Host ${workerName(worker)} ${state}${cause ? `: ${cause}` : ''}`,
    {
      hint: stopped
        ? `Start it with: ${add}`
        : `Check that it is up, and that you can reach it. To log in anew, or to check its set-up: ${add}`,
    },
  );
}

export function connectionLost(worker: Worker, detail = '', durable = false): KtrdrError {
  const message = [`The connection to ${workerName(worker)} was lost before the result came`, detail.trim()];
  return new KtrdrError('connection-lost', message.join('\n').trim(), {
    hint: durable
      ? "The work continues there, if the host is still up. 'ktrdr ls' and 'ktrdr orchestrator status' show it, and bring its commits home."
      : 'The command may have done all, some or none of its work. Check that before you repeat it.',
  });
}
