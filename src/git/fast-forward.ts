// Imports commits from an untrusted source. Only plumbing is used, and never on the work tree: there,
// an attributes file can call a filter, and a nested repository has a config of its own.
import { createReadStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KtrdrError } from '../system/errors.ts';
import { lines } from '../system/text.ts';
import { git, tryGit } from './git.ts';

const LOCK_TRIES = 50;
const LOCK_RETRY_MS = 100;

export interface Head {
  /** Absent for a detached HEAD. */
  ref?: string;
  commit: string;
}

export async function readHead(gitDir: string): Promise<Head> {
  const args = ['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD', '--'];
  const { status, stdout } = await tryGit({ gitDir }, args);
  const [commit, ref] = lines(stdout);
  if (status === 0 && commit) return { commit, ref: ref === 'HEAD' ? undefined : ref };
  throw new KtrdrError('no-commit', "The sandbox's branch has no commit", {
    hint: 'Make a first commit there.',
  });
}

/** `--strict` refuses a malformed object, a path such as `.git/config`, and a link to an object that is missing. */
export async function receivePack(gitDir: string, file: string): Promise<void> {
  const input = createReadStream(file);
  await git({ gitDir }, ['unpack-objects', '-q', '--strict'], { input }).finally(() => input.destroy());
}

export function treeOf(gitDir: string, commit: string): Promise<string> {
  return git({ gitDir }, ['rev-parse', '--verify', `${commit}^{tree}`]);
}

export async function hasObject(gitDir: string, id: string): Promise<boolean> {
  return (await tryGit({ gitDir }, ['cat-file', '-e', id])).status === 0;
}

export interface Author {
  name: string;
  email: string;
}

/** The user, or ktrdr where git knows no name. */
export async function authorOf(gitDir: string): Promise<Author> {
  const { stdout } = await tryGit({ gitDir }, ['var', 'GIT_AUTHOR_IDENT']);
  const [, name, email] = /^(.+) <(.*)>/.exec(stdout) ?? [];
  return name && email ? { name, email } : { name: 'ktrdr', email: 'ktrdr@localhost' };
}

/** The reflog keeps the ref's earlier values. */
export async function setRef(gitDir: string, ref: string, commit: string): Promise<void> {
  await git({ gitDir }, ['update-ref', '--create-reflog', ref, `${commit}^{commit}`]);
}

/** Its reflog goes with it. */
export async function deleteRef(gitDir: string, ref: string): Promise<void> {
  await git({ gitDir }, ['update-ref', '-d', ref]);
}

export async function isAncestor(gitDir: string, older: string, newer: string): Promise<boolean> {
  return (await tryGit({ gitDir }, ['merge-base', '--is-ancestor', older, newer])).status === 0;
}

/** The paths at which `to` links to a repository and `from` doesn't. */
export async function addedGitlinks(gitDir: string, from: string, to: string): Promise<string[]> {
  const args = ['diff-tree', '-r', '--ignore-submodules=none', '--diff-filter=AT', from, to];
  const changes = await git({ gitDir }, args);
  return lines(changes).flatMap((line) => /^:\d+ 160000 .*?\t(.*)/.exec(line)?.[1] ?? []);
}

/** Moves a checkout's branch and index to `commit`, unless HEAD is no longer `from`. Its files are left alone. */
export async function fastForward(gitDir: string, from: Head, commit: string): Promise<boolean> {
  const now = await readHead(gitDir);
  if (now.ref !== from.ref || now.commit !== from.commit) return false;
  // The index goes first: after a crash between the two, repeating both is harmless.
  await advanceIndex(gitDir, from.commit, commit);
  const reason = 'ktrdr: commits of the coding agent';
  await git({ gitDir }, ['update-ref', '-m', reason, from.ref ?? 'HEAD', commit, from.commit]);
  return true;
}

async function advanceIndex(gitDir: string, from: string, to: string): Promise<void> {
  // Whenever git writes an index, it reads the newest files again, through their filters. Here it finds none.
  const emptyCheckout = { gitDir, path: mkdtempSync(join(tmpdir(), 'ktrdr-empty-')) };
  const readTree = ['read-tree', '-i', '--no-recurse-submodules', '--no-sparse-checkout'];
  try {
    // The first form keeps what the user has staged. It fails if the commits change the same file.
    const merge = () => tryGit(emptyCheckout, [...readTree, '-m', from, to]);
    let { status, stderr } = await merge();
    // An editor that watches the folder takes the lock now and then.
    for (let tries = 1; stderr.includes('index.lock') && tries < LOCK_TRIES; tries++) {
      await sleep(LOCK_RETRY_MS);
      ({ status, stderr } = await merge());
    }
    if (status !== 0) await git(emptyCheckout, [...readTree, '--reset', to]);
  } finally {
    rmSync(emptyCheckout.path, { recursive: true, force: true });
  }
}
