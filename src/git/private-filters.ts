// Filters such as git-crypt's and LFS's store a file in another form than the one on disk. They can't run in the
// agent's container, so its git records the form on disk, and the host converts between the two.
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeAtomic } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { changedFiles, isFile, outputOf } from './changes.ts';
import { FILTER_NAME, type GitTarget, git, tryGit, withoutFilters } from './git.ts';

/** Of the trusted filters, only git-crypt would convert a file that is in its stored form already. */
const ENCRYPTED = Buffer.from('\0GITCRYPT\0');

/** An empty work tree with an index of its own, so that git reads none of the agent's files. */
interface Scratch {
  checkout: Required<GitTarget>;
  env: NodeJS.ProcessEnv;
  /** The names of the trusted filters. */
  filters: Set<string>;
  /** The stored form of each file that has been converted. */
  converted: Map<string, string>;
}

/**
 * Rewrites the commits that `tip` adds to `base` through the trusted filters, and their messages through `mask`.
 * The same input gives the same ids.
 */
export async function filterCommits(
  gitDir: string,
  base: string,
  tip: string,
  mask: (message: string) => string,
): Promise<string> {
  const rewritten = new Map<string, string>();
  await withScratch(gitDir, async (scratch) => {
    const known = [base, '--branches', '--tags', '--remotes'];
    const commits = await git({ gitDir }, ['rev-list', '--reverse', '--topo-order', tip, '--not', ...known]);
    for (const commit of lines(commits)) {
      const tree = scratch.filters.size > 0 ? await filterTree(scratch, base, commit) : undefined;
      rewritten.set(commit, await rewriteCommit(gitDir, commit, tree, rewritten, mask));
    }
  });
  return rewritten.get(tip) ?? tip;
}

/** Returns undefined if no file that changed since `base` has a filter. */
async function filterTree(scratch: Scratch, base: string, commit: string): Promise<string | undefined> {
  const { checkout, env } = scratch;
  const changes = await changedFiles(checkout, base, commit, { encoding: 'latin1' });
  const files = changes.flatMap(({ path, after }) => (isFile(after) ? { path, ...after } : []));
  const paths = files.map(({ path }) => path);
  // The base counts too, so that deleting a line of .gitattributes doesn't put a secret into history.
  const filters = new Map([
    ...(await filtersOf(scratch, base, paths)),
    ...(await filtersOf(scratch, commit, paths)),
  ]);
  if (filters.size === 0) return undefined;

  let entries = '';
  for (const { path, mode, id } of files) {
    const filter = filters.get(path);
    if (filter) entries += `${mode} ${await storedForm(scratch, filter, asText(path), id)}\t${path}\0`;
  }
  // The index holds `commit`, from the last look at its attributes.
  await git(checkout, ['update-index', '-z', '--index-info'], { env, input: Buffer.from(entries, 'latin1') });
  return git(checkout, ['write-tree'], { env });
}

async function storedForm(scratch: Scratch, filter: string, path: string, blob: string): Promise<string> {
  const { checkout, env, converted } = scratch;
  const key = `${blob} ${filter} ${path}`;
  const known = converted.get(key);
  if (known) return known;
  const copy = join(checkout.path, 'blob');
  const file = openSync(copy, 'w+');
  try {
    await git(checkout, ['cat-file', 'blob', blob], { onStdout: (chunk) => writeFileSync(file, chunk) });
    const start = Buffer.alloc(ENCRYPTED.length);
    readSync(file, start, { position: 0 });
    if (start.equals(ENCRYPTED)) return blob;
  } finally {
    closeSync(file);
  }
  useFilter(scratch, filter);
  const stored = await git(checkout, ['hash-object', '-w', `--path=${path}`, copy], { env });
  converted.set(key, stored);
  return stored;
}

