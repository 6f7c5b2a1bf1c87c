import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { inspectContainers } from './containers.ts';
import { docker, dockerFailure, type Engine, tryDocker } from './engine.ts';
import { isAnonymous } from './volumes.ts';

export type ResourceKind = 'container' | 'network' | 'volume' | 'image';

const LIST: Record<ResourceKind, string[]> = {
  container: ['--all', '--format={{.Names}}'],
  network: ['--format={{.Name}}'],
  volume: ['--format={{.Name}}'],
  image: ['--format={{if eq .Repository "<none>"}}{{.ID}}{{else}}{{.Repository}}:{{.Tag}}{{end}}'],
};

const ALREADY_GONE = /no such|not found|already in progress/i;

/** The names of the things of one kind that have any of the labels. An untagged image goes by its id. */
export async function listResources(
  engine: Engine,
  kind: ResourceKind,
  labels: Readonly<Record<string, string>>,
  { signal }: Operation = {},
): Promise<string[]> {
  const list = ([label, value]: [string, string]) =>
    docker(engine, [kind, 'ls', `--filter=label=${label}=${value}`, ...LIST[kind]], { signal });
  return [...new Set((await Promise.all(Object.entries(labels).map(list))).flatMap(lines))];
}

/** Removes things by name, containers without a grace period. What is gone already counts as removed. */
export async function removeResources(
  engine: Engine,
  kind: ResourceKind,
  names: readonly string[],
  { signal }: Operation = {},
): Promise<void> {
  if (names.length === 0) return;
  const force = kind === 'container' ? ['--force'] : [];
  const result = await tryDocker(engine, [kind, 'rm', ...force, '--', ...names], { signal });
  const faults = lines(result.stderr).filter(
    (line) => !ALREADY_GONE.test(line) && !line.startsWith('exit status'),
  );
  if (result.status !== 0 && faults.length > 0) {
    throw dockerFailure(`docker ${kind} rm`, { ...result, stderr: faults.join('\n') });
  }
}

export async function anonymousVolumesOf(
  engine: Engine,
  containers: readonly string[],
  operation: Operation,
): Promise<string[]> {
  const mounts = (await inspectContainers(engine, containers, operation)).flatMap(({ Mounts }) => Mounts);
  return mounts.flatMap(({ Name = '' }) => (isAnonymous(Name) ? [Name] : []));
}
