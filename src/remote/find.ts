// Which machine a name means. This machine's own sandboxes and runs come first.
import { loadCatalog } from '../sandbox/catalog.ts';
import type { FindOptions } from '../sandbox/find.ts';
import type { SandboxStatus } from '../sandbox/status.ts';
import { repositoryHolding } from '../sandbox/worktree/checkouts.ts';
import { KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import { allMirrors, type Mirror } from './record/mirror.ts';

export interface RemoteSandbox {
  mirror: Mirror;
  /** As it was last seen. */
  sandbox: SandboxStatus;
}

/** Undefined if the name means a sandbox of this machine, or none. With `ask: false`, no host is contacted. */
export async function findRemoteSandbox(
  name: string,
  options: FindOptions & { ask?: boolean } = {},
): Promise<RemoteSandbox | undefined> {
  const mirrors = allMirrors();
  if (mirrors.length === 0) return undefined;
  const { all } = await loadCatalog(options);
  const here = (await repositoryHolding(workingFolder(options.cwd), all))?.commonDir;
  const isHere = ({ commonDir }: { commonDir: string }) => here === undefined || commonDir === here;
  const isMeant = (sandbox: { id: string; name: string }, owner: { commonDir: string }) =>
    sandbox.id === name || (sandbox.name === slugify(name) && isHere(owner));
  if (all.some((sandbox) => isMeant(sandbox, sandbox))) return undefined;

  const search = (among: Mirror[]) =>
    among.flatMap((mirror) =>
      mirror.sandboxes.flatMap((sandbox) => (isMeant(sandbox, mirror) ? { mirror, sandbox } : [])),
    );
  let found = search(mirrors);
  // The connection may have dropped while it was being made.
  if (found.length === 0 && options.ask !== false)
    found = search(await refreshed(mirrors.filter(isHere), options));
  const own = found.filter(({ mirror }) => mirror.commonDir === here);
  if (own.length === 1 || found.length <= 1) return own[0] ?? found[0];
  const hint = `Use its id, from its project's folder: ${found.map(({ sandbox }) => `${sandbox.id} on ${sandbox.host}`).join(', ')}`;
  throw new KtrdrError('sandbox-ambiguous', `Several sandboxes on hosts are named "${name}"`, { hint });
}

/** A name stands for one sandbox of a project, on whichever machine. */
export async function assertNotOnHost(name: string, options: FindOptions): Promise<void> {
  const found = await findRemoteSandbox(slugify(name), { ...options, ask: false });
  if (!found) return;
  const { name: taken, host } = found.sandbox;
  throw new KtrdrError('name-taken', `Sandbox ${taken} is on host ${host}`, {
    hint: `Choose another name, or use that one by its name: ktrdr status ${taken}`,
  });
}

export async function refreshed(mirrors: Mirror[], operation: Operation): Promise<Mirror[]> {
  return (await (await import('./list.ts')).refreshAll(mirrors, operation)).map(({ mirror }) => mirror);
}
