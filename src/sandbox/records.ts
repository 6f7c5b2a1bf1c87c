import { rmSync } from 'node:fs';
import { listFolder } from '../system/files.ts';
import { homePath } from '../system/home.ts';
import { readState, writeState } from '../system/state-file.ts';
import { type Sandbox, statePath } from './sandbox.ts';

const FORMAT_VERSION = 1;

export function recordPath(id: string): string {
  return statePath(id, 'sandbox.json');
}

export function readRecord(id: string): Sandbox | undefined {
  return readState<Sandbox>(recordPath(id), FORMAT_VERSION);
}

export function recordedIds(): string[] {
  return listFolder(homePath('sandbox', 'state'));
}

/** Every record, also those of sandboxes whose folder is gone. */
export function allRecords(): Sandbox[] {
  return recordedIds().flatMap((id) => readRecord(id) ?? []);
}

export function saveRecord(sandbox: Sandbox): Sandbox {
  if (JSON.stringify(sandbox) !== JSON.stringify(readRecord(sandbox.id))) {
    writeState(recordPath(sandbox.id), FORMAT_VERSION, sandbox);
  }
  return sandbox;
}

export function removeRecord(id: string): void {
  rmSync(statePath(id), { recursive: true, force: true });
}

/** An id becomes a folder's name and a Compose project's, so one read from a file is checked first. */
export function isValidId(id: unknown): id is string {
  return typeof id === 'string' && /^[a-z0-9][a-z0-9_-]{0,199}$/.test(id);
}
