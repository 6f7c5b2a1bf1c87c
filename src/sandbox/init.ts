import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { resolveCommit } from '../git/refs.ts';
import { claimedGitDir, discoverRepository, type Repository } from '../git/repository.ts';
import { withRepository, worktreePath } from '../git/worktrees.ts';
import { readSettingsText, SETTINGS_FILE, settingsFrom } from '../project/settings.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { ancestors, workingFolder } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { removeSandboxFiles } from './files/env-file.ts';
import { findSandbox } from './find.ts';
import { withSandbox, withSandboxLock } from './record/lock.ts';
import { unregister } from './record/registry.ts';
import { blankSandbox, hasFolder, type Sandbox } from './record/sandbox.ts';
import { keepTrustedCopy } from './record/settings.ts';
import { allRecords, readRecord, removeRecord, saveRecord } from './record/store.ts';
import { isUntrusted, saveTrust } from './record/trust.ts';
import { assignSlot, provision } from './stack/stack.ts';
import { obeyMarker } from './trust/marker.ts';
import { isUntrustedSource } from './trust/state.ts';
import { keepOutOfGit } from './worktree/add.ts';
import { idFor, projectOf, sandboxName } from './worktree/identity.ts';
import { claimedId } from './worktree/ownership.ts';

export interface InitOptions extends Operation {
  cwd?: string;
  /** Default: the folder's name. */
  name?: string;
  slot?: number;
}

export interface Initialized {
  sandbox: Sandbox;
  outcome: 'adopted' | 'moved' | 'refreshed';
}

/** Makes the clone or worktree at `cwd` a sandbox. If it already is one, rereads its settings. */
export async function initSandbox(options: InitOptions = {}): Promise<Initialized> {
  const cwd = workingFolder(options.cwd);
  const root = ancestors(cwd).find((folder) => existsSync(join(folder, '.git')));
  if (root) await undoInterruptedInit(root, options);
  const existing = await findSandbox({ ...options, cwd, name: undefined }).catch((error: unknown) => {
    if (!hasCode(error, 'not-in-sandbox', 'copied-sandbox')) throw error;
  });
  if (existing && existing.path === root) return reinitSandbox(existing, options);
  return { sandbox: await adopt(await discoverRepository(cwd), options), outcome: 'adopted' };
}

/** Refreshes the trusted settings of a sandbox that keeps its own copy, and moves it to `slot`. */
export function reinitSandbox(given: Sandbox, options: InitOptions): Promise<Initialized> {
  return withSandbox(given, options, async (current) => {
    if (options.name !== undefined && sandboxName(options.name) !== current.name) {
      const hint =
        "To rename it, run 'ktrdr sandbox destroy --keep-worktree', then 'init' again. That drops its data.";
      throw new KtrdrError('already-a-sandbox', `This folder is already sandbox ${current.name}`, { hint });
    }
    // The repository may have moved, with `git worktree repair` having updated the worktree's link.
    const sandbox = existsSync(current.gitDir)
      ? current
      : ({ ...current, ...(await discoverRepository(current.path)) } as Sandbox);
    await trustOwnSettings(sandbox, options);
    const newSlot = options.slot === sandbox.slot ? undefined : options.slot;
    const outcome = newSlot === undefined ? 'refreshed' : 'moved';
    return { sandbox: await assignSlot(sandbox, newSlot, options), outcome };
  });
}

async function adopt(repository: Repository, options: InitOptions): Promise<Sandbox> {
  const path = checkoutOf(repository);
  const { all } = await loadCatalog(options);
  const project = await projectOf(repository);
  const name = sandboxName(options.name ?? basename(path).replace(/^.+?--/, ''));
  const id = idFor(project, name, all);

  return withSandboxLock(id, options, async () => {
    const identity = { ...repository, path, id, name, project: project.name };
    const blank: Sandbox = { ...blankSandbox({ ...identity, origin: 'adopted' }), pending: { verb: 'init' } };
    // The repository's lock keeps two names from being given to one folder at once.
    await withRepository(blank.commonDir, options, () => {
      assertUnclaimed(blank);
      keepOutOfGit(blank.commonDir);
      saveRecord(blank);
    });
    try {
      const head = await resolveCommit(blank, 'HEAD');
      obeyMarker(blank);
      await trustOwnSettings(blank, options);
      if (head && (await isUntrustedSource(blank, head))) saveTrust(id, { trusted: false, outdated: true });
      const sandbox = await provision(blank, project, options.slot ?? 'any', options);
      return saveRecord({ ...sandbox, pending: undefined });
    } catch (error) {
      await undoInit(blank);
      throw error;
    }
  });
}

function assertUnclaimed({ id, name, path }: Sandbox): void {
  const holder = allRecords().find((other) => other.id === id || other.path === path);
  if (holder?.path === path) {
    const hint = `Use it as it is, or run 'ktrdr sandbox destroy ${holder.id} --keep-worktree' first.`;
    throw new KtrdrError('already-a-sandbox', `This folder is on record as sandbox ${holder.name}`, { hint });
  }
  if (holder) {
    const hint = `Choose another with --name${hasFolder(holder) ? '' : ", or free it with 'ktrdr sandbox prune'"}.`;
    throw new KtrdrError('name-taken', `The name ${name} is taken by ${holder.path}`, { hint });
  }
}

async function undoInterruptedInit(path: string, operation: Operation): Promise<void> {
  const found = (await loadCatalog(operation)).all.find((sandbox) => sandbox.path === path);
  if (found?.pending?.verb !== 'init') return;
  // The other `init` may only be slow, so wait for its lock.
  await withSandboxLock(found.id, operation, async () => {
    if (readRecord(found.id)?.pending?.verb === 'init') await undoInit(found);
  });
}

async function undoInit(sandbox: Sandbox): Promise<void> {
  const { restoreFiles } = await import('./files/rewritten.ts');
  await restoreFiles(sandbox);
  if (claimedId(sandbox.path) === sandbox.id) removeSandboxFiles(sandbox);
  await unregister(sandbox.id);
  removeRecord(sandbox.id);
}

function checkoutOf({ path, gitDir, commonDir }: Repository): string {
  if (!path) {
    const hint = "Run 'ktrdr sandbox create <name>' here, or 'init' in one of its worktrees.";
    throw new KtrdrError('not-a-checkout', `${gitDir} is a repository without a checkout`, { hint });
  }
  const original = gitDir === commonDir ? undefined : worktreePath(gitDir);
  if (original && original !== path && claimedGitDir(original) === gitDir) {
    const hint = "The two would share one branch and index. Use 'ktrdr sandbox create <name>' instead.";
    throw new KtrdrError('copied-sandbox', `${path} is a copy of the worktree ${original}`, { hint });
  }
  return path;
}

/** By running `init` the user trusts the folder's `ktrdr.yaml`. A worktree uses its main checkout's instead. */
async function trustOwnSettings({ id, name, path, mainPath }: Sandbox, operation: Operation): Promise<void> {
  if (mainPath !== undefined && mainPath !== path) return;
  if (isUntrusted(id)) {
    const message = `Sandbox ${name} is untrusted, so it keeps its earlier settings`;
    const hint = `To use its ${SETTINGS_FILE}, run 'ktrdr sandbox trust', and then 'init' again.`;
    return notice(operation, { code: 'settings-untrusted', subject: name, message, hint });
  }
  const file = join(path, SETTINGS_FILE);
  const text = readSettingsText(file);
  await settingsFrom(text, file);
  keepTrustedCopy(id, text);
}
