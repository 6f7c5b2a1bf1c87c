// Making a mirror's sandboxes, and ending them all.
import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { rescueUnmerged } from '../../git/work.ts';
import { linkedWorktrees } from '../../git/worktrees.ts';
import { allRuns, runPath } from '../../orchestrator/record/store.ts';
import { type CreateOptions, createSandbox } from '../../sandbox/create.ts';
import { destroy, planDestroy, workToRescue } from '../../sandbox/destroy.ts';
import { down } from '../../sandbox/down.ts';
import { hasFolder, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { deleteSnapshot, listSnapshots } from '../../sandbox/snapshots/index.ts';
import { up } from '../../sandbox/up.ts';
import { explain, KtrdrError } from '../../system/errors.ts';
import { homePath, makeFolder } from '../../system/files.ts';
import { removeTree } from '../../system/remove.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { pack } from '../../system/tar.ts';
import { checkoutOf, folderOf, type MirrorName } from './location.ts';
import type { Peer } from './serve.ts';

/** Returns the new sandbox's id. */
export async function create(
  { mirror, options }: { mirror: MirrorName; options: CreateOptions & { up?: boolean } },
  { signal, onEvent }: Peer,
): Promise<string> {
  const sandbox = await createSandbox({ ...options, cwd: checkoutOf(mirror).path, signal, onEvent });
  try {
    if (options.up) await up(sandbox, { hooks: options.hooks, signal, onEvent });
    return sandbox.id;
  } catch (error) {
    const { code, message, hint } = explain(error);
    const next = `Sandbox ${sandbox.name} was created, so the command to repeat is 'ktrdr up ${sandbox.name}'.`;
    throw new KtrdrError(code, message, { hint: `${hint}\n${next}` });
  }
}

export async function downAll(mirror: MirrorName, peer: Peer): Promise<void> {
  for (const sandbox of sandboxesOf(mirror))
    if (hasFolder(sandbox) && !sandbox.pending) await down(sandbox, peer);
}

/** Describes the work that no branch has, and that would go with the mirror's folder. */
export async function uncommittedWork(mirror: MirrorName, peer: Peer): Promise<string[]> {
  const sandboxes = sandboxesOf(mirror);
  const found = linkedWorktrees(checkoutOf(mirror).commonDir)
    .filter(({ path }) => existsSync(path) && !sandboxes.some((sandbox) => sandbox.path === path))
    .map(({ path }) => `The folder ${path} there belongs to no sandbox. Take what you need, and delete it`);
  for (const sandbox of sandboxes) {
    const { changed, detached } = await workToRescue(await planDestroy(sandbox, peer));
    if (changed.length > 0 || detached) found.push(`Sandbox ${sandbox.name} has uncommitted work`);
  }
  return found;
}

/** Afterwards all commits are on branches or rescue refs, which are what comes home. */
export async function destroyAll(
  { mirror, hooks }: { mirror: MirrorName; hooks?: boolean },
  peer: Peer,
): Promise<void> {
  for (const sandbox of sandboxesOf(mirror)) await destroy(sandbox, { ...peer, hooks });
  const { gitDir } = checkoutOf(mirror);
  if (existsSync(join(gitDir, 'HEAD'))) await rescueUnmerged(gitDir);
}

/** Sends an archive of the ignored files that `destroy` has kept on this machine. */
export function sendRescuedFiles(_: null, peer: Peer): Promise<void> {
  return withScratchFolder(async (scratch) => {
    makeFolder(homePath('rescue'));
    await pack(homePath('rescue'), join(scratch, 'archive'), peer);
    await peer.send('stdout', createReadStream(join(scratch, 'archive')));
  });
}

/** Deletes the mirror's snapshots, its runs' records and its folder. */
export async function deleteMirror(mirror: MirrorName, peer: Peer): Promise<void> {
  const checkout = checkoutOf(mirror);
  for (const { name } of await listSnapshots(checkout, peer))
    await deleteSnapshot(checkout, { ...peer, name });
  for (const run of allRuns())
    if (run.sandbox.commonDir === checkout.commonDir) await removeTree(runPath(run.id));
  await removeTree(folderOf(mirror));
}

function sandboxesOf(mirror: MirrorName): Sandbox[] {
  return allRecords().filter(({ commonDir }) => commonDir === checkoutOf(mirror).commonDir);
}
