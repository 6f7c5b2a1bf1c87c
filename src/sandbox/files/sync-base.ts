// What the main checkout's files were like when a sandbox last got them: the base of the next `sync`.
import { readState, writeState } from '../../system/state-file.ts';
import { statePath } from '../record/sandbox.ts';
import type { EnvBase } from './merge-env.ts';

const FORMAT_VERSION = 1;

/** By relative path: an env file's variables, or any other file's digest. */
export type SyncBase = Map<string, EnvBase | string>;

/** Empty for a sandbox of an earlier release. It is kept apart from the record, which every command reads. */
export function readSyncBase(id: string): SyncBase {
  const stored = readState<{ files: Record<string, EnvBase | string> }>(fileOf(id), FORMAT_VERSION);
  return new Map(Object.entries(stored?.files ?? {}));
}

export function addToSyncBase(id: string, added: SyncBase): void {
  if (added.size > 0)
    writeState(fileOf(id), FORMAT_VERSION, { files: Object.fromEntries([...readSyncBase(id), ...added]) });
}

function fileOf(id: string): string {
  return statePath(id, 'sync-base.json');
}
