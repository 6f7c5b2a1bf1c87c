// Reads and makes commits with plumbing, so that no hook runs and no work tree is read.
import { KtrdrError } from '../system/errors.ts';
import { git, tryGit } from './git.ts';

/** Long enough to type a passphrase or touch a key. */
const SIGNING_TIMEOUT_MS = 120_000;

export interface Author {
  name: string;
  email: string;
}

export interface Commit {
  id: string;
  parents: string[];
  /** `date` is in git's raw form, with its time zone. */
  author: Author & { date: string };
  subject: string;
  message: string;
}

export interface NewCommit {
  tree: string;
  parent: string;
  message: string;
  /** Default: the user, now. */
  author?: Commit['author'];
  /** Signs it with the user's key. */
  sign?: boolean;
}

/** The commits that `rev-list` selects with these arguments, parents first. */
export async function listCommits(gitDir: string, ...selection: string[]): Promise<Commit[]> {
  const format = ['--format=%x00%H%n%P%n%an%n%ae%n%ad%n%s%n%B%x00', '--date=raw', '--encoding=UTF-8'];
  const output = await git({ gitDir }, [
    'rev-list',
    '--reverse',
    '--topo-order',
    ...format,
    ...selection,
    '--',
  ]);
  return [...output.matchAll(/\0([^\0]*)\0/g)].map(([, entry = '']) => {
    const [id = '', parents = '', name = '', email = '', date = '', subject = '', ...rest] =
      entry.split('\n');
    const author = { name, email, date };
    return { id, parents: parents.split(' ').filter(Boolean), author, subject, message: rest.join('\n') };
  });
}

export function treeOf(gitDir: string, commit: string): Promise<string> {
  return git({ gitDir }, ['rev-parse', '--verify', `${commit}^{tree}`]);
}

export async function hasObject(gitDir: string, id: string): Promise<boolean> {
  return (await tryGit({ gitDir }, ['cat-file', '-e', id])).status === 0;
}

/** The user, or ktrdr where git knows no name. */
export async function authorOf(gitDir: string): Promise<Author> {
  const { stdout } = await tryGit({ gitDir }, ['var', 'GIT_AUTHOR_IDENT']);
  const [, name, email] = /^(.+) <(.*)>/.exec(stdout) ?? [];
  return name && email ? { name, email } : { name: 'ktrdr', email: 'ktrdr@localhost' };
}

export async function commitTree(
  gitDir: string,
  { tree, parent, message, author, sign }: NewCommit,
): Promise<string> {
  const { name, email } = await authorOf(gitDir);
  const identity = ['-c', `user.name=${name}`, '-c', `user.email=${email}`];
  const args = [...identity, 'commit-tree', sign ? '--gpg-sign' : '--no-gpg-sign', '-p', parent, tree];
  const input = `${message.trim()}\n`;
  const env = author && {
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_AUTHOR_DATE: `@${author.date}`,
  };
  if (!sign) return git({ gitDir }, args, { input, env });

  const { status, stdout, stderr } = await tryGit({ gitDir }, args, {
    input,
    env,
    timeoutMs: SIGNING_TIMEOUT_MS,
  });
  if (status === 0) return stdout.trim();
  const cause = stderr.trim() || 'no passphrase was given in time';
  throw new KtrdrError('signing-failed', `git could not sign a commit, as commit.gpgSign asks: ${cause}`, {
    hint: 'Unlock your key in gpg-agent or ssh-agent, for as long as the run takes, or turn commit.gpgSign off.',
  });
}

/** `commit-tree` ignores this setting. */
export async function signsCommits(gitDir: string): Promise<boolean> {
  return (await tryGit({ gitDir }, ['config', '--type=bool', 'commit.gpgSign'])).stdout.trim() === 'true';
}

/** Signs a commit that nothing keeps, so that a missing key shows before the work and not after it. */
export async function assertCanSign(gitDir: string, parent: string): Promise<void> {
  if (!(await signsCommits(gitDir))) return;
  await commitTree(gitDir, { tree: await treeOf(gitDir, parent), parent, message: 'Test', sign: true });
}
