import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { type PullRequestName, parsePullRequest } from '../git/pull-requests.ts';
import { recentBranches, resolveCommit } from '../git/refs.ts';
import { discoverRepository, type Repository } from '../git/repository.ts';
import { KtrdrError } from '../system/errors.ts';
import { homePath, readText, workingFolder, writeAtomic } from '../system/files.ts';
import { notice, type Operation, type ProgressEvent, step } from '../system/operation.ts';
import { shellWord, slugify } from '../system/text.ts';
import type { HookPolicy } from './apply/hooks.ts';
import { loadCatalog } from './catalog.ts';
import { type CreateOptions, createSandbox } from './create.ts';
import { findSandbox } from './find.ts';
import { initSandbox } from './init.ts';
import { movePullRequest, pullRequestBranch } from './pull-request.ts';
import { agentProcess } from './record/agent.ts';
import { sandboxesNamed } from './record/names.ts';
import { hasFolder, type Sandbox } from './record/sandbox.ts';
import { readTrust } from './record/trust.ts';
import { sandboxStatus } from './status.ts';
import { up } from './up.ts';
import { warnOfUse } from './use.ts';
import { lookUpBranch } from './worktree/branch.ts';
import { type Checkout, checkoutsOf, innermostCheckout, repositoryHolding } from './worktree/checkouts.ts';

export interface SwitchOptions extends HookPolicy, Operation {
  /** A sandbox, a branch, `REMOTE/BRANCH`, `pr:N`, a pull request's URL, `-` for the previous folder, or `^` for the main checkout. */
  target: string;
  /** Any folder of the project. Default: the current one. */
  cwd?: string;
  /** Where a new branch starts. Default: HEAD. */
  base?: string;
  /** For a sandbox that is created or adopted: `main`, a snapshot or a sandbox. */
  dataFrom?: string;
  /** False leaves the stack as it is. */
  up?: boolean;
  /** Called once the folder is there, before the stack starts. A start can fail, and is fixed in that folder. */
  onArrival?: (switched: Switched) => void;
}

export interface Switched {
  path: string;
  outcome: 'found' | 'updated' | 'created' | 'adopted';
  /** Absent for a checkout that isn't a sandbox, such as the main one. Its stack is left alone. */
  sandbox?: Sandbox;
}

interface Request extends SwitchOptions {
  cwd: string;
  all: Sandbox[];
  repository: Repository;
  checkouts: Checkout[];
}

/** Leaves room for a suffix, and for the project's and a service's name in a host name. */
const MAX_DERIVED_NAME = 40;

/** Finds, adopts or creates the sandbox for `target`, and starts it. It can always be repeated. */
export async function switchTo(options: SwitchOptions): Promise<Switched> {
  const cwd = workingFolder(options.cwd);
  const { all } = await loadCatalog(options);
  const repository = await repositoryHolding(cwd, all);
  const checkouts = repository ? await checkoutsOf(repository, all) : [];
  const switched = repository
    ? await reach({ ...options, cwd, all, repository, checkouts })
    : found(await findSandbox({ ...options, name: options.target }));
  const { sandbox, outcome } = switched;

  const isNew = outcome === 'created' || outcome === 'adopted';
  if (!isNew && options.dataFrom !== undefined) {
    const message = `Nothing was created, so no data was copied from ${options.dataFrom}`;
    const hint = "To replace a sandbox's data, use 'ktrdr sandbox snapshot restore'.";
    notice(options, { code: 'data-kept', subject: options.target, message, hint });
  }
  const destination = sandbox ?? repository;
  const from = innermostCheckout(checkouts, cwd)?.path ?? cwd;
  if (destination && from !== switched.path) writeAtomic(previousFile(destination), from);
  if (!sandbox) await warnOfUse({ ...options, cwd: switched.path });
  options.onArrival?.(switched);

  if (!sandbox || options.up === false) return switched;
  return (await needsStart(sandbox, options))
    ? { ...switched, sandbox: await up(sandbox, options) }
    : switched;
}

