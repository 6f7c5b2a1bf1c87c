// Pull requests, through plain git: a forge publishes each one's head as a ref of the repository that it was opened against.
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { type GitTarget, git, readConfig, tryGit } from './git.ts';

export interface PullRequestName {
  number: number;
  /** `owner/name`, when it was given as a URL. */
  repository?: string;
}

export interface BaseRemote {
  name: string;
  /** Whether `pr:N` means this one. */
  isDefault: boolean;
}

/** The order in which `gh` prefers remotes. In a clone of a fork, pull requests are `upstream`'s. */
const USUAL_REMOTES = ['upstream', 'github', 'origin'];

/** Reads `pr:12`, `mr:12`, or the URL of a pull request's page. */
export function parsePullRequest(text: string): PullRequestName | undefined {
  const [, repository, inUrl] =
    /^https?:\/\/[^/]+\/(.+?)\/(?:pulls?|-\/merge_requests)\/(\d+)(?:[/?#]|$)/.exec(text) ?? [];
  if (inUrl) return { number: Number(inUrl), repository };
  if (!/^[pm]r:/i.test(text)) return undefined;
  const digits = /^[pm]r:[#!]?([1-9]\d{0,8})$/i.exec(text)?.[1];
  if (digits) return { number: Number(digits) };
  throw new KtrdrError('usage', `${JSON.stringify(text)} has no pull request number`, {
    hint: 'Write it as in pr:123.',
  });
}

/** The remote that the pull request was opened against. The same number is another pull request on any other. */
export async function baseRemoteOf(target: GitTarget, { repository }: PullRequestName): Promise<BaseRemote> {
  const settings = await readConfig(target, '^remote\\..+\\.(url|gh-resolved)$');
  const remotesWith = (key: string, matches: (value: string) => boolean) =>
    settings.flatMap(([name, value]) =>
      name.endsWith(`.${key}`) && matches(value) ? name.slice('remote.'.length, -key.length - 1) : [],
    );
  const all = remotesWith('url', () => true);
  // `gh repo set-default` writes the first.
  const ranked = [
    ...remotesWith('gh-resolved', (value) => value === 'base'),
    ...USUAL_REMOTES,
    ...all,
  ].filter((name) => all.includes(name));
  const matching = repository ? remotesWith('url', (url) => isUrlOf(repository, url)) : all;
  const name = ranked.find((remote) => matching.includes(remote));
  if (name) return { name, isDefault: name === ranked[0] };
  throw new KtrdrError(
    'pull-request-not-found',
    `This repository has no remote${repository ? ` for ${repository}` : ''}`,
    {
      hint: "Add the one that has the pull request, with 'git remote add upstream URL'.",
    },
  );
}

function isUrlOf(repository: string, url: string): boolean {
  const path = url.replace(/(\.git)?\/*$/, '').replaceAll(':', '/');
  return path.toLowerCase().endsWith(`/${repository.toLowerCase()}`);
}

/** Fetches the pull request's commits, and moves no ref. Returns its ref on the remote, and its head. */
export async function fetchPullRequest(
  target: GitTarget,
  remote: string,
  number: number,
  { signal }: Operation,
): Promise<{ ref: string; commit: string }> {
  // GitHub's, Gitea's and Forgejo's, then GitLab's.
  const refs = [`refs/pull/${number}/head`, `refs/merge-requests/${number}/head`];
  const { status, stdout, stderr } = await tryGit(target, ['ls-remote', '--', remote, ...refs], { signal });
  if (status !== 0) {
    throw new KtrdrError('git-failed', `The remote ${remote} could not be read: ${stderr.trim()}`, {
      hint: `Check that 'git fetch ${remote}' works without asking for a password, then repeat the command.`,
    });
  }
  const [commit, ref] =
    lines(stdout)
      .map((line) => line.split('\t'))
      .find(([, name = '']) => refs.includes(name)) ?? [];
  if (!commit || !ref) {
    throw new KtrdrError('pull-request-not-found', `The remote ${remote} has no pull request ${number}`, {
      hint: "Check the number, or give the pull request's URL. GitLab drops the ref 14 days after a merge request closes, and Bitbucket Cloud has none: name the branch instead.",
    });
  }
  // An empty refmap keeps the user's own refspecs from storing it, before the caller has marked its commits.
  const options = ['--no-tags', '--no-recurse-submodules', '--no-write-fetch-head', '--refmap='];
  await git(target, ['fetch', ...options, '--', remote, ref], { signal });
  return { ref, commit };
}

export function isPullRequestRef(ref: string): boolean {
  return /^refs\/(pull|merge-requests)\//.test(ref);
}
