import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { claimedGitDir, type Repository } from '../../git/repository.ts';
import { relinkWorktree, worktreePath } from '../../git/worktrees.ts';
import { KtrdrError } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { writeEnvFile } from '../files/env-file.ts';
import { isLockedByCaller, withSandbox, withSandboxLock } from '../record/lock.ts';
import { updateRegistry } from '../record/registry.ts';
import { ENV_FILE, hasFolder, type Sandbox } from '../record/sandbox.ts';
import { readRecord, saveRecord } from '../record/store.ts';
import { claimedId, isStillThere, renamedFolder } from '../worktree/ownership.ts';
import { sandboxFromFolder, tryDiscoverRepository } from './record.ts';
import { registerIfFree } from './registry.ts';

/** Repairs a recorded sandbox's path, `.env.sandbox` and registry entry, or throws if its folder is gone. */
export async function repairSandbox(found: Sandbox, operation: Operation): Promise<Sandbox> {
  // A `create` hook may use the sandbox that it is finishing.
  if (isLockedByCaller(found.id)) return found;
  await followMove(found, operation);
  return withSandbox(found, operation, (sandbox) => {
    if (!isStillThere(sandbox)) throw folderGone(sandbox);
    if (!existsSync(join(sandbox.path, ENV_FILE))) {
      writeEnvFile(sandbox);
      notice(operation, {
        code: 'env-file-restored',
        subject: sandbox.name,
        message: `${ENV_FILE} was missing, and was written again with the same ports`,
      });
    }
    return register(sandbox, operation);
  });
}

/** Looks for a folder that is gone. `git worktree move` leaves the new path in git's own entry. */
export async function followMove(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  if (hasFolder(sandbox) || sandbox.pending) return sandbox;
  const known = worktreePath(sandbox.gitDir);
  const path = known !== undefined && claimedId(known) === sandbox.id ? known : renamedFolder(sandbox);
  return path ? relocate(sandbox, path, operation) : sandbox;
}

/** Decides what a folder with a `.env.sandbox` is, when no record has its path: moved, forgotten, or a copy. */
export async function claimFolder(folder: string, operation: Operation): Promise<Sandbox> {
  const id = claimedId(folder);
  const hint = "To make this folder a sandbox of its own, run 'ktrdr sandbox init'.";
  if (!id)
    throw new KtrdrError('not-in-sandbox', `${join(folder, ENV_FILE)} has no valid INSTANCE_ID`, { hint });

  const known = await followMove(readRecord(id) ?? (await recordFolder(folder, id, operation)), operation);
  if (known.path === folder) return known;
  // Its old path may now be a symlink to the new one.
  const hasLeft = !known.pending && (!hasFolder(known) || realPath(known.path) === folder);
  if (hasLeft && (claimedGitDir(folder) === known.gitDir || !existsSync(known.gitDir))) {
    return relocate(known, folder, operation);
  }
  const isClone = known.gitDir === known.commonDir;
  const message = `${folder} is a copy of sandbox ${known.name}, which is in ${known.path}`;
  throw new KtrdrError('copied-sandbox', message, {
    hint: isClone ? hint : "Work in the original, or make another with 'ktrdr sandbox create <name>'.",
  });
}

function recordFolder(folder: string, id: string, operation: Operation): Promise<Sandbox> {
  return withSandboxLock(id, operation, async () => {
    const meanwhile = readRecord(id);
    if (meanwhile) return meanwhile;
    const sandbox = await sandboxFromFolder(folder, id);
    const original = worktreePath(sandbox.gitDir) ?? folder;
    // Without a record, git's worktree entry tells a copy from its original.
    const recorded = saveRecord(
      claimedId(original) === id && original !== folder ? await sandboxFromFolder(original, id) : sandbox,
    );
    notice(operation, {
      code: 'record-restored',
      subject: recorded.name,
      message: `Sandbox ${recorded.name} was not on record, and was added from its ${ENV_FILE}`,
    });
    return register(recorded, operation);
  });
}

function relocate(given: Sandbox, path: string, operation: Operation): Promise<Sandbox> {
  return withSandbox(given, operation, async (sandbox) => {
    if (sandbox.path === path) return sandbox;
    const composeFiles = sandbox.composeFiles.map((file) => join(path, relative(sandbox.path, file)));
    const moved = { ...sandbox, ...(await repositoryAfterMove(sandbox, path)), path, composeFiles };
    if (moved.gitDir !== moved.commonDir) relinkWorktree(moved);
    saveRecord(moved);
    notice(operation, {
      code: 'sandbox-moved',
      subject: moved.name,
      message: `Sandbox ${moved.name} has moved to ${path}`,
      hint: "Run 'ktrdr sandbox up' to point its mounts there.",
    });
    return register(moved, operation);
  });
}

/** A moved clone contains its repository, and a worktree's repository may have moved too. */
async function repositoryAfterMove(sandbox: Sandbox, path: string): Promise<Repository> {
  if (sandbox.gitDir !== sandbox.commonDir && existsSync(sandbox.gitDir)) return sandbox;
  const found = await tryDiscoverRepository(path);
  if (found?.path === path) return found;
  const message = `${path} has lost the link to its repository, which was ${sandbox.commonDir}`;
  const hint = `If that has moved, run there: git worktree repair ${shellWord(path)}`;
  throw new KtrdrError('repository-lost', message, { hint });
}

/** Puts a sandbox back in the registry. If another has taken its slot or ports meanwhile, it gets new ones. */
async function register(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  if (await updateRegistry(operation, (instances) => registerIfFree(instances, sandbox))) return sandbox;
  const { assignSlot } = await import('../stack/stack.ts');
  const moved = await assignSlot(sandbox, 'any', operation);
  notice(operation, {
    code: 'slot-changed',
    subject: sandbox.name,
    message: `Slot ${sandbox.slot} was given to another sandbox, so ${sandbox.name} now has slot ${moved.slot}`,
  });
  return moved;
}

function folderGone({ name, path }: Sandbox): KtrdrError {
  return new KtrdrError('sandbox-gone', `${path} no longer holds sandbox ${name}`, {
    hint: `If you moved it, run any sandbox command in its new place. If not, run 'ktrdr sandbox destroy ${name}'.`,
  });
}