/** Keeps the author, the dates and the rest of the message byte for byte. */
async function rewriteCommit(
  gitDir: string,
  commit: string,
  tree: string | undefined,
  rewritten: Map<string, string>,
  mask: (message: string) => string,
): Promise<string> {
  const text = (await outputOf({ gitDir }, ['cat-file', 'commit', commit])).toString('latin1');
  const masked = text.replace(/\n\n[^]*/, mask);
  const updated = masked.replace(/^tree (\w+)\n((?:parent \w+\n)*)/, (_, own: string, parents: string) => {
    return `tree ${tree ?? own}\n${parents.replace(/\w+$/gm, (id) => rewritten.get(id) ?? id)}`;
  });
  if (updated === text) return commit;
  const input = Buffer.from(updated, 'latin1');
  return git({ gitDir }, ['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
}

/**
 * Adds the on-disk form of `commit`'s filtered files to a private git folder's seed. With it, the agent's git sees
 * them as unchanged, and checks them out as the host would. LFS files are too large for that. Our own filter is set
 * on every YAML file and script, so only the `rewritten` ones count.
 */
export async function seedFilteredFiles(
  gitDir: string,
  commit: string,
  seed: string,
  rewritten: readonly string[],
): Promise<void> {
  await withScratch(gitDir, async (scratch) => {
    const { checkout, env, filters } = scratch;
    filters.delete('lfs');
    if (filters.size === 0) return;
    const listed = await outputOf(checkout, ['ls-tree', '-r', '-z', commit]);
    const entries = listed.toString('latin1').split('\0');
    const paths = entries.flatMap((entry) => /^100\d+ .*?\t(.*)/s.exec(entry)?.[1] ?? []);
    const attributes: string[] = [];
    for (const [bytes, filter] of await filtersOf(scratch, commit, paths)) {
      const path = asText(bytes);
      if (filter === FILTER_NAME && !rewritten.includes(path)) continue;
      useFilter(scratch, filter);
      const onDisk = await outputOf(checkout, ['cat-file', '--filters', `${commit}:${path}`], { env });
      writeAtomic(join(seed, 'filtered', path), onDisk, 0o644);
      attributes.push(`${JSON.stringify(`/${path.replace(/[*?[\\]/g, '\\$&')}`)} filter=ktrdr-seed\n`);
    }
    writeAtomic(join(seed, 'info', 'attributes'), attributes.join(''), 0o644);
  });
}

/** The trusted filter of each of `paths` that has one in `commit`. The paths have one character a byte. */
async function filtersOf(scratch: Scratch, commit: string, paths: string[]): Promise<Map<string, string>> {
  const { checkout, env, filters } = scratch;
  if (paths.length === 0) return new Map();
  await git(checkout, ['read-tree', '--no-sparse-checkout', commit], { env });
  const input = Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
  const found = await outputOf(checkout, ['check-attr', '--cached', '-z', '--stdin', 'filter'], {
    env,
    input,
  });
  const rows = [...found.toString('latin1').matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)];
  return new Map(rows.flatMap(([, path = '', name = '']) => (filters.has(name) ? [[path, name]] : [])));
}

function useFilter({ checkout }: Scratch, name: string): void {
  writeFileSync(join(checkout.path, '.gitattributes'), `* filter=${name} -text\n`);
}

async function withScratch(gitDir: string, work: (scratch: Scratch) => Promise<void>): Promise<void> {
  const env = await withoutFilters({ gitDir });
  const args = ['config', '--null', '--get-regexp', '^filter\\..*\\.(clean|process)$'];
  const settings = (await tryGit({ gitDir }, args, { env })).stdout.matchAll(/filter\.(.+)\n([^\0]*)\0/g);
  // A later value overrides an earlier one, and an empty command turns the filter off.
  const commands = new Map([...settings].map(([, key = '', command]) => [key, command]));
  const filters = new Set(
    [...commands].flatMap(([key, command]) => (command ? key.replace(/\.\w+$/, '') : [])),
  );
  const path = mkdtempSync(join(tmpdir(), 'ktrdr-filter-'));
  try {
    const withIndex = { ...env, GIT_INDEX_FILE: join(path, 'index') };
    await work({ checkout: { gitDir, path }, env: withIndex, filters, converted: new Map() });
  } finally {
    rmSync(path, { recursive: true, force: true });
  }
}

function asText(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}
