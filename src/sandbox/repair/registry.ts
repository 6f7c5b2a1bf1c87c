import { copyFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listFolder, workingFolder } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { plural, timestamp } from '../../system/text.ts';
import { clashes } from '../ports/reserved.ts';
import {
  entryOf,
  othersIn,
  parseRegistry,
  type Registry,
  readRegistryText,
  registryPath,
  updateRegistry,
  withRegistryLock,
  writeRegistry,
} from '../record/registry.ts';
import { hasFolder, type Sandbox } from '../record/sandbox.ts';
import { readOrSetAside, readRecord, recordedIds, saveRecord } from '../record/store.ts';
import { claimedId, isNamedAfter, isStillThere } from '../worktree/ownership.ts';
import { sandboxFromFolder } from './record.ts';

/** Rebuilds a lost or corrupt registry from the records and the sandboxes' own `.env.sandbox` files. */
export function rebuildRegistry(operation: Operation): Promise<Registry> {
  return withRegistryLock(operation, async () => {
    const text = readRegistryText();
    const rebuiltMeanwhile = text && parseRegistry(text);
    if (rebuiltMeanwhile) return rebuiltMeanwhile;

    const records = recordedIds().flatMap((id) => readOrSetAside(id, operation) ?? []);
    for (const folder of text === undefined ? [] : likelyFolders(records)) {
      const id = claimedId(folder);
      if (!id || records.some((known) => known.id === id)) continue;
      const sandbox = await sandboxFromFolder(folder, id);
      if (sandbox.slot > 0) records.push(saveRecord(sandbox));
    }
    // Leave out sandboxes whose folder was deleted: their slots may have been reused.
    const sandboxes = records.filter((sandbox) => sandbox.slot > 0 && hasFolder(sandbox));

    const aside = `${registryPath()}.corrupt-${timestamp()}`;
    if (text !== undefined) copyFileSync(registryPath(), aside);
    const registry = {
      version: 1,
      instances: Object.fromEntries(sandboxes.map((sandbox) => [sandbox.id, entryOf(sandbox)])),
    };
    writeRegistry(registry);
    const wasCorrupt = text !== undefined;
    if (wasCorrupt || sandboxes.length > 0)
      notice(operation, {
        code: 'registry-rebuilt',
        subject: registryPath(),
        message: `The registry was ${wasCorrupt ? 'corrupt' : 'missing'}, and was rebuilt with ${plural(sandboxes.length, 'instance')}`,
        hint: wasCorrupt ? `The old file is ${aside}` : undefined,
      });
    return registry;
  });
}

/** Restores the missing registry entries of these sandboxes. Returns all entries. */
export function restoreEntries(leftOut: Sandbox[], operation: Operation): Promise<Registry['instances']> {
  return updateRegistry(operation, (instances) => {
    for (const { id } of leftOut.filter((sandbox) => !Object.hasOwn(instances, sandbox.id))) {
      // `destroy` may have begun since the record was read.
      const sandbox = readRecord(id);
      if (sandbox && !sandbox.pending && isStillThere(sandbox) && registerIfFree(instances, sandbox)) {
        notice(operation, {
          code: 'entry-restored',
          subject: sandbox.name,
          message: `Sandbox ${sandbox.name} was missing from the registry, and was put back`,
        });
      }
    }
    return instances;
  });
}

/** Writes a sandbox's entry. Returns false if it has none and another sandbox has taken its slot or ports. */
export function registerIfFree(instances: Registry['instances'], sandbox: Sandbox): boolean {
  const isFree = () =>
    sandbox.slot > 0 && !othersIn(instances, sandbox).some((other) => clashes(sandbox, other));
  const fits = Object.hasOwn(instances, sandbox.id) || isFree();
  if (fits) instances[sandbox.id] = entryOf(sandbox);
  return fits;
}

/** Where sandboxes with no record may be: beside those that have one, and beside the current folder. */
function likelyFolders(records: Sandbox[]): string[] {
  const parents = new Set([...records.map(({ path }) => path), workingFolder()].map((path) => dirname(path)));
  const beside = [...parents].flatMap((parent) => listFolder(parent).map((name) => join(parent, name)));
  // A copy claims the same id as its original, but its folder has another name.
  return beside.filter(
    (folder) => basename(folder).includes('--') && isNamedAfter(folder, claimedId(folder)),
  );
}
