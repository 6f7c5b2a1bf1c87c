// Whether a sandbox has the project's real ports: those in its Compose files, which the main checkout's stack uses.
// A process of ours forwards them, so the answer is yes exactly while that process lives.
import { rmSync } from 'node:fs';
import { readText } from '../../system/files.ts';
import { endTree, isAlive } from '../../system/process-tree.ts';
import { parseObject } from '../../system/state-file.ts';
import { type Sandbox, type SandboxPort, statePath } from '../record/sandbox.ts';

export type RealPort = SandboxPort & { original: number };

export interface Forwarder {
  pid: number;
  started?: string;
  /** All that it was asked for. */
  ports: RealPort[];
  /** The numbers that the user may not listen on. */
  denied: number[];
}

export function forwarderFile({ id }: Pick<Sandbox, 'id'>): string {
  return statePath(id, 'forwarder.json');
}

/** The file means nothing once its process has ended, so a damaged one counts as none. */
export function forwarderOf(sandbox: Pick<Sandbox, 'id'>): Forwarder | undefined {
  const forwarder = parseObject(readText(forwarderFile(sandbox)) ?? '') as Forwarder | undefined;
  return forwarder && isAlive(forwarder.pid, forwarder.started) ? forwarder : undefined;
}

/** The real ports that lead to the sandbox now. */
export function realPortsOf(sandbox: Pick<Sandbox, 'id'>): RealPort[] {
  const { ports = [], denied = [] } = forwarderOf(sandbox) ?? {};
  return ports.filter(({ original }) => !denied.includes(original));
}

export function realPortNumbers(sandbox: Pick<Sandbox, 'id'>): number[] {
  return [...new Set(realPortsOf(sandbox).map(({ original }) => original))];
}

/** Ends the forwarding, with its open connections. Returns whether there was any. */
export function releaseRealPorts(sandbox: Pick<Sandbox, 'id'>): boolean {
  const forwarder = forwarderOf(sandbox);
  if (forwarder) endTree(forwarder.pid, forwarder.started);
  rmSync(forwarderFile(sandbox), { force: true });
  return forwarder !== undefined;
}
