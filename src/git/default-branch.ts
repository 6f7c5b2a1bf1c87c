// The branch that work is merged into, and where a checkout stands against it.
import { lines } from '../system/text.ts';
import { type GitTarget, git, tryGit, withoutFilters } from './git.ts';
import { currentBranch, listRefs, remoteBranchOf } from './refs.ts';

export interface DefaultBranch {
  name: string;
  /** The local branch and its copies on `origin` and `upstream`, as far as they exist. The local one is first. */
  refs: string[];
}

/** Other remotes may be colleagues' forks, and a merge there is no merge of the project's. */
const REMOTES = ['origin', 'upstream'];
const USUAL_NAMES = ['main', 'master', 'trunk'];

/** The remote's default branch, or else a branch with one of the usual names, or else the main checkout's. */
export async function defaultBranchOf(commonDir: string): Promise<DefaultBranch | undefined> {
  const repository = { gitDir: commonDir };
  const heads = REMOTES.map((remote) => `refs/remotes/${remote}/HEAD`);
  const ofRemotes = lines(await git(repository, ['for-each-ref', '--format=%(symref:lstrip=3)', ...heads]));
  const names = [...ofRemotes, ...USUAL_NAMES, (await currentBranch(repository)) ?? []].flat();
  const refsOf = (name: string) => [
    `refs/heads/${name}`,
    ...REMOTES.map((remote) => `refs/remotes/${remote}/${name}`),
  ];
  const existing = await listRefs(repository, names.flatMap(refsOf));
  return names
    .map((name) => ({ name, refs: refsOf(name).filter((ref) => existing.includes(ref)) }))
    .find(({ refs }) => refs.length > 0);
}

export function remotesOf({ name, refs }: DefaultBranch): string[] {
  return refs.flatMap((ref) => remoteBranchOf(ref)?.slice(0, -name.length - 1) ?? []);
}

/** How many commits HEAD has that no copy of the default branch has, and the reverse. Undefined before a first commit. */
export async function distanceFrom(
  { gitDir }: GitTarget,
  { refs }: DefaultBranch,
): Promise<{ ahead: number; behind: number } | undefined> {
  const count = (...range: string[]) => tryGit({ gitDir }, ['rev-list', '--count', ...range, '--']);
  const [ahead, behind] = await Promise.all([
    count('HEAD', '--not', ...refs),
    count(...refs, '--not', 'HEAD'),
  ]);
  return ahead.status === 0 ? { ahead: Number(ahead.stdout), behind: Number(behind.stdout) } : undefined;
}

/** The number of changed and untracked files, or undefined if git can't read the checkout. It runs none of its files. */
export async function countUncommitted(checkout: GitTarget): Promise<number | undefined> {
  // Looking into a submodule's files would start git there, under whatever config was left in it.
  const args = ['status', '--porcelain', '--untracked-files=all', '--ignore-submodules=dirty'];
  const { status, stdout } = await tryGit(checkout, args, { env: await withoutFilters(checkout) });
  return status === 0 ? lines(stdout).length : undefined;
}
