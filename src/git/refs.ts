import { join } from 'node:path';
import { readText } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { type GitTarget, git, tryGit } from './git.ts';

const FETCH_TIMEOUT_MS = 10_000;

/** The checked-out branch, or undefined for a detached HEAD. Reads the file, because `list` asks for many. */
export async function currentBranch({ gitDir }: GitTarget): Promise<string | undefined> {
  const branch = /^ref: refs\/heads\/(.+)/.exec(readText(join(gitDir, 'HEAD')) ?? '')?.[1];
  // The reftable format leaves this placeholder in the file.
  return branch === '.invalid' ? (await git({ gitDir }, ['branch', '--show-current'])) || undefined : branch;
}

export async function resolveCommit(repository: GitTarget, revision: string): Promise<string | undefined> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`];
  return (await tryGit(repository, args)).stdout.trim() || undefined;
}

export async function isValidBranchName(repository: GitTarget, name: string): Promise<boolean> {
  if (name.startsWith('-') || name === 'HEAD' || name === '@') return false;
  return (await tryGit(repository, ['check-ref-format', `refs/heads/${name}`])).status === 0;
}

/** Where a branch of this name exists: `refs/heads/NAME` first, then origin's, then other remotes'. */
export async function findBranch(repository: GitTarget, name: string): Promise<string | undefined> {
  const preferred = [`refs/heads/${name}`, `refs/remotes/origin/${name}`];
  const args = ['for-each-ref', '--format=%(refname)', `refs/heads/${name}`, `refs/remotes/*/${name}`];
  const refs = lines(await git(repository, args));
  return preferred.find((ref) => refs.includes(ref)) ?? refs.find((ref) => ref.startsWith('refs/remotes/'));
}

/** `origin/main` for a remote's ref from `findBranch`, and undefined for a local branch's. */
export function remoteBranchOf(ref: string): string | undefined {
  return /^refs\/remotes\/(.+)/.exec(ref)?.[1];
}

/** Makes `branch` follow the remote's branch of the same name, whose ref is `remoteRef`. */
export async function setUpstream(repository: GitTarget, branch: string, remoteRef: string): Promise<void> {
  if ((await tryGit(repository, ['branch', `--set-upstream-to=${remoteRef}`, branch])).status === 0) return;
  // git refuses when no refspec covers the branch, as in a shallow clone. These two make `pull` and `push` work.
  const remote = remoteRef.slice('refs/remotes/'.length, -`/${branch}`.length);
  await git(repository, ['config', `branch.${branch}.remote`, remote]);
  await git(repository, ['config', `branch.${branch}.merge`, `refs/heads/${branch}`]);
}

/** Fetches one branch from the default remote, if that has it and answers soon. */
export async function tryFetchBranch(
  repository: GitTarget,
  name: string,
  signal?: AbortSignal,
): Promise<void> {
  const remotes = lines(await git(repository, ['remote']));
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  if (!remote) return;
  const refspec = `refs/heads/${name}:refs/remotes/${remote}/${name}`;
  const args = ['fetch', '--no-tags', '--no-recurse-submodules', '--', remote, refspec];
  await tryGit(repository, args, { signal, timeoutMs: FETCH_TIMEOUT_MS });
}
