// A three-way merge of trees that an agent may have written. No work tree is involved, so no attribute, filter or merge
// driver takes effect. `git merge-tree` would run the drivers, and takes a base only since git 2.40.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { changedFiles, type FileChange, type FileVersion, isFile, outputOf } from './changes.ts';
import { git, tryGit } from './git.ts';

export interface MergeRequest {
  base: string;
  ours: string;
  theirs: string;
  /** The names after the conflict markers. */
  labels?: { ours: string; theirs: string };
  /** Paths that stay as `ours` has them. */
  except?: readonly string[];
}

export interface Merge {
  tree: string;
  /** In `tree`, a text file among these has conflict markers. Any other is the side that exists, or else `theirs`. */
  conflicts: string[];
}

/** One side's tree, and its changes by path. Paths are latin1, which keeps the bytes of a name that isn't UTF-8. */
interface Side {
  tree: string;
  changes: Map<string, FileChange>;
}

interface MergedFile {
  version?: FileVersion;
  isConflict: boolean;
}

export async function mergeTrees(gitDir: string, request: MergeRequest): Promise<Merge> {
  const { base, ours, theirs, except = [] } = request;
  const [our, their] = await Promise.all([readSide(gitDir, base, ours), readSide(gitDir, base, theirs)]);
  const ourFiles = new Set([...our.changes].flatMap(([path, { after }]) => (after ? path : [])));
  const ourFolders = new Set([...ourFiles].flatMap(foldersAbove));
  const displaces = (path: string) =>
    ourFolders.has(path) || foldersAbove(path).some((folder) => ourFiles.has(folder));
  await followRenames(gitDir, base, our, their);
  await followRenames(gitDir, base, their, our);

  const folder = mkdtempSync(join(tmpdir(), 'ktrdr-merge-'));
  try {
    const conflicts: string[] = [];
    let entries = '';
    for (const [path, change] of their.changes) {
      const { before, after } = change;
      const name = Buffer.from(path, 'latin1').toString();
      if (except.includes(name)) continue;
      const ourChange = our.changes.get(path);
      const { version, isConflict } = ourChange
        ? await mergeFile({ gitDir, folder, ...request }, ourChange.after, change)
        : { version: after, isConflict: false };
      if (isConflict || (version && displaces(path))) conflicts.push(name);
      entries += `${version?.mode ?? 0} ${(version ?? before)?.id}\t${path}\0`;
    }
    const env = { GIT_INDEX_FILE: join(folder, 'index') };
    const scratch = { gitDir, path: mkdtempSync(join(folder, 'empty-')) };
    await git(scratch, ['read-tree', '--no-sparse-checkout', ours], { env });
    await git(scratch, ['update-index', '-z', '--index-info'], {
      env,
      input: Buffer.from(entries, 'latin1'),
    });
    return { tree: await git(scratch, ['write-tree'], { env }), conflicts };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function readSide(gitDir: string, base: string, tree: string): Promise<Side> {
  const changes = await changedFiles({ gitDir }, base, tree, { encoding: 'latin1' });
  return { tree, changes: new Map(changes.map((change) => [change.path, change])) };
}

/** Where `side` has renamed a file that `other` has changed, moves that change to the new name. */
async function followRenames(gitDir: string, base: string, side: Side, other: Side): Promise<void> {
  // Finding renames reads the files, so it is skipped where none could matter.
  if (![...side.changes].some(([path, { after }]) => !after && other.changes.has(path))) return;
  const onlyRenames = ['--find-renames', '--no-rename-empty', '--diff-filter=R', '--name-status'];
  const listing = await outputOf({ gitDir }, ['diff-tree', '-r', '-z', ...onlyRenames, base, side.tree]);
  for (const [, from = '', to = ''] of listing.toString('latin1').matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)) {
    const [change, renamed] = [other.changes.get(from), side.changes.get(to)];
    if (!change || !renamed) continue;
    renamed.before = change.before;
    if (other.changes.has(to)) continue;
    other.changes.delete(from);
    other.changes.set(to, change);
  }
}

/** Merges a file that both sides have changed. */
async function mergeFile(
  { gitDir, folder, labels }: Pick<MergeRequest, 'labels'> & { gitDir: string; folder: string },
  ours: FileVersion | undefined,
  { before: base, after: theirs }: FileChange,
): Promise<MergedFile> {
  if (ours?.id === theirs?.id && ours?.mode === theirs?.mode) return { version: ours, isConflict: false };
  if (!isFile(ours) || !isFile(theirs)) return { version: theirs ?? ours, isConflict: true };
  const mode = theirs.mode === base?.mode ? ours.mode : theirs.mode;

  for (const [name, version] of Object.entries({ ours, base, theirs })) {
    const bytes = isFile(version) ? await outputOf({ gitDir }, ['cat-file', 'blob', version.id]) : '';
    writeFileSync(join(folder, name), bytes);
  }
  const names = [labels?.ours ?? 'ours', 'before both', labels?.theirs ?? 'theirs'];
  const files = ['ours', 'base', 'theirs'].map((name) => join(folder, name));
  const flags = ['--diff3', ...names.flatMap((name) => ['-L', name])];
  // The status counts the conflicts, up to 127. Above that, a file is binary.
  const { status } = await tryGit({ gitDir }, ['merge-file', ...flags, ...files]);
  if (status > 127) return { version: theirs, isConflict: true };
  const id = await git({ gitDir }, ['hash-object', '-w', '--no-filters', join(folder, 'ours')]);
  return { version: { mode, id }, isConflict: status > 0 };
}

function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === '.' ? [] : [folder, ...foldersAbove(folder)];
}
