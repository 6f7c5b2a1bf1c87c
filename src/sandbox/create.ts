import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deleteUnusedBranch } from '../git/refs.ts';
import { initSubmodules } from '../git/submodules.ts';
import {
  addWorktree,
  forgetWorktree,
  isHalfMade,
  linkedWorktrees,
  type Worktree,
  withRepository,
} from '../git/worktrees.ts';
import { workingFolder } from '../system/cwd.ts';
import { ExitCode, KtrdrError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { notice, type Operation, progress } from '../system/operation.ts';
import { type BranchOptions, chooseBranch } from './branch.ts';
import { hasFolder, loadCatalog } from './catalog.ts';
import { copyIgnoredFiles } from './copied-files.ts';
import { equip } from './equip.ts';
import { runHooks } from './hooks.ts';
import { idFor, type Project, projectAt, sandboxName } from './identity.ts';
import { assertUsable, withSandboxLock } from './lock.ts';
import { markAsCreated } from './ownership.ts';
import { openSlots } from './ports/allocate.ts';
import { readRecord, removeRecord, saveRecord } from './records.ts';
import { unregister } from './registry.ts';
import { rescueAndSay } from './rescue.ts';
import { blankSandbox, type Sandbox } from './sandbox.ts';
import { keepTrustedCopy } from './settings.ts';
import { checkSource, forkData } from './snapshots/fork.ts';
import type { DataSource } from './snapshots/sources.ts';
import { keepOutOfGit } from './stack.ts';

export interface CreateOptions extends BranchOptions {
  name: string;
  /** Any folder of the project. Default: the current one. */
  cwd?: string;
  /** Default: the first that is free. */
  slot?: number;
  /** Starts it with a copy of the data of `main`, a snapshot or a sandbox. */
  dataFrom?: string;
}

type Making = CreateOptions & { data?: DataSource };

/** Makes a worktree beside the main checkout, with its own slot. A failure leaves nothing, and a repeat finishes a killed one. */
export async function createSandbox(options: CreateOptions): Promise<Sandbox> {
  const name = sandboxName(options.name);
  const { all, registered } = await loadCatalog(options);
  const project = await projectAt(workingFolder(options.cwd), all);
  const id = idFor(project, name, all);
  const { commonDir, mainPath } = project.repository;

  return withSandboxLock(id, options, async () => {
    const earlier = readRecord(id);
    const path = earlier && hasFolder(earlier) ? earlier.path : join(dirname(mainPath ?? commonDir), id);
    if (earlier && earlier.commonDir !== commonDir) throw nameTaken(earlier);
    if (earlier?.pending?.verb === 'destroy') assertUsable(earlier, earlier);
    // A repeat that leaves out the source must not pass off an empty sandbox as the one first asked for.
    const dataFrom =
      options.dataFrom ?? (earlier?.pending?.verb === 'create' ? earlier.pending.dataFrom : undefined);
    const making = async (): Promise<Making> =>
      dataFrom === undefined
        ? options
        : { ...options, dataFrom, data: await checkSource({ project, name: dataFrom, forId: id }, options) };
    if (earlier?.pending) {
      const worktree = worktreeOf(earlier);
      // Someone may have worked in the checkout since, so it is finished and never undone.
      if (worktree && existsSync(path) && !isHalfMade(worktree))
        return finish(earlier, project, await making());
      await undo(earlier);
    }
    if (existsSync(path)) throw folderExists(path, earlier, options.name);

    const identity = { id, name, project: project.name, path, commonDir, mainPath };
    const blank = blankSandbox({
      ...identity,
      gitDir: join(commonDir, 'worktrees', id),
      origin: 'created',
      preset: false,
    });
    openSlots(
      blank,
      registered.filter((other) => other.id !== id),
      project.settings.slots,
      options.slot ?? 'any',
    );
    const checked = await making();
    return make(await takeOver(blank, readRecord(id), options), project, checked);
  });
}

async function make(blank: Sandbox, project: Project, options: Making): Promise<Sandbox> {
  const { name: branch, start } = await chooseBranch(project.repository, blank.id, options);
  const sandbox: Sandbox = {
    ...blank,
    pending: {
      verb: 'create',
      newBranch: start && { name: branch, commit: start.commit },
      dataFrom: options.dataFrom,
    },
  };
  try {
    saveRecord(sandbox);
    progress(options, `Creating worktree at ${sandbox.path}...`);
    await addWorktree(sandbox.commonDir, { path: sandbox.path, branch, from: start?.from }, options);
    return await finish(sandbox, project, options);
  } catch (error) {
    // If this fails too, the record stays, and the next `create` or `prune` takes it from there.
    await undo(readRecord(sandbox.id) ?? sandbox).catch(() => {});
    throw error;
  }
}

/** Every step can be repeated. */
async function finish(made: Sandbox, project: Project, options: Making): Promise<Sandbox> {
  const { commonDir, mainPath, gitDir, path } = project.repository;
  let sandbox = saveRecord({ ...made, ...worktreeOf(made) });
  markAsCreated(sandbox.gitDir);
  if (!mainPath) keepTrustedCopy(sandbox.id, project.settingsText);
  await withRepository(commonDir, options, () => keepOutOfGit(commonDir));
  await initSubmodules(sandbox, commonDir, options);

  const source = mainPath ? { gitDir: commonDir, path: mainPath } : path && { gitDir, path };
  if (source)
    sandbox = saveRecord({
      ...sandbox,
      copied: await copyIgnoredFiles(source, sandbox, project.settings.copy, options),
    });
  sandbox = await equip(sandbox, project, options.slot ?? (sandbox.slot || 'any'), options);
  await runHooks(sandbox, 'create', options);
  if (options.data) sandbox = await forkData(sandbox, options.data, options);
  options.signal?.throwIfAborted();
  return saveRecord({ ...sandbox, pending: undefined });
}

async function undo(sandbox: Sandbox): Promise<void> {
  const { id, path, commonDir, pending } = sandbox;
  if (worktreeOf(sandbox) || listFolder(path).length === 0)
    rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  await forgetWorktree(commonDir, path);
  const newBranch = pending?.verb === 'create' && pending.newBranch;
  if (newBranch)
    await withRepository(commonDir, {}, () =>
      deleteUnusedBranch({ gitDir: commonDir }, newBranch.name, newBranch.commit),
    );
  await unregister(id);
  // With an engine, it stands for data that a deleted sandbox left, which `prune` must still find.
  if (sandbox.engine) saveRecord({ ...sandbox, pending: undefined, slot: 0 });
  else removeRecord(id);
}

/** A folder of this name was deleted by hand. git still has an entry for it, and Docker may still have its data. */
async function takeOver(
  blank: Sandbox,
  deleted: Sandbox | undefined,
  operation: Operation,
): Promise<Sandbox> {
  const stale = worktreeOf(blank);
  if (stale) await rescueAndSay({ ...blank, ...stale }, operation);
  await forgetWorktree(blank.commonDir, blank.path);
  if (!deleted?.engine) return blank;
  notice(
    operation,
    `A deleted sandbox of this name may have left data, which this one takes over`,
    "To start empty, run 'ktrdr sandbox down -v' in it.",
  );
  const { engine, remoteHost, anonymousVolumes, subnets } = deleted;
  return { ...blank, engine, remoteHost, anonymousVolumes, subnets };
}

function worktreeOf({ commonDir, path }: Sandbox): Worktree | undefined {
  return linkedWorktrees(commonDir).find((worktree) => worktree.path === path);
}

function folderExists(path: string, sandbox: Sandbox | undefined, typed: string): KtrdrError {
  const shortened =
    sandbox && sandbox.name !== typed ? ` ${JSON.stringify(typed)} comes to the same name.` : '';
  const hint = sandbox
    ? `It is sandbox ${sandbox.name}.${shortened} Choose another name, or run 'ktrdr sandbox destroy ${sandbox.name}'.`
    : "Choose another name, or move that folder away. If it is a checkout, 'ktrdr sandbox init' in it adopts it.";
  return new KtrdrError('folder-exists', `Directory already exists: ${path}`, {
    hint,
    exitCode: ExitCode.occupied,
  });
}

function nameTaken({ id, path }: Sandbox): KtrdrError {
  return new KtrdrError('name-taken', `Another repository has just made ${id}, in ${path}`, {
    hint: 'Repeat the command.',
  });
}
