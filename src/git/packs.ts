// Moving commits between two repositories that git itself can't connect.
import { closeSync, createReadStream, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, readBytes, writeAtomic } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { type Author, authorOf } from './commits.ts';
import { git, tryGit } from './git.ts';

/** Object ids, by the refs' full names. */
export type Refs = Record<string, string>;

/** What a copy of a repository must have in common with it, besides objects and refs. */
export interface RepositoryTraits {
  objectFormat: string;
  /** The commits at which a shallow clone's history ends. */
  shallow: string;
  author: Author;
}

/** Leaves out symbolic refs, such as `origin/HEAD`. */
export async function readRefs(gitDir: string, prefixes: readonly string[]): Promise<Refs> {
  const listed = await git({ gitDir }, [
    'for-each-ref',
    '--format=%(refname) %(objectname) %(symref)',
    ...prefixes,
  ]);
  const rows = lines(listed).map((line) => line.split(' '));
  return Object.fromEntries(rows.flatMap(([ref, id, target]) => (target ? [] : [[ref, id]])));
}

export function isObjectId(text: unknown): text is string {
  return typeof text === 'string' && /^([\da-f]{40}|[\da-f]{64})$/.test(text);
}

export async function presentObjects(gitDir: string, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const input = `${[...new Set(ids)].join('\n')}\n`;
  // A partial clone would ask its remote for each that it lacks.
  const env = { GIT_NO_LAZY_FETCH: '1' };
  return lines(await git({ gitDir }, ['cat-file', '--batch-check=%(objectname)'], { input, env })).filter(
    isObjectId,
  );
}

/** Writes what `wanted` reach and `known` don't to a file. `known` may name objects that aren't here. */
export async function writePack(
  gitDir: string,
  { wanted, known }: { wanted: readonly string[]; known: readonly string[] },
  file: string,
  { signal }: Operation,
): Promise<void> {
  const excluded = (await presentObjects(gitDir, known)).map((id) => `^${id}`);
  const input = `${[...wanted, ...excluded].join('\n')}\n`;
  const descriptor = openSync(file, 'w', 0o600);
  let failure: unknown;
  const onStdout = (chunk: Buffer) => {
    try {
      writeFileSync(descriptor, chunk);
    } catch (error) {
      failure ??= error;
    }
  };
  const args = ['pack-objects', '--revs', '--quiet', '--delta-base-offset', '--stdout'];
  await git({ gitDir }, args, { input, onStdout, signal }).finally(() => closeSync(descriptor));
  if (failure) throw failure;
}

/** Stores a pack from a trusted source as it is. `receivePack` is for any other. */
export async function storePack(gitDir: string, file: string): Promise<void> {
  const input = createReadStream(file);
  await git({ gitDir }, ['index-pack', '--stdin'], { input }).finally(() => input.destroy());
}

/** `--strict` refuses a malformed object, a path such as `.git/config`, and a link to an object that is missing. */
export async function receivePack(gitDir: string, file: string): Promise<void> {
  const input = createReadStream(file);
  await git({ gitDir }, ['unpack-objects', '-q', '--strict'], { input }).finally(() => input.destroy());
}

export async function traitsOf(gitDir: string): Promise<RepositoryTraits> {
  const [objectFormat, author] = await Promise.all([
    git({ gitDir }, ['rev-parse', '--show-object-format']),
    authorOf(gitDir),
  ]);
  return { objectFormat, author, shallow: readBytes(join(gitDir, 'shallow'), 16) };
}

/** Makes a repository with these traits at `path`, or gives them to the one that is there. */
export async function initRepository(
  path: string,
  { objectFormat, shallow, author }: RepositoryTraits,
): Promise<void> {
  const checkout = { gitDir: join(path, '.git'), path };
  makeFolder(path);
  await git(checkout, ['init', '--quiet', '--template=', `--object-format=${objectFormat}`]);
  await git(checkout, ['config', '--', 'user.name', author.name]);
  await git(checkout, ['config', '--', 'user.email', author.email]);
  if (shallow) writeAtomic(join(checkout.gitDir, 'shallow'), shallow);
  else rmSync(join(checkout.gitDir, 'shallow'), { force: true });
}

/** Moves a ref from one value to another, where undefined is no ref. Returns false if git refuses, or it has another value. */
export async function swapRef(gitDir: string, ref: string, from?: string, to?: string): Promise<boolean> {
  const change = to === undefined ? ['-d', ref] : ['--create-reflog', ref, to];
  return (
    (await tryGit({ gitDir }, ['update-ref', '-m', 'ktrdr: from another machine', ...change, from ?? '']))
      .status === 0
  );
}

/** Changes the refs in `from` to those in `to`. */
export async function replaceRefs(gitDir: string, from: Refs, to: Refs): Promise<void> {
  const deletions = Object.keys(from).flatMap((ref) => (ref in to ? [] : `delete ${ref}\n`));
  const updates = Object.entries(to).flatMap(([ref, id]) =>
    from[ref] === id ? [] : `update ${ref} ${id}\n`,
  );
  // In one transaction, git refuses to replace `a` with `a/b`.
  for (const commands of [deletions, updates])
    if (commands.length > 0) await git({ gitDir }, ['update-ref', '--stdin'], { input: commands.join('') });
}

/** Where `tip` leaves the commits that the repository's branches, remotes and tags have. Undefined if it shares none. */
export async function knownBase(gitDir: string, tip: string): Promise<string | undefined> {
  const args = [
    'rev-list',
    '--boundary',
    '--topo-order',
    tip,
    '--not',
    '--branches',
    '--remotes',
    '--tags',
    '--',
  ];
  const listed = lines(await git({ gitDir }, args));
  return listed.length === 0 ? tip : listed.find((line) => line.startsWith('-'))?.slice(1);
}
