// Brings a mirror up to date with the project on the user's machine.
import { chmodSync, createWriteStream, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checkedOutBranches, detachAt, switchBranch } from '../../git/checkout.ts';
import {
  initRepository,
  type Refs,
  type RepositoryTraits,
  readRefs,
  replaceRefs,
  storePack,
  swapRef,
} from '../../git/packs.ts';
import { isAncestor, resolveCommit } from '../../git/refs.ts';
import { keepIgnored } from '../../git/repository.ts';
import { type Worktree, withRepository } from '../../git/worktrees.ts';
import { readSettingsText, SETTINGS_FILE } from '../../project/settings.ts';
import { distrustSandbox } from '../../sandbox/distrust.ts';
import { agentProcess } from '../../sandbox/record/agent.ts';
import { withSandbox } from '../../sandbox/record/lock.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { markUntrustedCommits } from '../../sandbox/trust/commits.ts';
import { isUntrustedSource } from '../../sandbox/trust/state.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { makeFolder, writeAtomic } from '../../system/files.ts';
import { notice } from '../../system/operation.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { unpack } from '../../system/tar.ts';
import { servedWorker } from '../../system/worker.ts';
import { BRANCHES, COPIED_REFS } from '../transfer/refs.ts';
import { checkoutOf, folderOf, type MirrorName } from './location.ts';
import type { Peer } from './serve.ts';

/** The pack comes on stdin. */
export interface Commits {
  mirror: MirrorName;
  traits: RepositoryTraits;
  /** The main checkout's commit. */
  head: string;
  refs: Refs;
  agreed: Refs;
  /** Tips with commits that no one has reviewed. */
  untrusted: string[];
}

/** Returns the branches as they now are. */
export async function receiveCommits(sent: Commits, peer: Peer): Promise<Refs> {
  const checkout = checkoutOf(sent.mirror);
  const { gitDir } = checkout;
  await withRepository(gitDir, peer, () => initRepository(checkout.path, sent.traits));
  await withInput(peer, (file) => storePack(gitDir, file));
  if ((await resolveCommit(checkout, 'HEAD')) !== sent.head) await moveHead(checkout, sent.head);
  for (const tip of sent.untrusted) await markUntrustedCommits(checkout, tip);

  const others = Object.entries(sent.refs).filter(([ref]) => !ref.startsWith(BRANCHES));
  await replaceRefs(gitDir, await readRefs(gitDir, COPIED_REFS), Object.fromEntries(others));
  await followBranches(sent, peer);
  return readRefs(gitDir, [BRANCHES]);
}

/** It is detached, so that any branch is free for a sandbox. */
async function moveHead(checkout: Worktree, commit: string): Promise<void> {
  // The user's settings may differ from the committed ones, and a run may be using them.
  const file = join(checkout.path, SETTINGS_FILE);
  const settings = readSettingsText(file);
  await detachAt(checkout, commit);
  if (settings !== undefined) writeAtomic(file, settings, 0o644);
}

/** A branch follows the user's, unless that would drop commits that were made here. */
async function followBranches({ mirror, refs, agreed }: Commits, peer: Peer): Promise<void> {
  const checkout = checkoutOf(mirror);
  const { gitDir } = checkout;
  const [ours, holders] = [await readRefs(gitDir, [BRANCHES]), await checkedOutBranches(checkout)];
  // The existing ones come first, as a deleted `a` makes way for `a/b`.
  for (const ref of new Set([...Object.keys(ours), ...Object.keys(refs)])) {
    const [from, to, branch] = [ours[ref], refs[ref], ref.slice(BRANCHES.length)];
    if (!ref.startsWith(BRANCHES) || from === to || (from && to === agreed[ref])) continue;
    const holder = holders.get(branch);
    let obstacle: string | undefined;
    if (from && from !== agreed[ref] && !(to && (await isAncestor(gitDir, from, to))))
      obstacle = 'it has commits that yours lacks';
    else if (holder) obstacle = to && (await moveSandbox(holder, branch, to, peer));
    else if (!(await swapRef(gitDir, ref, from, to))) obstacle = 'git refused to move it';
    const message = `${branch} on ${servedWorker()} doesn't have your latest commits: ${obstacle}`;
    if (to && obstacle) notice(peer, { code: 'branch-not-sent', subject: branch, message });
  }
}

/** Checks the commit out in the sandbox that has the branch. Returns why not, if it can't. */
async function moveSandbox(
  gitDir: string,
  branch: string,
  commit: string,
  peer: Peer,
): Promise<string | undefined> {
  const sandbox = allRecords().find((record) => record.gitDir === gitDir);
  if (!sandbox) return 'it is checked out there';
  if (agentProcess(sandbox.id)) return 'an agent is at work on it';
  try {
    if (await isUntrustedSource(sandbox, commit)) await distrustSandbox(sandbox, peer);
    await withSandbox(sandbox, peer, (current) => switchBranch(current, branch, commit));
    return undefined;
  } catch (error) {
    if (hasCode(error, 'git-failed', 'sandbox-unfinished', 'folder-missing')) return messageOf(error);
    throw error;
  }
}

/** The archive comes on stdin. Its paths start from the mirror's folder, and these from its checkout. */
export interface Files {
  mirror: MirrorName;
  /** git must ignore these, though it may be the user's own ignore files that name them. */
  ignored: string[];
  removed: string[];
}

/** Returns the mirror's folder. */
export async function receiveFiles({ mirror, ignored, removed }: Files, peer: Peer): Promise<string> {
  const checkout = checkoutOf(mirror);
  for (const file of removed) rmSync(join(checkout.path, file), { force: true });
  await withInput(peer, async (file) => {
    await unpack(file, `${file}-files`, { keepModes: true });
    moveFiles(`${file}-files`, folderOf(mirror));
  });
  await keepIgnored(checkout, ignored);
  return folderOf(mirror);
}

/** Each file is replaced in one step, since a run may be making a sandbox from them. */
function moveFiles(from: string, to: string): void {
  makeFolder(to);
  chmodSync(to, statSync(from).mode);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (entry.isDirectory()) moveFiles(join(from, entry.name), join(to, entry.name));
    else renameSync(join(from, entry.name), join(to, entry.name));
  }
}

/** Calls `use` only once all of the input has come. */
function withInput({ stdin, signal }: Peer, use: (file: string) => Promise<void>): Promise<void> {
  return withScratchFolder(async (scratch) => {
    await pipeline(stdin, createWriteStream(join(scratch, 'input')), { signal });
    await use(join(scratch, 'input'));
  });
}
