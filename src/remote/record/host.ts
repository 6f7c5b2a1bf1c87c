// The hosts that the user has added. Every command asks `hasHosts`, so this file imports little.
import { KtrdrError } from '../../system/errors.ts';
import { homePath, listFolder } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { servedHost } from '../../system/worker.ts';

const VERSION = 1;

export interface Host {
  name: string;
  /** `ssh://[USER@]HOST[:PORT]` or `k8s://CONTEXT/NAMESPACE`. */
  url: string;
  workers: number;
  /** The image of a cluster's pods. */
  image?: string;
  /** Set while a cluster's pods are scaled to zero. */
  stopped?: boolean;
}

/** One machine of a host, with its own engine and its own ktrdr: an ssh host itself, or one pod. */
export interface Worker {
  host: Host;
  index: number;
}

/** A host doesn't pass work on to hosts of its own. */
export function hasHosts(): boolean {
  return servedHost() === null && listFolder(homePath('hosts')).length > 0;
}

export function allHosts(): Host[] {
  return hasHosts() ? listFolder(homePath('hosts')).flatMap((name) => readHost(name) ?? []) : [];
}

export function findHost(name: string): Host {
  const host = readHost(name);
  if (host) return host;
  throw new KtrdrError('host-not-found', `There is no host named ${JSON.stringify(name)}`, {
    hint: "'ktrdr host list' shows the ones there are, and 'ktrdr host add' adds one.",
  });
}

export function readHost(name: string): Host | undefined {
  return isHostName(name) ? readState<Host>(hostPath(name, 'host.json'), VERSION) : undefined;
}

export function saveHost(host: Host): Host {
  writeState(hostPath(host.name, 'host.json'), VERSION, host);
  return host;
}

export function hostPath(name: string, ...parts: string[]): string {
  return homePath('hosts', name, ...parts);
}

/** A name is also part of a folder's, a ref's, a sandbox's and a pod's. */
export function isHostName(name: string): boolean {
  return /^[a-z]([a-z0-9-]{0,28}[a-z0-9])?$/.test(name);
}

export function isCluster({ url }: Host): boolean {
  return url.startsWith('k8s:');
}

export function workersOf(host: Host): Worker[] {
  return Array.from({ length: host.workers }, (_, index) => ({ host, index }));
}

export function workerName({ host, index }: Worker): string {
  return isCluster(host) ? `${host.name}/${index}` : host.name;
}
