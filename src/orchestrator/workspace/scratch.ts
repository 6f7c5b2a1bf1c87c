// A sandbox that a run makes for one step, with a clean checkout of a commit.
import { constants, existsSync, rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { switchBranch } from '../../git/checkout.ts';
import { resolveCommit } from '../../git/refs.ts';
import { ignoredFiles } from '../../git/repository.ts';
import { dropNewBranch } from '../../git/worktrees.ts';
import { createSandbox } from '../../sandbox/create.ts';
import { destroy } from '../../sandbox/destroy.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { allRecords, readRecord } from '../../sandbox/record/store.ts';
import { isUntrustedSource } from '../../sandbox/trust/state.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { isInside, listFolder, realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import type { Run } from '../record/run.ts';

const PACKAGE_FOLDERS = ['node_modules', '.venv', 'venv'];

/** It starts at the run's base, so that its `create` hooks, and the stack that it is trusted with, are the user's. */
export async function createScratch(run: Run, { signal }: Operation): Promise<Sandbox> {
  await removeScratch(run);
  const name = scratchName(run);
  const hostHooks = !(await isUntrustedSource(readRecord(run.sandbox.id) ?? run.sandbox, run.base));
  return createSandbox({
    name,
    cwd: run.sandbox.path,
    branch: branchOf(run),
    base: run.base,
    hostHooks,
    signal,
  });
}

/** Call it once the sandbox is untrusted. */
export async function checkOutInScratch(run: Run, scratch: Sandbox, commit: string): Promise<void> {
  await chownForCheckout(scratch, {});
  await switchBranch(scratch, branchOf(run), commit, { force: true });
}

/** For a project without `agent.setup`: copies the installed packages that the checks need. Returns their folders. */
export async function copyPackages(from: Sandbox, to: Sandbox): Promise<string[]> {
  const ignored = (await ignoredFiles(from)).flatMap((entry) =>
    entry.endsWith('/') ? entry.slice(0, -1) : [],
  );
  const copied: string[] = [];
  for (const folder of ignored.filter((path) => PACKAGE_FOLDERS.includes(basename(path)))) {
    const [source, target] = [join(from.path, folder), join(to.path, folder)];
    // The agent's commits may have made a folder above it a symlink.
    if (!existsSync(dirname(target)) || realPath(target) !== target || !isInside(from.path, realPath(source)))
      continue;
    if (listFolder(source).length === 0) continue;
    rmSync(target, { recursive: true, force: true });
    await cp(source, target, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
    copied.push(folder);
  }
  return copied;
}

/** Also removes one that a killed process left. */
export async function removeScratch(run: Run): Promise<void> {
  const { commonDir } = run.sandbox;
  const scratch = allRecords().find(
    (record) => record.commonDir === commonDir && record.name === scratchName(run),
  );
  if (scratch) await destroy(scratch, { hostHooks: false });
  const tip = await resolveCommit({ gitDir: commonDir }, `refs/heads/${branchOf(run)}`);
  if (tip) await dropNewBranch(commonDir, branchOf(run), tip);
}

function scratchName({ id }: Run): string {
  return `proof-${id.split('-').at(-1)}`;
}

function branchOf(run: Run): string {
  return `ktrdr-${scratchName(run)}`;
}
