// The sandboxes that a run makes and removes again: the proof's, and the forks. Each has a clean checkout of a commit.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { agentRef } from '../../agent/git/private-git.ts';
import { copyInContainer } from '../../docker/copy-folders.ts';
import { switchBranch } from '../../git/checkout.ts';
import { deleteRef, listBranches, resolveCommit } from '../../git/refs.ts';
import { ignoredFiles } from '../../git/repository.ts';
import { dropNewBranch } from '../../git/worktrees.ts';
import { createSandbox } from '../../sandbox/create.ts';
import { destroy } from '../../sandbox/destroy.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { allRecords, readRecord } from '../../sandbox/record/store.ts';
import { helperImage } from '../../sandbox/record/trust.ts';
import { isUntrustedSource } from '../../sandbox/trust/state.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { isInside, listFolder, realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import type { Run } from '../record/run.ts';

const BRANCH_PREFIX = 'ktrdr-';
const PACKAGE_FOLDERS = ['node_modules', '.venv', 'venv'];

/** It starts at the run's base, so that its `create` hooks, and the stack that it is trusted with, are the user's. */
export async function createScratch(run: Run, name: string, { signal }: Operation): Promise<Sandbox> {
  await removeScratch(run, name);
  const hostHooks = !(await isUntrustedSource(readRecord(run.sandbox.id) ?? run.sandbox, run.base));
  return createSandbox({
    name,
    cwd: run.sandbox.path,
    branch: `${BRANCH_PREFIX}${name}`,
    base: run.base,
    // A run can do without forks, but it can't end without its proof.
    slot: name === proofName(run) ? 'overflow' : 'any',
    hostHooks,
    signal,
  });
}

/** Call it once the sandbox is untrusted. */
export async function checkOutInScratch(scratch: Sandbox, commit: string): Promise<void> {
  await chownForCheckout(scratch, {});
  await switchBranch(scratch, `${BRANCH_PREFIX}${scratch.name}`, commit, { force: true });
}

/** For a project without `agent.setup`: the folders of installed packages to copy, as the checks need them. */
export async function packageFolders(from: Sandbox, to: Sandbox): Promise<string[]> {
  const ignored = (await ignoredFiles(from)).flatMap((entry) =>
    entry.endsWith('/') ? entry.slice(0, -1) : [],
  );
  return ignored.filter((folder) => {
    const [source, target] = [join(from.path, folder), join(to.path, folder)];
    if (!PACKAGE_FOLDERS.includes(basename(folder)) || !existsSync(dirname(target))) return false;
    // The agent's commits may have made a folder above it a symlink.
    return (
      realPath(target) === target && isInside(from.path, realPath(source)) && listFolder(source).length > 0
    );
  });
}

/** An agent or a service may be changing the source meanwhile. */
export async function copyFolders(
  from: Sandbox,
  to: Sandbox,
  folders: string[],
  operation: Operation,
): Promise<void> {
  if (folders.length === 0) return;
  const image = helperImage(await trustedSettingsOf(to));
  await copyInContainer(
    engineOf(from),
    { from: from.path, to: to.path, folders, image, sandboxId: to.id },
    operation,
  );
}

/** Also removes one that a killed process left. Returns the ref of any uncommitted work that was in it. */
export async function removeScratch(run: Run, name: string): Promise<string | undefined> {
  const { commonDir } = run.sandbox;
  const scratch = findScratch(run, name);
  const destroyed = scratch && (await destroy(scratch, { hostHooks: false }));
  if (scratch) await deleteRef(commonDir, agentRef(scratch));
  const tip = await resolveCommit({ gitDir: commonDir }, `refs/heads/${BRANCH_PREFIX}${name}`);
  if (tip) await dropNewBranch(commonDir, `${BRANCH_PREFIX}${name}`, tip);
  return destroyed?.rescued?.ref;
}

export function findScratch({ sandbox }: Run, name: string): Sandbox | undefined {
  return siblingsOf(sandbox).find((record) => record.name === name);
}

export function isScratchOf({ commonDir, name }: Sandbox, run: Run): boolean {
  return (
    commonDir === run.sandbox.commonDir && (name === proofName(run) || name.startsWith(forkName(run, '')))
  );
}

/** The names of the run's forks that have a record or a branch. */
export async function existingForks(run: Run): Promise<string[]> {
  const { commonDir } = run.sandbox;
  const prefix = forkName(run, '');
  const branches = await listBranches(commonDir, `${BRANCH_PREFIX}${prefix}*`);
  const names = [
    ...siblingsOf(run.sandbox).map(({ name }) => name),
    ...branches.map((branch) => branch.slice(BRANCH_PREFIX.length)),
  ];
  return [...new Set(names.filter((name) => name.startsWith(prefix)))];
}

export async function freeSlots(sandbox: Sandbox): Promise<number> {
  const { slots } = await trustedSettingsOf(sandbox);
  return slots - siblingsOf(sandbox).filter(({ slot }) => slot > 0 && slot <= slots).length;
}

function siblingsOf({ commonDir }: Pick<Sandbox, 'commonDir'>): Sandbox[] {
  return allRecords().filter((record) => record.commonDir === commonDir);
}

export function proofName({ id }: Run): string {
  return `proof-${id.split('-').at(-1)}`;
}

export function forkName({ id }: Run, number: number | ''): string {
  return `fork-${id.split('-').at(-1)}-${number}`;
}
