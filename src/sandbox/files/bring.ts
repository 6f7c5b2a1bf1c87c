// Gives a sandbox what the main checkout has outside git, and needs to run.
import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { keepIgnored, trackedFolders } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { isAlwaysGenerated } from '../../project/dependencies.ts';
import { hasCode } from '../../system/errors.ts';
import { ancestors, isInside, readText, realPath, unlessMissing, writeAtomic } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { allRecords } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
import { digestOf, isDotenvFile } from './copied.ts';
import { withoutBlock } from './env-file.ts';
import { envBaseOf } from './merge-env.ts';
import { type NeededFiles, neededFiles } from './needed.ts';
import { addToSyncBase, type SyncBase } from './sync-base.ts';

/** Every command reads the record. Beyond this many in one ignored folder, a file counts as the user's own, and is rescued. */
const MAX_RECORDED = 2000;
const LEADS_OUT = 'a symlink leads out of the repository';
const OWNER_ALL = 0o700;
const WRITE_BY_ALL = 0o002;

interface BringOptions {
  /** Where the files come from. */
  main?: Worktree;
  /** Its needed files, if the caller has listed them already. */
  needed?: NeededFiles;
  leaveOut?: (path: string) => boolean;
}

/**
 * Copies the ignored files that the sandbox lacks, and gives its folders the main checkout's modes. It can be repeated:
 * it overwrites nothing, and doesn't bring back a copy that was deleted. Returns the record for the caller to save.
 */
export async function bringFiles(
  sandbox: Sandbox,
  operation: Operation,
  { main = mainCheckoutOf(sandbox), needed: listed, leaveOut }: BringOptions = {},
): Promise<Sandbox> {
  if (!main || main.path === sandbox.path) return { ...sandbox, filesBrought: true };
  const [needed, folders] = await Promise.all([
    listed ?? trustedSettingsOf(sandbox).then((settings) => neededFiles(main, settings, operation)),
    trackedFolders(sandbox),
  ]);
  const copier = new Copier(main.path, sandbox, needed, { ...operation, leaveOut });
  for (const path of needed.named) copier.bring(path, 'named');
  for (const path of needed.listed) copier.bring(path, 'listed');
  // A service with a uid of its own can write only to folders that were opened to it.
  const opened = needed.ignored.filter((path) => copier.isOpenFolder(path));
  for (const path of [...needed.data, ...opened]) copier.makeFolder(path);
  for (const path of folders) copier.matchMode(path);
  // The branch may be older than the line in .gitignore, and a secret must not reach a commit.
  await keepIgnored(
    sandbox,
    needed.ignored.flatMap((entry) => copier.broughtAt(entry)),
  );
  addToSyncBase(sandbox.id, copier.base);
  return { ...sandbox, copied: copier.copied, filesBrought: true };
}

export function mainCheckoutOf({ mainPath, commonDir }: Sandbox): Worktree | undefined {
  return mainPath ? { gitDir: commonDir, path: mainPath } : undefined;
}

type Reason = 'named' | 'listed';

/** Copies from one checkout to another. All paths are relative. */
class Copier {
  readonly copied: Sandbox['copied'];
  readonly base: SyncBase = new Map();
  readonly #main: string;
  readonly #root: string;
  readonly #needed: NeededFiles;
  readonly #operation: Operation & BringOptions;
  readonly #ignored: Set<string>;
  /** Whether each folder that was asked for is there, and inside the sandbox. */
  readonly #folders = new Map([['.', true]]);
  readonly #brought = new Set<string>();
  /** Then a link out of the main checkout may be an agent's. */
  readonly #isMainUntrusted: boolean;
  /** How many files were copied to each ignored folder. */
  readonly #counts = new Map<string, number>();

  constructor(main: string, sandbox: Sandbox, needed: NeededFiles, operation: Operation & BringOptions) {
    this.copied = { ...sandbox.copied };
    this.#main = main;
    this.#root = sandbox.path;
    this.#needed = needed;
    this.#isMainUntrusted = allRecords().some(({ id, path }) => path === main && isUntrusted(id));
    this.#operation = operation;
    this.#ignored = new Set(needed.ignored);
  }

