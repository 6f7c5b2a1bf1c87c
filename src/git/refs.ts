import { join } from 'node:path';
import { KtrdrError } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { type Operation, progress } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { type GitTarget, git, tryGit } from './git.ts';

const REMOTE_TIMEOUT_MS = 10_000;

/** The checked-out branch, or undefined for a detached HEAD. Reads the file, because `list` asks for many. */
export async function currentBranch({ gitDir }: GitTarget): Promise<string | undefined> {
  const branch = /^ref: refs\/heads\/(.+)/.exec(readText(join(gitDir, 'HEAD')) ?? '')?.[1];
  // The reftable format leaves this placeholder in the file.
  return branch === '.invalid' ? (await git({ gitDir }, ['branch', '--show-current'])) || undefined : branch;
}

/** The branch that a checkout has to itself: the checked-out one, or the one that it is rebasing on a detached HEAD. */
export async function heldBranch(checkout: GitTarget): Promise<string | undefined> {
  return (await currentBranch(checkout)) ?? branchInRebase(checkout);
}

export function branchInRebase({ gitDir }: GitTarget): string | undefined {
  const ref =
    readText(join(gitDir, 'rebase-merge/head-name')) ?? readText(join(gitDir, 'rebase-apply/head-name'));
  return /^refs\/heads\/(.+)/.exec(ref ?? '')?.[1];
}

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

export async function resolveCommit(repository: GitTarget, revision: string): Promise<string | undefined> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`];
  return (await tryGit(repository, args)).stdout.trim() || undefined;
}

export async function mergeBase(repository: GitTarget, a: string, b: string): Promise<string | undefined> {
  return (await tryGit(repository, ['merge-base', '--end-of-options', a, b])).stdout.trim() || undefined;
}

export async function isAncestor(gitDir: string, older: string, newer: string): Promise<boolean> {
  return (await tryGit({ gitDir }, ['merge-base', '--is-ancestor', older, newer])).status === 0;
}

/** The reflog keeps the ref's earlier values. */
export async function setRef(gitDir: string, ref: string, commit: string): Promise<void> {
  await git({ gitDir }, ['update-ref', '--create-reflog', ref, `${commit}^{commit}`]);
}

/** Its reflog goes with it. */
export async function deleteRef(gitDir: string, ref: string): Promise<void> {
  await git({ gitDir }, ['update-ref', '-d', ref]);
}

export async function isValidBranchName(repository: GitTarget, name: string): Promise<boolean> {
  if (name.startsWith('-') || name === 'HEAD' || name === '@') return false;
  return (await tryGit(repository, ['check-ref-format', `refs/heads/${name}`])).status === 0;
}

/** Where a branch of this name exists: `refs/heads/NAME` first, then origin's, then other remotes'. */
export async function findBranch(repository: GitTarget, name: string): Promise<string | undefined> {
  return branchAmong(await listRefs(repository, branchPatterns(name)), name);
}

export function branchPatterns(name: string): string[] {
  return [`refs/heads/${name}`, `refs/remotes/*/${name}`];
}

/** `findBranch` among refs that are listed already. */
export function branchAmong(refs: readonly string[], name: string): string | undefined {
  const preferred = [`refs/heads/${name}`, `refs/remotes/origin/${name}`];
  const isRemotes = (ref: string) => name !== 'HEAD' && /^refs\/remotes\/[^/]+\/(.+)/.exec(ref)?.[1] === name;
  return preferred.find((ref) => name !== 'HEAD' && refs.includes(ref)) ?? refs.find(isRemotes);
}

export async function listRefs(repository: GitTarget, patterns: readonly string[]): Promise<string[]> {
  return lines(await git(repository, ['for-each-ref', '--format=%(refname)', ...patterns]));
}

/** Local and remote branches, the one with the newest commit first. */
export async function recentBranches(repository: GitTarget): Promise<{ name: string; remote?: string }[]> {
  const refs = await listRefs(repository, ['--sort=-committerdate', 'refs/heads', 'refs/remotes']);
  return refs.flatMap((ref) => {
    const [, remote, name = 'HEAD'] = /^refs\/(?:heads|remotes\/([^/]+))\/(.+)/.exec(ref) ?? [];
    return name === 'HEAD' ? [] : { name, remote };
  });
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
  // git refuses when no refspec covers the branch, as in a shallow clone. This makes `pull` and `push` work.
  const remote = remoteRef.slice('refs/remotes/'.length, -`/${branch}`.length);
  await followRef(repository, branch, remote, `refs/heads/${branch}`);
}

/** Has `git pull` on `branch` take any ref of a remote. */
export async function followRef(
  repository: GitTarget,
  branch: string,
  remote: string,
  ref: string,
): Promise<void> {
  await git(repository, ['config', `branch.${branch}.remote`, remote]);
  await git(repository, ['config', `branch.${branch}.merge`, ref]);
}

/** The ref that `branch` follows, as its remote calls it. It stays known when that ref is deleted. */
export async function upstreamOf(repository: GitTarget, branch: string): Promise<string | undefined> {
  return (await tryGit(repository, ['config', '--get', `branch.${branch}.merge`])).stdout.trim() || undefined;
}

/** `origin` comes first. */
export async function listRemotes(repository: GitTarget): Promise<string[]> {
  const remotes = lines(await git(repository, ['remote']));
  return remotes.sort((a, b) => Number(b === 'origin') - Number(a === 'origin'));
}

/**
 * Fetches one branch, if the remote has it. Returns whether the remote answered. Only that question has a time limit:
 * a large branch may take minutes.
 */
export async function fetchBranch(
  repository: GitTarget,
  remote: string,
  name: string,
  operation: Operation,
): Promise<boolean> {
  const { signal } = operation;
  const ref = `refs/heads/${name}`;
  const asking = { signal, timeoutMs: REMOTE_TIMEOUT_MS };
  const { status, stdout } = await tryGit(repository, ['ls-remote', '--heads', '--', remote, ref], asking);
  if (!lines(stdout).some((line) => line.endsWith(`\t${ref}`))) return status === 0;
  progress(operation, `Fetching ${name} from ${remote}...`);
  const refspec = `+${ref}:refs/remotes/${remote}/${name}`;
  await git(repository, ['fetch', '--no-tags', '--no-recurse-submodules', '--', remote, refspec], { signal });
  return true;
}

/** The arguments with which git would publish a branch, also one that was rebased since it was last pushed. */
export async function pushArguments(repository: GitTarget, branch: string): Promise<string[]> {
  const [remote = 'origin'] = await listRemotes(repository);
  const pushed = await resolveCommit(repository, `refs/remotes/${remote}/${branch}`);
  const isRewritten = pushed && (await mergeBase(repository, pushed, `refs/heads/${branch}`)) !== pushed;
  // The lease alone would overwrite a colleague's commits, once they had been fetched.
  const force = isRewritten ? ['--force-with-lease', '--force-if-includes'] : [];
  return ['push', ...force, '--set-upstream', remote, branch];
}
