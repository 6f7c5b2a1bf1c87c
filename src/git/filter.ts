// A git filter for one checkout alone. Its files are in that checkout's git folder, so they go when it goes,
// and the repository's config includes them only there.
import { existsSync, lstatSync, lutimesSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { bestEffort } from '../system/errors.ts';
import { readBytes, unlessUnreadable, writeIfChanged } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { shellWord } from '../system/text.ts';
import { configuredHooks, FILTER_NAME, git, readConfig, tryGit, withoutFilters } from './git.ts';
import { listFiles } from './repository.ts';
import { type Worktree, withRepository } from './worktrees.ts';

interface Checkout extends Worktree {
  commonDir: string;
}

const PROGRAM = 'filter.cjs';

export function filterPath({ gitDir }: Pick<Worktree, 'gitDir'>, ...parts: string[]): string {
  return join(gitDir, FILTER_NAME, ...parts);
}

/**
 * Sets `program` up as the filter. Returns a function that chooses its files; until then, it has those it had.
 * Git finds an attributes file only by its absolute path, and takes a missing one for empty. So there is a copy at
 * `spareAttributes`, outside the repository, which holds once the repository has been moved.
 */
export async function installFilter(
  checkout: Checkout,
  { program, spareAttributes }: { program: string; spareAttributes: string },
  operation: Operation,
): Promise<(patterns: readonly string[], paths: readonly string[]) => void> {
  const attributes = filterPath(checkout, 'attributes');
  const ours = [spareAttributes, attributes];
  writeIfChanged(filterPath(checkout, PROGRAM), program, 0o644);
  const useAttributes = (file: string) => `[core]\n\tattributesFile = ${quoted(file)}\n`;
  writeIfChanged(filterPath(checkout, 'unmoved'), useAttributes(attributes), 0o644);
  const config = [
    useAttributes(spareAttributes),
    `[includeIf ${quoted(`gitdir:${escapeGlob(checkout.gitDir)}`)}]\n\tpath = unmoved\n`,
    // Without `required`, git would commit the files as they are on disk whenever the filter can't run.
    `[filter "${FILTER_NAME}"]\n\tprocess = ${quoted(filterCommand(checkout))}\n\trequired = true\n`,
  ];
  writeIfChanged(filterPath(checkout, 'config'), config.join(''), 0o644);

  const files = (await readConfig(checkout, '^core\\.attributesfile$', '--type=path')).map(
    ([, file]) => file,
  );
  if (!files.includes(spareAttributes)) {
    const path = relative(checkout.commonDir, filterPath(checkout, 'config'));
    await withRepository(checkout.commonDir, operation, () =>
      git({ gitDir: checkout.commonDir }, ['config', `${includeSection(checkout)}.path`, path]),
    );
  }
  // Our file replaces the user's own, so it ends with a copy of that. The last match wins, as do a
  // repository's attributes, so a file with another filter keeps it.
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'attributes');
  const users = resolve(checkout.path, files.findLast((file) => !ours.includes(file)) ?? usual);
  const copy = Buffer.from(unlessUnreadable(() => readBytes(users)) ?? '', 'latin1').toString();
  return (patterns, paths) => {
    const literal = paths.map((path) => quoted(`/${escapeGlob(path)}`));
    const lines = [...patterns, ...literal].map((pattern) => `${pattern} filter=${FILTER_NAME}\n`);
    const text = lines.join('') + copy.replace(/^\uFEFF/, '');
    writeIfChanged(attributes, text, 0o644);
    writeIfChanged(spareAttributes, text);
  };
}

function filterCommand(checkout: Checkout): string {
  return [
    // NODE_OPTIONS could load the folder's code.
    'unset NODE_OPTIONS NODE_EXTRA_CA_CERTS',
    // A program that git starts from an editor may have no node on its PATH.
    `node=${shellWord(process.execPath)}; test -x "$node" || node=node`,
    `program=${shellWord(filterPath(checkout, PROGRAM))}`,
    `test -f "$program" || program=$(git rev-parse --absolute-git-dir)/${FILTER_NAME}/${PROGRAM}`,
    'exec "$node" "$program"',
  ].join('; ');
}

