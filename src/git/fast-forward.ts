// Moves a checkout to commits from an untrusted source. Only plumbing is used, and never on the work tree: there,
// an attributes file can call a filter, and a nested repository has a config of its own.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { git, tryGit } from './git.ts';
import { type Head, readHead } from './refs.ts';

const LOCK_TRIES = 50;
const LOCK_RETRY_MS = 100;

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