/** Going to a sandbox must be quick, must not run its jobs and hooks again, and must not disturb an agent's work. */
async function needsStart(sandbox: Sandbox, operation: Operation): Promise<boolean> {
  if (agentProcess(sandbox.id)) return false;
  return (
    readTrust(sandbox.id).outdated === true || (await sandboxStatus(sandbox, operation)).status !== 'running'
  );
}

async function reach(request: Request): Promise<Switched> {
  const { target, repository, all } = request;
  if (target === '-') return visit(previousFolder(repository), request);
  if (target === '^') return visit(repository.mainPath ?? repository.commonDir, request);
  const pullRequest = parsePullRequest(target);
  if (pullRequest) return reachPullRequest(pullRequest, request);

  const usable = all.filter(isFinished);
  const ours = usable.filter(({ commonDir }) => commonDir === repository.commonDir);
  const exact = usable.find(({ id }) => id === target) ?? ours.find(({ name }) => name === target);
  if (exact) return visit(exact.path, request);
  const { name, ref } = await lookUpBranch(repository, target, request);
  const [similar] = ref ? [] : await sandboxesNamed(ours, target);
  if (similar) return visit(similar.path, request);
  if (!ref && request.base === undefined) await assertMeantAsBranch(request);
  const switched = await reachBranch(name, request, { branch: target, fetch: false });
  if (!ref && switched.outcome === 'created')
    step(request, `${name} is a new branch, from ${request.base ?? 'HEAD'}`);
  return switched;
}