/** Call it once no file on disk needs the filter, also after the worktree itself has gone. */
export async function removeFilter(checkout: Omit<Checkout, 'path'>): Promise<void> {
  const { commonDir } = checkout;
  if (!existsSync(commonDir)) return;
  // The config goes first, since git refuses to work with a filter whose program is missing.
  rmSync(filterPath(checkout, 'config'), { force: true });
  rmSync(filterPath(checkout), { recursive: true, force: true });
  await withRepository(commonDir, {}, () =>
    tryGit({ gitDir: commonDir }, ['config', '--remove-section', includeSection(checkout)]),
  );
}

/** The pattern leaves out where the repository is, so that it still matches after a move. */
function includeSection({ gitDir, commonDir }: Omit<Checkout, 'path'>): string {
  const name = gitDir === commonDir ? basename(gitDir) : relative(commonDir, gitDir);
  return `includeIf.gitdir:**/${escapeGlob(name)}`;
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[]/g, '\\$&');
}

/** As config and attribute files both read it. */
function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

/** Those of `paths` that git passes through our filter. */
export async function filteredPaths(checkout: Worktree, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const answer = await git(checkout, ['check-attr', '-z', '--stdin', 'filter'], { input: paths.join('\0') });
  const entries = [...answer.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)];
  return new Set(entries.flatMap(([, path = '', filter]) => (filter === FILTER_NAME ? path : [])));
}

/**
 * Runs `rewrite`, which changes how `paths` look on disk but not what git makes of them. Git takes a file of
 * another size for modified without reading it, so the sizes in the index are dropped first. What is staged stays.
 */
export async function whileRewriting(
  checkout: Worktree,
  paths: readonly string[],
  rewrite: () => void,
): Promise<void> {
  if (paths.length === 0) return rewrite();
  const [staged, env, hooks] = await Promise.all([
    listFiles(checkout, ['--stage', '-v', ...pathspec(paths)]),
    withoutFilters(checkout),
    configuredHooks(checkout),
  ]);
  const options = { env: { ...env, GIT_LITERAL_PATHSPECS: '1' }, hooks };
  const wanted = new Set(paths);
  // Leaves out conflicts, files marked as unchanged, and empty entries, which is how `add -N` marks a file.
  const entries = staged.flatMap((line) => {
    const [, entry, id = '', path = ''] = /^H (\d+ (\w+) 0\t([^]*))/.exec(line) ?? [];
    return entry && wanted.has(path) && !EMPTY_BLOB.test(id) ? { entry, path } : [];
  });
  if (entries.length === 0) return rewrite();
  const input = entries.map(({ entry }) => `${entry}\0`).join('');
  // Git rereads the newest files whenever it writes the index. That isn't worth starting the filter for.
  const unfiltered = ['process=', 'required=false'].flatMap((setting) => [
    '-c',
    `filter.${FILTER_NAME}.${setting}`,
  ]);
  await git(checkout, [...unfiltered, 'update-index', '-z', '--index-info'], { ...options, input });
  rewrite();
  for (const { path } of entries) backdate(join(checkout.path, path));
  // Only for plumbing such as `diff-index`, which trusts the index. Other commands refresh it themselves.
  const refresh = ['add', '--refresh', '--pathspec-from-file=-', '--pathspec-file-nul'];
  await tryGit(checkout, refresh, { ...options, input: entries.map(({ path }) => path).join('\0') });
}

/**
 * Git can't trust the time of a file that changed in the same second as the index ("racy git"), and so would start
 * the filter for it in every command. An edit still gives the file a newer time than the index has for it.
 */
function backdate(path: string): void {
  const earlier = new Date(Date.now() - RACY_MS);
  if (isRacy(path)) bestEffort(() => lutimesSync(path, earlier, earlier));
}

/** Whether the file changed in this second. */
export function isRacy(path: string): boolean {
  const changed = bestEffort(() => lstatSync(path).mtimeMs) ?? 0;
  return Math.floor(changed / RACY_MS) >= Math.floor(Date.now() / RACY_MS);
}

const RACY_MS = 1000;
const EMPTY_BLOB =
  /^(e69de29bb2d1d6434b8b29ae775ad8c2e48c5391|473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813)$/;

/** Too many paths for a command line stand for all files. */
function pathspec(paths: readonly string[]): string[] {
  return paths.length > 100 ? [] : ['--', ...paths.map((path) => `:(literal)${path}`)];
}
