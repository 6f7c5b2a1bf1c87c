import type { Operation } from '../system/operation.ts';
import { parseRegistry, type Registry, readRegistryText } from './record/registry.ts';
import { hasFolder, type Sandbox } from './record/sandbox.ts';
import { readOrSetAside, recordedIds } from './record/store.ts';
import { finishInterruptedCopies } from './snapshots/unfinished.ts';

interface Catalog {
  /** The sandboxes in the registry. A folder may have gone since. */
  registered: Sandbox[];
  /** The registered sandboxes, and those with only a record: deleted by hand, half created or half destroyed. */
  all: Sandbox[];
}

export async function loadCatalog(operation: Operation): Promise<Catalog> {
  await finishInterruptedCopies(operation);
  const { instances } = await loadRegistry(operation);
  const all: Sandbox[] = [];
  for (const id of new Set([...Object.keys(instances), ...recordedIds()])) {
    const record = readOrSetAside(id, operation);
    const entry = Object.hasOwn(instances, id) ? instances[id] : undefined;
    const sandbox =
      record ?? (entry && (await (await import('./repair/record.ts')).recoverEntry(id, operation)));
    if (sandbox) all.push(sandbox);
  }
  all.sort((a, b) => (a.id < b.id ? -1 : 1));

  // The Python tool wipes a registry that it can't read, and a folder that `list` found missing may come back.
  const isLive = (sandbox: Sandbox) => sandbox.slot > 0 && !sandbox.pending && hasFolder(sandbox);
  const leftOut = all.filter((sandbox) => !Object.hasOwn(instances, sandbox.id) && isLive(sandbox));
  const entries =
    leftOut.length === 0
      ? instances
      : await (await import('./repair/registry.ts')).restoreEntries(leftOut, operation);
  return { all, registered: all.filter(({ id }) => Object.hasOwn(entries, id)) };
}

async function loadRegistry(operation: Operation): Promise<Registry> {
  const text = readRegistryText();
  const registry = parseRegistry(text ?? (recordedIds().length === 0 ? '{}' : ''));
  return registry ?? (await import('./repair/registry.ts')).rebuildRegistry(operation);
}
