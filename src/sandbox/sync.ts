import { isUtf8 } from 'node:buffer';
import { constants, copyFileSync, lstatSync, readFileSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { keepIgnored, listFiles } from '../git/repository.ts';
import { parseDotenv } from '../system/dotenv.ts';
import { KtrdrError } from '../system/errors.ts';
import { isFolder, isInside, readText, realPath, uniqueSuffix, unlessMissing } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { bringFiles } from './files/bring.ts';
import { digestOf, isDotenvFile, isOwnFile, isUnedited } from './files/copied.ts';
import { isDatabaseFile } from './files/data-folders.ts';
import { withoutBlock } from './files/env-file.ts';
import { MAX_FILE_BYTES } from './files/filter/filter.ts';
import { envBaseOf, mergeEnv } from './files/merge-env.ts';
import { type NeededFiles, neededFiles } from './files/needed.ts';
import { readIgnoredFile, writeIgnoredFile } from './files/rewritten.ts';
import { addToSyncBase, readSyncBase, type SyncBase } from './files/sync-base.ts';
import { withSandbox } from './record/lock.ts';
import type { Sandbox } from './record/sandbox.ts';
import { trustedSettingsOf } from './record/settings.ts';
import { allRecords, saveRecord } from './record/store.ts';
import { isUntrusted } from './record/trust.ts';
import { untrustedMainCheckout } from './trust/baseline.ts';
import { secretsIn } from './trust/secrets/detect.ts';
import { readVault } from './trust/secrets/vault.ts';
import { tryPrepareStack } from './trust/state.ts';

export interface SyncedFile {
  path: string;
  /** `conflict`: both sides changed it, and the sandbox's version stays. `withheld`: the sandbox is untrusted. */
  outcome: 'added' | 'updated' | 'conflict' | 'withheld';
  /** In an env file, the variables that the outcome is about. One file may have several outcomes. */
  variables?: string[];
}

interface Sync {
  sandbox: Sandbox;
  mainPath: string;
  base: SyncBase;
  /** For an untrusted sandbox: every secret that is known. */
  secrets?: string[];
}

/** A shorter secret could be part of any other value by chance. */
const SHORTEST_COPY = 8;

/**
 * Brings over what has changed in the main checkout's ignored files since the sandbox got them. The sandbox's own edits
 * stay, and so do its deletions. Returns what differed. It can always be repeated.
 */
export function syncFiles(given: Sandbox, operation: Operation = {}): Promise<SyncedFile[]> {
  return withSandbox(given, operation, async (current) => {
    const mainPath = sourceOf(current);
    const main = { gitDir: current.commonDir, path: mainPath };
    const needed = await neededFiles(main, await trustedSettingsOf(current), operation);
    const tracked = new Set(await listFiles(current, ['--cached']));
    const paths = [
      ...new Set([
        ...Object.keys(current.copied),
        ...[...needed.named, ...needed.listed].filter(isDotenvFile),
      ]),
    ]
      .filter((path) => !tracked.has(path) && !isData(path, needed))
      .filter((path) => unlessMissing(() => statSync(join(mainPath, path)))?.isFile());

    const trusted = !isUntrusted(current.id);
    const leaveOut = (path: string) => isData(path, needed) || tracked.has(path);
    const sandbox = trusted ? saveRecord(await bringFiles(current, operation, { leaveOut })) : current;
    const added = Object.keys(sandbox.copied).filter((path) => !Object.hasOwn(current.copied, path));
    const sync: Sync = {
      sandbox: { ...sandbox, copied: { ...sandbox.copied } },
      mainPath,
      base: readSyncBase(sandbox.id),
      secrets: trusted ? undefined : knownSecrets(sandbox, mainPath, paths),
    };
    const files = added.map((path): SyncedFile => ({ path, outcome: 'added' }));
    try {
      for (const path of paths.filter((one) => !added.includes(one))) {
        operation.signal?.throwIfAborted();
        files.push(...(isDotenvFile(path) ? await syncEnvFile(path, sync) : syncOtherFile(path, sync)));
      }
    } finally {
      saveRecord(sync.sandbox);
      addToSyncBase(sandbox.id, sync.base);
    }
    // New files get the sandbox's ports, and a new variable may change its stack.
    await tryPrepareStack(sync.sandbox, operation);
    return files;
  });
}

function sourceOf(sandbox: Sandbox): string {
  const { name, path, mainPath } = sandbox;
  if (!mainPath || mainPath === path) {
    throw new KtrdrError(
      'not-a-checkout',
      `Sandbox ${name} has no main checkout besides itself to sync from`,
      {
        hint: 'Copy the files yourself.',
      },
    );
  }
  const untrusted = untrustedMainCheckout(sandbox);
  if (!untrusted) return mainPath;
  throw new KtrdrError('sandbox-untrusted', `The main checkout is the untrusted sandbox ${untrusted.name}`, {
    hint: `Review its files first: ktrdr sandbox trust --sandbox ${untrusted.name}`,
  });
}

/** Data that `copy` lists is a starting point. Newer files among the sandbox's own would corrupt a database. */
function isData(path: string, { data }: NeededFiles): boolean {
  return (
    isDatabaseFile(path.replace(/[-.](wal|shm|journal)$/, '')) ||
    data.some((folder) => isInside(folder, path))
  );
}

async function syncEnvFile(path: string, sync: Sync): Promise<SyncedFile[]> {
  const { sandbox, mainPath, secrets } = sync;
  const location = join(sandbox.path, path);
  const isMissing = !unlessMissing(() => lstatSync(location));
  const hasPlace = isFolder(dirname(location)) && isInside(sandbox.path, realPath(dirname(location)));
  // `bringFiles` has given a trusted sandbox the new files that it should have.
  if (isMissing && (!secrets || Object.hasOwn(sandbox.copied, path) || !hasPlace)) return [];
  const content = isMissing ? Buffer.alloc(0) : readIgnoredFile(sandbox, path);
  if (!content || !isUtf8(content) || content.includes(0)) return [{ path, outcome: 'conflict' }];

  const ours = content.toString().replace(/^\uFEFF/, '');
  const theirs = mainsEnvText(mainPath, path);
  const wasUnedited = isMissing || isUnedited(sandbox, path);
  const recorded = sync.base.get(path);
  // With no base on record, only a copy that is unedited shows what the main checkout had.
  const base = typeof recorded === 'object' ? recorded : envBaseOf(wasUnedited ? ours : '');
  const values = parseDotenv(theirs);
  const merge = mergeEnv(
    { base, ours, theirs },
    (name) => !secrets || !isSecret(name, values[name], secrets),
  );
  sync.base.set(path, merge.base);
  if (merge.updated.length > 0) {
    writeIgnoredFile(
      sandbox,
      path,
      Buffer.from(merge.text.replace(/[^\n]$/, '$&\n')),
      statSync(join(mainPath, path)).mode,
    );
    if (isMissing) await keepIgnored(sandbox, [path]);
    if (wasUnedited) sandbox.copied[path] = digestOf(location);
  }
  const outcomes = { updated: merge.updated, conflict: merge.conflicts, withheld: merge.withheld };
  return Object.entries(outcomes).flatMap(([outcome, variables]) =>
    variables.length > 0 ? { path, outcome: outcome as keyof typeof outcomes, variables } : [],
  );
}

function syncOtherFile(path: string, { sandbox, mainPath, base, secrets }: Sync): SyncedFile[] {
  const [from, to] = [join(mainPath, path), join(sandbox.path, path)];
  const digest = digestOf(from);
  if (base.get(path) === digest || !isOwnFile(sandbox, path)) return [];
  const theirs = mainsContent(mainPath, path);
  const isSame = theirs && readIgnoredFile(sandbox, path)?.equals(theirs);
  if (!isSame && secrets) return [{ path, outcome: 'withheld' }];
  base.set(path, digest);
  if (isSame) return [];
  if (!isUnedited(sandbox, path)) return [{ path, outcome: 'conflict' }];
  if (theirs) writeIgnoredFile(sandbox, path, theirs, statSync(from).mode);
  else {
    const draft = `${to}.${uniqueSuffix()}.ktrdr-tmp`;
    copyFileSync(from, draft, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    renameSync(draft, to);
  }
  sandbox.copied[path] = digestOf(to);
  return [{ path, outcome: 'updated' }];
}

/** Undefined for a large file, which is never rewritten. */
function mainsContent(mainPath: string, path: string): Buffer | undefined {
  const file = join(mainPath, path);
  return (
    inAdoptedMain(mainPath, path) ?? (statSync(file).size <= MAX_FILE_BYTES ? readFileSync(file) : undefined)
  );
}

function mainsEnvText(mainPath: string, path: string): string {
  const original = inAdoptedMain(mainPath, path)?.toString().replace(/\r\n?/g, '\n');
  return original ?? withoutBlock(readText(join(mainPath, path)) ?? '');
}

/** A main checkout that is itself a sandbox has that one's ports in its files. */
function inAdoptedMain(mainPath: string, path: string): Buffer | undefined {
  const main = allRecords().find((record) => record.path === mainPath);
  return main && readIgnoredFile(main, path);
}

function knownSecrets({ id }: Sandbox, mainPath: string, paths: readonly string[]): string[] {
  const variables = paths
    .filter(isDotenvFile)
    .flatMap((path) => Object.entries(parseDotenv(mainsEnvText(mainPath, path))));
  return [
    ...variables.flatMap(([name, value]) => secretsIn(name, value)),
    ...readVault(id).found.map(({ value }) => value),
  ];
}

/** A running service reads the folder, so a secret must not be there even until it is replaced. */
function isSecret(name: string, value: string | undefined, secrets: readonly string[]): boolean {
  // A variable that the main checkout dropped may have a placeholder here, whose real value `trust` would bring back.
  if (value === undefined) return true;
  return (
    secretsIn(name, value).length > 0 ||
    secrets.some((secret) => secret.length >= SHORTEST_COPY && value.includes(secret))
  );
}
