import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bestEffort, hasCode } from '../../system/errors.ts';
import { homePath, listFolder, uniqueSuffix, unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { damaged, readState, writeState } from '../../system/state-file.ts';
import { timestamp } from '../../system/text.ts';
import { type Sandbox, statePath } from './sandbox.ts';

const FORMAT_VERSION = 1;

export function recordPath(id: string): string {
  return statePath(id, 'sandbox.json');
}

export function readRecord(id: string): Sandbox | undefined {
  const record = readState<Sandbox>(recordPath(id), FORMAT_VERSION);
  if (record && !isComplete(record, id)) throw damaged(recordPath(id));
  return record;
}

/** A corrupt record is moved aside, so that it can be rebuilt. */
export function readOrSetAside(id: string, operation: Operation): Sandbox | undefined {
  try {
    return readRecord(id);
  } catch (error) {
    if (!hasCode(error, 'state-damaged')) throw error;
    const aside = homePath('sandbox', `${id}.json.corrupt-${timestamp()}`);
    // Another command may have done it just now.
    unlessMissing(() => renameSync(recordPath(id), aside));
    notice(operation, {
      code: 'record-damaged',
      subject: id,
      message: `The record of ${id} was corrupt. It is rebuilt from the sandbox's own files`,
      hint: `The old file is ${aside}`,
    });
    return undefined;
  }
}

export function recordedIds(): string[] {
  return listFolder(homePath('sandbox', 'state')).filter(isValidId);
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

/** Renames first, which is atomic, so a later sandbox with this id never inherits half of this one's state. */
export function removeRecord(id: string): void {
  const trash = homePath('sandbox', 'trash');
  mkdirSync(trash, { recursive: true });
  unlessMissing(() => renameSync(statePath(id), join(trash, uniqueSuffix())));
  for (const name of listFolder(trash))
    bestEffort(() => rmSync(join(trash, name), { recursive: true, force: true }));
}

/** An id is used as a folder name and a Compose project name, so validate any that was read from a file. */
export function isValidId(id: unknown): id is string {
  return typeof id === 'string' && /^[a-z0-9][a-z0-9_-]{0,199}$/.test(id);
}

function isComplete(record: Sandbox, id: string): boolean {
  const paths = [record.path, record.gitDir, record.commonDir];
  const lists = [record.ports, record.services, record.subnets, record.composeFiles];
  return record.id === id && paths.every((path) => typeof path === 'string') && lists.every(Array.isArray);
}
