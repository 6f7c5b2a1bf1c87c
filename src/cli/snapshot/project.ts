import { discoverRepository } from '../../git/repository.ts';
import { findRecord, sandboxHolding } from '../../sandbox/find.ts';
import type { SnapshotOwner } from '../../sandbox/snapshots/snapshot.ts';
import { hasFolder, loadCatalog } from '../../sandbox/state/catalog.ts';
import { workingFolder } from '../../system/cwd.ts';
import type { Terminal } from '../terminal.ts';

/** Snapshots outlive sandboxes, so any checkout of the project will do. */
export async function currentProject({ sandboxName: name, operation }: Terminal): Promise<SnapshotOwner> {
  if (name !== undefined) return findRecord({ name, ...operation });
  const { all } = await loadCatalog(operation);
  return sandboxHolding(all.filter(hasFolder), workingFolder()) ?? discoverRepository(workingFolder());
}
