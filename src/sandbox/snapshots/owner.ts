import { discoverRepository } from '../../git/repository.ts';
import { workingFolder } from '../../system/cwd.ts';
import { type FindOptions, findRecord, sandboxHolding } from '../find.ts';
import { hasFolder, loadCatalog } from '../state/catalog.ts';
import type { SnapshotOwner } from './snapshot.ts';

/** The project of the named sandbox, or else of `cwd`. Snapshots outlive sandboxes, so any checkout will do. */
export async function findSnapshotOwner(options: FindOptions = {}): Promise<SnapshotOwner> {
  if (options.name !== undefined) return findRecord(options);
  const cwd = workingFolder(options.cwd);
  const { all } = await loadCatalog(options);
  return sandboxHolding(all.filter(hasFolder), cwd) ?? discoverRepository(cwd);
}
