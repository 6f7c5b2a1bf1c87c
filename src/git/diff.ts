// A diff for people to read. As in changes.ts, only objects are read, so no filter or diff driver runs.
import { type GitTarget, git } from './git.ts';

export interface DiffFile {
  path: string;
  /** Where a renamed file was. */
  oldPath?: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  /** In lines. Both are 0 for a binary file. */
  added: number;
  removed: number;
  binary: boolean;
}

export interface PatchOptions {
  /** Only these files. A renamed one needs both of its paths. */
  paths?: readonly string[];
  /** The patch ends with the last whole line before this size. */
  maxChars?: number;
}

export interface Patch {
  patch: string;
  truncated: boolean;
}

const DIFF = ['diff-tree', '-r', '--find-renames', '--ignore-submodules=none'];
const STATUSES: Record<string, DiffFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' };

export async function diffFiles({ gitDir }: GitTarget, from: string, to: string): Promise<DiffFile[]> {
  const fields = (await git({ gitDir }, [...DIFF, '-z', '--raw', '--numstat', from, to, '--'])).split('\0');
  let position = 0;
  const next = () => fields[position++] ?? '';
  // All raw entries come first, and then the counts in the same order.
  const entries: Pick<DiffFile, 'path' | 'oldPath' | 'status'>[] = [];
  while (fields[position]?.startsWith(':')) {
    const status = STATUSES[next().split(' ')[4]?.[0] ?? ''] ?? 'modified';
    entries.push({ ...(status === 'renamed' && { oldPath: next() }), path: next(), status });
  }
  return entries.map((entry) => {
    const [added, removed] = next().split('\t');
    if (entry.oldPath) position += 2;
    return { ...entry, added: Number(added) || 0, removed: Number(removed) || 0, binary: added === '-' };
  });
}

export async function patchBetween(
  { gitDir }: GitTarget,
  from: string,
  to: string,
  { paths = [], maxChars = Infinity }: PatchOptions = {},
): Promise<Patch> {
  const pathspecs = paths.map((path) => `:(top,literal)${path}`);
  const args = ['-c', 'core.quotePath=false', ...DIFF, '--patch', from, to, '--', ...pathspecs];
  const full = new AbortController();
  const decoder = new TextDecoder();
  let patch = '';
  const onStdout = (chunk: Buffer) => {
    if (patch.length <= maxChars) patch += decoder.decode(chunk, { stream: true });
    if (patch.length > maxChars) full.abort();
  };
  await git({ gitDir }, args, { signal: full.signal, onStdout }).catch((error: unknown) => {
    if (!full.signal.aborted) throw error;
  });
  const truncated = full.signal.aborted;
  return { patch: truncated ? patch.slice(0, patch.lastIndexOf('\n', maxChars - 1) + 1) : patch, truncated };
}
