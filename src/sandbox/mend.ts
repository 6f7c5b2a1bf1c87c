import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { claimedGitDir } from '../git/repository.ts';
import { relinkWorktree, worktreePath } from '../git/worktrees.ts';
import { KtrdrError } from '../system/errors.ts';
import { realPath } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { hasFolder } from './catalog.ts';
import { writeEnvFile } from './env-file.ts';
import { assertUsable, withSandboxLock } from './lock.ts';
import { claimedId, isStillThere } from './ownership.ts';
import { clashes } from './ports/promised.ts';
import { readRecord, saveRecord } from './records.ts';
import { sandboxFromFolder } from './recover.ts';
import { entryOf, othersIn, updateRegistry } from './registry.ts';
import { ENV_FILE, type Sandbox } from './sandbox.ts';

/** Makes a sandbox that we have a record of usable again, or says why it can't be. */
export async function mend(found: Sandbox, operation: Operation): Promise<Sandbox> {
  if (!hasFolder(found)) await followMove(found, operation);
  return withSandboxLock(found.id, operation, async () => {
    const sandbox = assertUsable(readRecord(found.id), found);
    if (!isStillThere(sandbox) && !existsSync(join(sandbox.path, '.git'))) throw folderGone(sandbox);
    if (!existsSync(join(sandbox.path, ENV_FILE))) {
      writeEnvFile(sandbox);
      notice(operation, `${ENV_FILE} was missing, and was written again with the same ports`);
    }
    return enrol(sandbox, operation);
  });
}

/** `git worktree move` leaves the new path in git's own entry. */
export async function followMove(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  const path = worktreePath(sandbox.gitDir);
  const moved = path !== undefined && !sandbox.pending && claimedId(path) === sandbox.id;
  return moved ? relocate(sandbox, realPath(path), operation) : sandbox;
}

/** Decides what a folder with a `.env.sandbox` is, when no record has its path: moved, forgotten, or a copy. */
export async function claimFolder(folder: string, operation: Operation): Promise<Sandbox> {
  const id = claimedId(folder);
  const hint = "To make this folder a sandbox of its own, run 'ktrdr sandbox init'.";
  if (!id)
    throw new KtrdrError('not-in-sandbox', `${join(folder, ENV_FILE)} has no valid INSTANCE_ID`, { hint });

  const known = readRecord(id);
  if (!known) {
    const sandbox = saveRecord(await sandboxFromFolder(folder, id));
    notice(operation, `Sandbox ${sandbox.name} was not on record, and was added from its ${ENV_FILE}`);
    return enrol(sandbox, operation);
  }
  const original = hasFolder(known) ? known : await followMove(known, operation);
  if (original.path === folder) return original;
  const isClone = known.gitDir === known.commonDir;
  if (!hasFolder(original) && !known.pending && (isClone || claimedGitDir(folder) === known.gitDir)) {
    return relocate(known, folder, operation);
  }
  throw new KtrdrError(
    'copied-sandbox',
    `${folder} is a copy of sandbox ${known.name}, which is in ${original.path}`,
    {
      hint: isClone ? hint : "Work in the original, or make another with 'ktrdr sandbox create <name>'.",
    },
  );
}

async function relocate(sandbox: Sandbox, path: string, operation: Operation): Promise<Sandbox> {
  const composeFiles = sandbox.composeFiles.map((file) => join(path, relative(sandbox.path, file)));
  const isClone = sandbox.gitDir === sandbox.commonDir;
  const repository = isClone && { gitDir: join(path, '.git'), commonDir: join(path, '.git'), mainPath: path };
  const moved = saveRecord({ ...sandbox, path, composeFiles, ...repository });
  if (!isClone && existsSync(moved.gitDir)) relinkWorktree(moved);
  notice(
    operation,
    `Sandbox ${moved.name} has moved to ${path}`,
    "Run 'ktrdr sandbox up' to point its mounts there.",
  );
  return enrol(moved, operation);
}

/** Puts a sandbox back in the registry. If its slot or ports were given away meanwhile, it gets new ones. */
async function enrol(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  const enrolled = await updateRegistry(operation, (instances) => {
    const others = othersIn(instances, sandbox);
    const fits =
      sandbox.id in instances || (sandbox.slot > 0 && !others.some((other) => clashes(sandbox, other)));
    if (fits) instances[sandbox.id] = entryOf(sandbox);
    return fits;
  });
  if (enrolled) return sandbox;
  const { prepareStack } = await import('./stack.ts');
  const moved = (await prepareStack(sandbox, { ...operation, newSlot: 'any' })).sandbox;
  notice(
    operation,
    `Slot ${sandbox.slot} was given to another sandbox, so ${sandbox.name} now has slot ${moved.slot}`,
  );
  return moved;
}

function folderGone({ name, path }: Sandbox): KtrdrError {
  return new KtrdrError('sandbox-gone', `${path} no longer holds sandbox ${name}`, {
    hint: `If you moved it, run any sandbox command in its new place. If not, run 'ktrdr sandbox destroy ${name}'.`,
  });
}