/** A new branch from HEAD with such a name would pass for the pull request, tag or commit that the user wanted. */
async function assertMeantAsBranch({ target, repository }: Request): Promise<void> {
  const number = /^[#!]?(\d{1,6})$/.exec(target)?.[1];
  if (!number && !(await resolveCommit(repository, target))) return;
  const meant = number
    ? `For the pull request: ktrdr switch pr:${number}`
    : `For a sandbox of that tag or commit: ktrdr switch NAME --base ${shellWord(target)}`;
  throw new KtrdrError('usage', `There is no branch ${target}`, {
    hint: `${meant}\nFor a new branch of that name, add --base HEAD.`,
  });
}

async function reachPullRequest(name: PullRequestName, request: Request): Promise<Switched> {
  const { branch, moveTo } = await pullRequestBranch(request.repository, name, request);
  // The branch exists because it was just fetched, which is no news.
  const onEvent = (event: ProgressEvent) =>
    (event.type === 'notice' && event.code === 'branch-exists') || request.onEvent?.(event);
  const switched = await reachBranch(branch, { ...request, onEvent }, { untrusted: true });
  if (!moveTo) return switched;
  if (!switched.sandbox) throw checkedOutInMain(branch);
  const sandbox = await movePullRequest(switched.sandbox, { branch, moveTo }, request);
  return { ...switched, sandbox, outcome: switched.outcome === 'found' ? 'updated' : switched.outcome };
}

/** git has a branch in one checkout at most, so one that has it already is the place to go. */
async function reachBranch(
  branch: string,
  request: Request,
  creating: Pick<CreateOptions, 'branch' | 'fetch' | 'untrusted'>,
): Promise<Switched> {
  const holder = request.checkouts.find((checkout) => checkout.branch === branch);
  const { path = '', sandbox: known } = holder ?? {};
  if (holder && (known ? isFinished(known) : holder.isMain)) return visit(path, request);
  if (holder && !known && !existsSync(path)) {
    const message = `Branch ${branch} is checked out in ${path}, which is gone`;
    const hint = `If it was deleted for good: git worktree remove ${shellWord(path)}`;
    throw new KtrdrError('folder-missing', message, { hint });
  }
  const name = known?.name ?? (await freeName(branch, request));
  if (holder && existsSync(path) && known?.origin !== 'created') {
    const { sandbox } = await initSandbox({ ...request, ...creating, cwd: path, name });
    return { path, outcome: 'adopted', sandbox };
  }
  const sandbox = await createSandbox({ ...request, branch, ...creating, name });
  return { path: sandbox.path, outcome: 'created', sandbox };
}

/** Goes to a folder as it is, without making it a sandbox. */
async function visit(path: string, request: Request): Promise<Switched> {
  const sandbox = request.all.find((known) => known.path === path);
  return sandbox ? found(await findSandbox({ ...request, name: sandbox.id })) : { path, outcome: 'found' };
}

function found(sandbox: Sandbox): Switched {
  return { path: sandbox.path, outcome: 'found', sandbox };
}

/** False for one that a repeat of `create` or `init` would finish or take over. */
function isFinished(sandbox: Sandbox): boolean {
  return hasFolder(sandbox) && (!sandbox.pending || sandbox.pending.verb === 'destroy');
}

/**
 * The branch's name as a sandbox's, with a number if that is taken. It is never another branch's name, which would then
 * lead here. A branch that is named after a sandbox's id loses the project's part.
 */
async function freeName(branch: string, { all, repository }: Request): Promise<string> {
  const sandboxes = all.filter((one) => one.commonDir === repository.commonDir && isFinished(one));
  const branches = (await recentBranches(repository)).filter(({ name }) => name !== branch);
  const taken = new Set([...sandboxes, ...branches].map(({ name }) => name));
  const stem = slugify(slugify(branch.replace(/^[\w-]+?--/, '')).slice(0, MAX_DERIVED_NAME)) || 'branch';
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  return name;
}

function checkedOutInMain(branch: string): KtrdrError {
  return new KtrdrError(
    'branch-diverged',
    `The pull request has new commits, but the main checkout has its branch, ${branch}`,
    {
      hint: 'Check out another branch there, then repeat the command.',
    },
  );
}

function previousFile({ commonDir }: Repository): string {
  return homePath('cache', `previous-${createHash('sha256').update(commonDir).digest('hex').slice(0, 16)}`);
}

function previousFolder(repository: Repository): string {
  const path = readText(previousFile(repository));
  if (path && existsSync(path)) return path;
  const message = path
    ? `The previous folder, ${path}, is gone`
    : "There has been no 'switch' in this repository yet";
  throw new KtrdrError('not-found', message, { hint: "'ktrdr switch' with no argument offers a list." });
}

export interface SwitchTarget {
  /** What to give `switchTo`. */
  target: string;
  kind: 'main checkout' | 'sandbox' | 'worktree' | 'branch' | 'remote branch';
  branch?: string;
}

/** Where `switch` can go from `cwd`: the checkouts, and then the other branches, newest first. */
export async function switchTargets(options: Operation & { cwd?: string } = {}): Promise<SwitchTarget[]> {
  const cwd = workingFolder(options.cwd);
  const { all } = await loadCatalog(options);
  const repository = (await repositoryHolding(cwd, all)) ?? (await discoverRepository(cwd));
  const checkouts = (await checkoutsOf(repository, all)).filter(({ path }) => existsSync(path));
  const places = checkouts.flatMap(({ sandbox, isMain, branch }): SwitchTarget[] => {
    if (sandbox) return [{ target: sandbox.name, kind: 'sandbox', branch }];
    // A sandbox's name comes before a branch's.
    const isHidden = checkouts.some((other) => other.sandbox?.name === branch);
    if (isMain) return [{ target: branch && !isHidden ? branch : '^', kind: 'main checkout', branch }];
    return branch ? [{ target: branch, kind: 'worktree', branch }] : [];
  });
  const branches = await recentBranches(repository);
  const local = new Set(branches.flatMap(({ name, remote }) => (remote ? [] : name)));
  const others = branches.flatMap(({ name, remote }): SwitchTarget[] => {
    if (remote)
      return local.has(name) ? [] : [{ target: `${remote}/${name}`, kind: 'remote branch', branch: name }];
    return places.some(({ branch }) => branch === name)
      ? []
      : [{ target: name, kind: 'branch', branch: name }];
  });
  return [...places, ...others];
}
