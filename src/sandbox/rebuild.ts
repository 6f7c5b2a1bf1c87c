import { copyFileSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { workingFolder } from '../system/cwd.ts';
import { hasCode } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { homePath } from '../system/home.ts';
import { notice, type Operation } from '../system/operation.ts';
import { plural, timestamp } from '../system/text.ts';
import { claimedId, isNamedAfter } from './ownership.ts';
import { readRecord, recordedIds, recordPath, saveRecord } from './records.ts';
import { sandboxFromFolder } from './recover.ts';
import {
  entryOf,
  parseRegistry,
  type Registry,
  readRegistryText,
  registryPath,
  withRegistryLock,
  writeRegistry,
} from './registry.ts';
import type { Sandbox } from './sandbox.ts';

/** Writes a lost or corrupt registry anew, from the records and the sandboxes' own `.env.sandbox` files. */
export function rebuildRegistry(operation: Operation): Promise<Registry> {
  return withRegistryLock(operation, async () => {
    const text = readRegistryText();
    const mendedMeanwhile = text && parseRegistry(text);
    if (mendedMeanwhile) return mendedMeanwhile;

    const sandboxes = readableRecords(operation).filter(({ slot }) => slot > 0);
    for (const folder of text === undefined ? [] : likelyFolders(text)) {
      const id = claimedId(folder);
      if (!id || sandboxes.some((known) => known.id === id)) continue;
      const sandbox = await sandboxFromFolder(folder, id);
      if (sandbox.slot > 0) sandboxes.push(saveRecord(sandbox));
    }

    const aside = `${registryPath()}.corrupt-${timestamp()}`;
    if (text !== undefined) copyFileSync(registryPath(), aside);
    const registry = {
      version: 1,
      instances: Object.fromEntries(sandboxes.map((sandbox) => [sandbox.id, entryOf(sandbox)])),
    };
    writeRegistry(registry);
    const count = plural(sandboxes.length, 'instance');
    if (text !== undefined)
      notice(
        operation,
        `The registry was corrupt, and was rebuilt with ${count}`,
        `The old file is ${aside}`,
      );
    else if (sandboxes.length > 0)
      notice(operation, `The registry was missing, and was rebuilt with ${count}`);
    return registry;
  });
}

export function setRecordAside(id: string, operation: Operation): void {
  const aside = homePath('sandbox', `${id}.json.corrupt-${timestamp()}`);
  renameSync(recordPath(id), aside);
  notice(
    operation,
    `The record of ${id} was corrupt. It is rebuilt from the sandbox's own files`,
    `The old file is ${aside}`,
  );
}

function readableRecords(operation: Operation): Sandbox[] {
  return recordedIds().flatMap((id) => {
    try {
      return readRecord(id) ?? [];
    } catch (error) {
      if (!hasCode(error, 'state-damaged')) throw error;
      setRecordAside(id, operation);
      return [];
    }
  });
}

/** Sandboxes with no record: the paths that can still be read in the file, and the folders beside those and ours. */
function likelyFolders(corruptText: string): string[] {
  const named = [...corruptText.matchAll(/"(?:path|parent_repo)":\s*"(\/[^"\\]*)"/g)].flatMap(
    ([, path]) => path ?? [],
  );
  const parents = new Set([...named, workingFolder()].map((path) => dirname(path)));
  const beside = [...parents].flatMap((parent) => listFolder(parent).map((name) => join(parent, name)));
  // A copy claims the same id as its original, but its folder has another name.
  const originals = beside.filter(
    (folder) => basename(folder).includes('--') && isNamedAfter(folder, claimedId(folder)),
  );
  return [...named, ...originals];
}
