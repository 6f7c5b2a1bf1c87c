import { notice, type Operation, step } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { isBusy } from './record/lock.ts';
import { updateRegistry } from './record/registry.ts';
import { engineOf, hasFolder, type Sandbox } from './record/sandbox.ts';
import { type ContainerListing, describeSandbox, type SandboxStatus, tryListContainers } from './status.ts';

/** Every project's sandboxes, with one request to each engine. Entries whose folder is gone are dropped first. */
export async function listSandboxes(operation: Operation = {}): Promise<SandboxStatus[]> {
  return describeSandboxes(await liveSandboxes(operation), operation);
}

export async function liveSandboxes(operation: Operation): Promise<Sandbox[]> {
  const { registered } = await loadCatalog(operation);
  return registered.every(hasFolder) ? registered : withoutStale(registered, operation);
}

export async function describeSandboxes(
  sandboxes: Sandbox[],
  operation: Operation,
): Promise<SandboxStatus[]> {
  const listings = new Map<string, Promise<ContainerListing>>();
  const describe = async (sandbox: Sandbox) => {
    const key = JSON.stringify(engineOf(sandbox));
    const listing = listings.get(key) ?? tryListContainers(engineOf(sandbox), undefined, operation);
    listings.set(key, listing);
    return describeSandbox(sandbox, await listing);
  };
  const statuses = await Promise.all(sandboxes.map(describe));
  for (const [message, hint] of new Map(statuses.map((status) => [status.problem, status.hint])))
    if (message) notice(operation, { code: 'docker-unreachable', subject: 'docker', message, hint });
  return statuses;
}

/** Their records stay, so that `prune` can find what they left. */
async function withoutStale(registered: Sandbox[], operation: Operation): Promise<Sandbox[]> {
  const { followMove } = await import('./repair/folder.ts');
  const followed: Sandbox[] = [];
  for (const sandbox of registered) followed.push(await followMove(sandbox, operation));

  const stale = await updateRegistry(operation, (instances) => {
    // `create` and `destroy` handle their own entries.
    const gone = followed.filter(
      (sandbox) => Object.hasOwn(instances, sandbox.id) && !hasFolder(sandbox) && !isBusy(sandbox.id),
    );
    for (const { id } of gone) delete instances[id];
    return gone;
  });
  if (stale.length > 0) {
    step(operation, `Cleaned ${stale.length} stale entries`);
    const names = stale.map(({ name }) => name).join(', ');
    notice(operation, {
      code: 'folder-missing',
      subject: names,
      message: `The folder is gone for: ${names}`,
      hint: "If you moved one, run a sandbox command in it. 'ktrdr sandbox prune' removes what they left.",
    });
  }
  return followed.filter(hasFolder);
}
