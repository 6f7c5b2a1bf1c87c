// What differs between two trees. Only objects are read, never the work tree, so no filter or diff driver runs.
import { lines } from '../system/text.ts';
import { type GitTarget, git } from './git.ts';

export interface FileVersion {
  mode: string;
  id: string;
}

/** An added file has no `before`, and a deleted one no `after`. */
export interface FileChange {
  path: string;
  before?: FileVersion;
  after?: FileVersion;
}

interface DiffOptions {
  /** Lists only the paths that match one of these globs, or lie in a folder that does. */
  globs?: readonly string[];
  /** `latin1` keeps the bytes of a name that isn't UTF-8, to pass it back to git. */
  encoding?: 'utf8' | 'latin1';
}

const RAW_ENTRY = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g;

export async function changedFiles(
  { gitDir }: GitTarget,
  from: string,
  to: string,
  { globs = [], encoding = 'utf8' }: DiffOptions = {},
): Promise<FileChange[]> {
  if (from === to) return [];
  const pathspecs = globs.map((glob) => `:(top,glob)${glob}`);
  // Otherwise a line in .gitmodules could hide a submodule's change.
  const diff = ['diff-tree', '-r', '-z', '--ignore-submodules=none'];
  const raw = await outputOf({ gitDir }, [...diff, from, to, '--', ...pathspecs]);
  const version = (mode = '', id = '') => (Number(mode) === 0 ? undefined : { mode, id });
  return [...raw.toString(encoding).matchAll(RAW_ENTRY)].map(([, oldMode, mode, oldId, id, path = '']) => ({
    path,
    before: version(oldMode, oldId),
    after: version(mode, id),
  }));
}

/** False for a symlink or a submodule. */
export function isFile(version: FileVersion | undefined): version is FileVersion {
  return version?.mode.startsWith('100') ?? false;
}

/** Each blob's size in bytes, by its id. */
export async function blobSizes({ gitDir }: GitTarget, ids: readonly string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const args = ['cat-file', '--batch-check=%(objectname) %(objectsize)'];
  const rows = lines(await git({ gitDir }, args, { input: `${ids.join('\n')}\n` })).map((row) =>
    row.split(' '),
  );
  return new Map(rows.map(([id = '', size]) => [id, Number(size)]));
}

/** Streams the lines that `to` adds. Binary files count as text, and moving a file adds nothing. */
export async function forEachAddedLine(
  { gitDir }: GitTarget,
  from: string,
  to: string,
  visit: (path: string, line: string) => void,
): Promise<void> {
  const diff = ['diff-tree', '-r', '--patch', '--unified=0', '--text', '--find-renames', '--no-prefix'];
  let path = '';
  // With a sign of its own, an added line can't be mistaken for the "+++" before a file's name.
  await git({ gitDir }, ['-c', 'core.quotePath=false', ...diff, '--output-indicator-new=>', from, to], {
    onLine(line) {
      if (line.startsWith('+++ ')) path = line.slice(4).trimEnd();
      else if (line.startsWith('>')) visit(path, line.slice(1));
    },
  });
}

/** Git's output as bytes. */
export async function outputOf(
  target: GitTarget,
  args: readonly string[],
  options: { env?: NodeJS.ProcessEnv; input?: Uint8Array } = {},
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  await git(target, args, { ...options, onStdout: (chunk) => chunks.push(chunk) });
  return Buffer.concat(chunks);
}
