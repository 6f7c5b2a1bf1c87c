import { join } from 'node:path';
import { readText } from '../system/files.ts';
import { notice, type Operation, progress } from '../system/operation.ts';
import { lines, shellWord } from '../system/text.ts';
import { type GitTarget, git, tryGit } from './git.ts';

const REMOTE_TIMEOUT_MS = 10_000;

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

export async function listBranches(gitDir: string, glob: string): Promise<string[]> {
  return lines(await git({ gitDir }, ['for-each-ref', '--format=%(refname:lstrip=2)', `refs/heads/${glob}`]));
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

/** Fetches one branch, if the default remote has it. Only the question has a time limit: a large branch may take minutes. */
export async function fetchBranch(repository: GitTarget, name: string, operation: Operation): Promise<void> {
  const { signal } = operation;
  const remotes = lines(await git(repository, ['remote']));
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  if (!remote) return;
  const ref = `refs/heads/${name}`;
  const asking = { signal, timeoutMs: REMOTE_TIMEOUT_MS };
  const { status, stdout } = await tryGit(repository, ['ls-remote', '--heads', '--', remote, ref], asking);
  if (status !== 0) {
    const message = `The remote ${remote} didn't answer, so ${name} is taken to be a new branch`;
    const hint = `If ${remote} has a branch of that name, fetch it before you commit: git pull ${shellWord(remote)} ${shellWord(name)}`;
    return notice(operation, { code: 'remote-unreachable', subject: remote, message, hint });
  }
  if (!lines(stdout).some((line) => line.endsWith(`\t${ref}`))) return;
  progress(operation, `Fetching ${name} from ${remote}...`);
  const refspec = `${ref}:refs/remotes/${remote}/${name}`;
  await git(repository, ['fetch', '--no-tags', '--no-recurse-submodules', '--', remote, refspec], { signal });
}