  bring(path: string, reason: Reason): void {
    this.#operation.signal?.throwIfAborted();
    if (this.#operation.leaveOut?.(path)) return;
    try {
      const stats = lstat(join(this.#main, path));
      if (!stats || this.#brought.has(path) || Object.hasOwn(this.copied, path)) return;
      if (this.#isMainUntrusted && !isInside(this.#main, realPath(join(this.#main, path))))
        return this.#skip(path, LEADS_OUT);
      if (stats.isDirectory()) return this.#bringFolder(path, reason);
      if (!this.makeFolder(dirname(path))) return this.#skip(path, LEADS_OUT);
      if (lstat(join(this.#root, path))) return;
      if (stats.isSymbolicLink()) this.#bringLink(path, reason);
      else if (stats.isFile()) this.#bringFile(path);
    } catch (error) {
      if (!hasCode(error, 'EACCES')) throw error;
      this.#skip(path, 'you may not read it');
    }
  }

  /** Creates the folder and those above it with the main checkout's modes. Returns false if a link leads elsewhere. */
  makeFolder(path: string): boolean {
    const known = this.#folders.get(path);
    if (known !== undefined) return known;
    const to = join(this.#root, path);
    const isMissing = this.makeFolder(dirname(path)) && !lstat(to);
    if (isMissing) {
      mkdirSync(to);
      this.matchMode(path);
    }
    const isUsable =
      isMissing ||
      (isInside(this.#root, realPath(to)) && Boolean(unlessMissing(() => statSync(to))?.isDirectory()));
    this.#folders.set(path, isUsable);
    return isUsable;
  }

  matchMode(folder: string): void {
    const to = join(this.#root, folder);
    const [theirs, ours] = [lstat(join(this.#main, folder)), lstat(to)];
    if (!theirs?.isDirectory() || !ours?.isDirectory() || (theirs.mode | OWNER_ALL) === ours.mode) return;
    if (ours.uid === process.getuid?.() && isInside(this.#root, realPath(to)))
      chmodSync(to, theirs.mode | OWNER_ALL);
  }

  isOpenFolder(path: string): boolean {
    const stats = lstat(join(this.#main, path));
    return Boolean(stats?.isDirectory() && stats.mode & WRITE_BY_ALL);
  }

  /** The ignored entry, if anything was copied to it or into it. */
  broughtAt(entry: string): string[] {
    return this.#brought.has(entry) || this.#folders.get(entry) ? [entry] : [];
  }

  #bringFolder(path: string, reason: Reason): void {
    if (reason === 'named' && this.#needed.data.includes(path)) return;
    if (!this.makeFolder(path)) return this.#skip(path, LEADS_OUT);
    this.#brought.add(path);
    for (const name of readdirSync(join(this.#main, path))) {
      if (name !== '.git' && (reason === 'listed' || !isAlwaysGenerated(name)))
        this.bring(join(path, name), reason);
    }
  }

  #bringLink(path: string, reason: Reason): void {
    const [from, to] = [join(this.#main, path), join(this.#root, path)];
    const target = readlinkSync(from);
    const next = resolve(dirname(from), target);
    const real = realPath(from);
    const isEnvFile = this.#needed.envFiles.includes(path);
    if (!isInside(this.#main, real) && reason === 'listed' && this.#ignored.has(path))
      return this.#skip(path, LEADS_OUT);
    // The sandbox's ports are written to its env files, so those must be its own.
    if (isEnvFile || isDotenvFile(path)) {
      if (unlessMissing(() => statSync(from))?.isFile()) this.#bringFile(path);
      return;
    }
    const isPortable = !isAbsolute(target) && isInside(this.#main, next);
    const own = isInside(this.#main, next) ? next : real;
    const moved = isInside(this.#main, own) ? relative(dirname(from), own) || '.' : next;
    symlinkSync(isPortable ? target : moved, to);
    this.#brought.add(path);
    const linked = relative(this.#main, own);
    if (reason === 'named' && this.#needed.ignored.some((entry) => isInside(entry, linked)))
      this.bring(linked, reason);
  }

  #bringFile(path: string): void {
    const [from, to] = [join(this.#main, path), join(this.#root, path)];
    const isDotenv = isDotenvFile(path) && !isAlwaysGenerated(path);
    // Compose reads only UTF-8, however the original was saved.
    if (isDotenv) writeAtomic(to, withoutBlock(readText(from) ?? ''), statSync(from).mode);
    else copyFileSync(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    this.#brought.add(path);
    if (isDotenv || (!isAlwaysGenerated(path) && this.#countIn(path) <= MAX_RECORDED)) {
      this.copied[path] = digestOf(to);
      this.base.set(path, isDotenv ? envBaseOf(readText(to) ?? '') : digestOf(from));
    }
  }

  #countIn(path: string): number {
    const entry = ancestors(path).find((above) => this.#ignored.has(above)) ?? path;
    const count = (this.#counts.get(entry) ?? 0) + 1;
    this.#counts.set(entry, count);
    return count;
  }

  #skip(path: string, cause: string): void {
    const hint = 'Copy it yourself if you need it.';
    notice(this.#operation, {
      code: 'file-not-copied',
      subject: path,
      message: `${path} was not copied: ${cause}`,
      hint,
    });
  }
}

/** Undefined also below a folder that a service has closed to the user. */
function lstat(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, 'ENOTDIR', 'EACCES')) return undefined;
    throw error;
  }
}
