// `instances.json` is shared with the Python tool, which wipes the file when an entry has a field that it
// doesn't know. So an entry has exactly these six fields, and whatever else the file holds is kept as found.
import { isAbsolute } from 'node:path';
import { homePath, writeIfChanged } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { damaged, isObject, newerFormat, parseObject, readStateText } from '../../system/state-file.ts';
import type { Sandbox } from './sandbox.ts';
import { isValidId, readRecord } from './store.ts';

export interface RegistryEntry {
  instance_id: string;
  slot: number;
  path: string;
  created_at: string;
  is_worktree: boolean;
  parent_repo: string | null;
}

export interface Registry {
  version: number;
  instances: Record<string, RegistryEntry>;
}

const NEWEST_KNOWN_VERSION = 2;

export function registryPath(): string {
  return homePath('sandbox', 'instances.json');
}

export function readRegistryText(): string | undefined {
  return readStateText(registryPath());
}

/** Returns undefined when the text is corrupt. */
export function parseRegistry(text: string): Registry | undefined {
  const file = parseObject(text);
  if (!file) return undefined;
  const { version = 1, instances = {} } = file;
  if (typeof version !== 'number') return undefined;
  if (version > NEWEST_KNOWN_VERSION) throw newerFormat(registryPath(), version, NEWEST_KNOWN_VERSION);
  if (!isObject(instances) || !Object.entries(instances).every(isEntry)) return undefined;
  return { ...file, version, instances: instances as Registry['instances'] };
}

function isEntry([id, entry]: [string, unknown]): boolean {
  return (
    isValidId(id) &&
    isObject(entry) &&
    Number.isInteger(entry.slot) &&
    typeof entry.path === 'string' &&
    isAbsolute(entry.path)
  );
}

export function writeRegistry(registry: Registry): void {
  writeIfChanged(registryPath(), `${JSON.stringify(registry, null, 2)}\n`);
}

export function withRegistryLock<T>(operation: Operation, work: () => T | Promise<T>): Promise<T> {
  return withLock('registry', operation, work);
}

/** Runs `change` on the entries under the registry's lock, which also guards allocating slots, ports and subnets. */
export function updateRegistry<T>(
  operation: Operation,
  change: (instances: Registry['instances']) => T | Promise<T>,
): Promise<T> {
  return withRegistryLock(operation, async () => {
    const registry = parseRegistry(readRegistryText() ?? '{}');
    if (!registry) throw damaged(registryPath(), 'Repeat the command, which rebuilds it.');
    const result = await change(registry.instances);
    writeRegistry(registry);
    return result;
  });
}

export function isRegistered({ id, slot }: Sandbox): boolean {
  return parseRegistry(readRegistryText() ?? '{}')?.instances[id]?.slot === slot;
}

/** Every registered sandbox except this one. */
export function othersIn(instances: Registry['instances'], sandbox: Pick<Sandbox, 'id'>): Sandbox[] {
  return Object.keys(instances).flatMap((id) => (id !== sandbox.id && readRecord(id)) || []);
}

export function entryOf(sandbox: Sandbox): RegistryEntry {
  const isWorktree = sandbox.gitDir !== sandbox.commonDir;
  return {
    instance_id: sandbox.id,
    slot: sandbox.slot,
    path: sandbox.path,
    created_at: sandbox.createdAt,
    is_worktree: isWorktree,
    parent_repo: isWorktree ? (sandbox.mainPath ?? sandbox.commonDir) : null,
  };
}

export async function unregister(id: string): Promise<void> {
  await updateRegistry({}, (instances) => delete instances[id]);
}
