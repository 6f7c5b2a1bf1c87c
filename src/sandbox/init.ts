import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { runningProjects } from '../docker/containers.ts';
import { resolveCommit } from '../git/refs.ts';
import { claimedGitDir, discoverRepository, type Repository } from '../git/repository.ts';
import { withRepository, worktreePath } from '../git/worktrees.ts';
import { readSettingsText, SETTINGS_FILE, settingsFrom } from '../project/settings.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { ancestors, realPath, workingFolder } from '../system/files.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { bringFiles } from './files/bring.ts';
import { isOwnFile, isUnedited } from './files/copied.ts';
import { removeSandboxFiles } from './files/env-file.ts';
import { findSandbox } from './find.ts';
import { releaseRealPorts } from './ports/real-ports.ts';
import { withSandbox, withSandboxLock } from './record/lock.ts';
import { unregister } from './record/registry.ts';
import { blankSandbox, hasFolder, type Sandbox } from './record/sandbox.ts';
import { keepTrustedCopy } from './record/settings.ts';
import { allRecords, readRecord, removeRecord, saveRecord } from './record/store.ts';
import { isUntrusted } from './record/trust.ts';
import { checkSource, forkData, removeStack } from './snapshots/fork.ts';
import { dockerResourcesOf } from './stack/resources.ts';
import { assignSlot, provision } from './stack/stack.ts';
import { obeyMarker } from './trust/marker.ts';
import { restoreSecrets } from './trust/secrets/restore.ts';
import { isUntrustedSource, startState, tryPrepareStack, withholdSecrets } from './trust/state.ts';
import { keepOutOfGit } from './worktree/add.ts';
import { checkoutsOf, innermostCheckout } from './worktree/checkouts.ts';
import { idFor, projectOf, sandboxName } from './worktree/identity.ts';
import { claimedId } from './worktree/ownership.ts';

export interface InitOptions extends Operation {
  cwd?: string;
  /** Default: the folder's name. */
  name?: string;
  slot?: number;
  /** For a folder that is adopted: a copy of the data of `main`, a snapshot or a sandbox. */
  dataFrom?: string;
  /** Makes an adopted folder untrusted, even if it has no commit that is known to be unreviewed. */
  untrusted?: boolean;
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
    if (options.dataFrom !== undefined) {
      const hint = "To replace its data, use 'ktrdr sandbox snapshot restore'.";
      throw new KtrdrError(
        'already-a-sandbox',
        `This folder is already sandbox ${current.name}, with data of its own`,
        { hint },
      );
    }
    // The repository may have moved, with `git worktree repair` having updated the worktree's link.
    const sandbox = existsSync(current.gitDir)
      ? current
      : ({ ...current, ...(await discoverRepository(current.path)) } as Sandbox);
    await trustOwnSettings(sandbox, options);
    const newSlot = options.slot === sandbox.slot ? undefined : options.slot;
    const outcome = newSlot === undefined ? 'refreshed' : 'moved';
    const placed = await assignSlot(sandbox, newSlot, options);
    // Another sandbox may get the ports that they lead to.
    if (outcome === 'moved' && releaseRealPorts(placed)) step(options, '  ✓ Real ports released');
    return { sandbox: placed, outcome };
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
    await assertNoStackRunning(blank, all, options);
    const { dataFrom } = options;
    const data = dataFrom === undefined ? undefined : await checkSource(project, dataFrom, id, options);
    if (data) await assertNoDataInDocker(blank, options);
    // The repository's lock keeps two names from being given to one folder at once.
    await withRepository(blank.commonDir, options, () => {
      assertUnclaimed(blank);
      keepOutOfGit(blank.commonDir);
      saveRecord(blank);
    });
    try {
      const head = await resolveCommit(blank, 'HEAD');
      obeyMarker(blank);
      const untrusted =
        (head && (await isUntrustedSource(blank, head))) || options.untrusted || isUntrusted(id);
      // A bare repository's worktree has its own copy of the settings, which must not come from unreviewed commits.
      if (untrusted && !blank.mainPath) keepTrustedCopy(id, project.settingsText);
      else await trustOwnSettings(blank, options);
      if (untrusted) startState(blank, false, options);
      const filled = head ? saveRecord(await bringFiles(blank, options)) : blank;
      let sandbox = await provision(filled, project, options.slot ?? 'any', options);
      if (untrusted)
        sandbox = await withholdSecrets(sandbox, await tryPrepareStack(sandbox, options), options);
      if (data) sandbox = await forkData(sandbox, data, options);
      return saveRecord({ ...sandbox, pending: undefined });
    } catch (error) {
      await undoInit(readRecord(id) ?? blank, options);
      throw error;
    }
  });
}

/** As a sandbox, the folder has another Compose project. A stack that runs from it would stay up, out of any command's reach. */
async function assertNoStackRunning(
  blank: Sandbox,
  known: readonly Sandbox[],
  operation: Operation,
): Promise<void> {
  const running = await runningProjects({}, operation).catch((error: unknown) => {
    if (hasCode(error, 'docker-unreachable', 'docker-failed', 'program-missing')) return [];
    throw error;
  });
  const checkouts = await checkoutsOf(blank, known);
  const isOurs = (file: string) => innermostCheckout(checkouts, realPath(file))?.path === blank.path;
  const [name] =
    [...running].find(
      ([project, files]) => ![blank, ...known].some(({ id }) => id === project) && files.some(isOurs),
    ) ?? [];
  if (name === undefined) return;
  const isMain = blank.path === blank.mainPath;
  const message = `The stack of this ${isMain ? 'main checkout' : 'worktree'} is running, as Compose project ${name}. As a sandbox the folder would get a new, empty stack, and its commands would no longer reach that one or its data`;
  const ways = [
    ...(isMain
      ? ["To get a sandbox beside it, which needs no 'init': ktrdr switch NAME --data-from main"]
      : []),
    `To make this folder a sandbox all the same, stop the stack first, which keeps its volumes: docker compose -p ${name} down`,
  ];
  throw new KtrdrError('stack-running', message, { hint: ways.join('\n') });
}

/** Plain Compose may have run here under the name that becomes the sandbox's id. */
async function assertNoDataInDocker(blank: Sandbox, operation: Operation): Promise<void> {
  const { containers, volumes } = await dockerResourcesOf(blank, operation);
  if (containers.length + volumes.length === 0) return;
  throw new KtrdrError(
    'data-exists',
    `The copy would replace the data in ${[...containers, ...volumes].join(', ')}`,
    {
      hint: 'Leave out --data-from, or choose another name.',
    },
  );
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
    if (readRecord(found.id)?.pending?.verb === 'init') await undoInit(found, operation);
  });
}

async function undoInit(sandbox: Sandbox, { onEvent }: Operation): Promise<void> {
  const { restoreFiles } = await import('./files/rewritten.ts');
  // Only a copy of data uses the engine, and nothing was there before it.
  if (sandbox.engine) await removeStack(sandbox);
  restoreSecrets(sandbox, { onEvent });
  const copies = Object.keys(sandbox.copied).filter(
    (file) => isOwnFile(sandbox, file) && isUnedited(sandbox, file),
  );
  await restoreFiles(sandbox);
  for (const file of copies) rmSync(join(sandbox.path, file));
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
