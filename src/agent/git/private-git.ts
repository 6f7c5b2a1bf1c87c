import { rmSync, unwatchFile, watchFile } from 'node:fs';
import { join } from 'node:path';
import { commitTree, signsCommits, treeOf } from '../../git/commits.ts';
import { fastForward } from '../../git/fast-forward.ts';
import { receivePack } from '../../git/packs.ts';
import { filterCommits, seedFilteredFiles } from '../../git/private-filters.ts';
import { writeSeed } from '../../git/private-seed.ts';
import { copyReachableObjects } from '../../git/reachable-objects.ts';
import { deleteRef, type Head, isAncestor, readHead, setRef } from '../../git/refs.ts';
import { addedGitlinks } from '../../git/submodules.ts';
import { newRescueRef } from '../../git/work.ts';
import { rewrittenPaths } from '../../sandbox/files/filter-state.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { markUntrustedCommits } from '../../sandbox/trust/commits.ts';
import { secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { chownForCommit } from '../../sandbox/worktree/foreign-files.ts';
import type { ErrorCode } from '../../system/error-codes.ts';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { listFolder, uniqueSuffix } from '../../system/files.ts';
import { notice, type Operation, withoutRepeatedNotices } from '../../system/operation.ts';
import type { RunOptions } from '../../system/process.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { lines } from '../../system/text.ts';
import { agentPath, INSIDE } from '../container/mounts.ts';
import type { Processes } from '../container/processes.ts';
import { Spool } from '../spool.ts';
import type { AgentGit, FilesSnapshot } from '../types.ts';

const STATE_VERSION = 1;
const SCRIPT_TIMEOUT_MS = 10 * 60_000;
const WATCH_INTERVAL_MS = 1000;

/** Where the agent's commits wait on the host. */
export function agentRef({ id }: Sandbox): string {
  return `refs/ktrdr/agent/${id}`;
}

/** The agent's private git folder, from which its commits reach the sandbox's branch. */
export class PrivateGit implements AgentGit {
  readonly #sandbox: Sandbox;
  readonly #processes: Processes;
  readonly #operation: Operation;
  readonly #ref: string;
  /** The host's HEAD when the two last agreed. It is stored too, to survive a crash. */
  #base: Head;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(sandbox: Sandbox, processes: Processes, operation: Operation, base: Head) {
    this.#sandbox = sandbox;
    this.#processes = processes;
    this.#operation = withoutRepeatedNotices(operation);
    this.#ref = agentRef(sandbox);
    this.#base = base;
  }

  static async open(sandbox: Sandbox, processes: Processes, operation: Operation): Promise<PrivateGit> {
    const head = await readHead(sandbox.gitDir);
    const earlier = readState<Head>(agentPath(sandbox, 'base.json'), STATE_VERSION);
    const git = new PrivateGit(sandbox, processes, operation, earlier ?? head);
    // The private folder of an earlier release relies on objects that have never been copied.
    if (earlier) await copyReachableObjects(sandbox, [earlier.commit], agentPath(sandbox, 'objects'));
    const waiting = earlier && (await git.#tryCollect());
    const unmoved = earlier?.ref === head.ref && earlier?.commit === head.commit;
    if (waiting && unmoved && (await isAncestor(sandbox.gitDir, head.commit, waiting))) {
      notice(operation, {
        code: 'commits-resumed',
        subject: git.#ref,
        message: `Continuing from the agent's earlier commits, which wait in ${git.#ref}`,
      });
      await git.#reset(head, waiting);
    } else {
      await git.#restart(head, waiting);
    }
    return git;
  }

  get base(): string {
    return this.#base.commit;
  }

  async tree(): Promise<string> {
    return (await this.snapshot()).tree;
  }

  snapshot(): Promise<FilesSnapshot> {
    return this.#enqueue(async () => {
      await chownForCommit(this.#sandbox, this.#operation);
      const commit = await this.#import('snapshot');
      return { commit, tree: await treeOf(this.#sandbox.gitDir, commit) };
    });
  }

  async commit(message: string, given?: string, { squash = false } = {}): Promise<string | undefined> {
    const { gitDir } = this.#sandbox;
    const tree = given ?? (await this.tree());
    return this.#enqueue(async () => {
      const sign = await signsCommits(gitDir);
      // The agent has no key, so its own commits are unsigned.
      const own = squash || sign ? undefined : await this.#tryCollect();
      // If the agent rewrote the branch's history or left it, its work becomes one commit on the base.
      const parent = own && (await isAncestor(gitDir, this.base, own)) ? own : this.base;
      const isCommitted = tree === (await treeOf(gitDir, parent));
      const tip = isCommitted
        ? parent
        : await commitTree(gitDir, { tree, parent, message: secretMask(this.#sandbox)(message), sign });
      if (tip === this.base) return undefined;
      await this.#keep(tip);
      return this.#advanceTo(tip);
    });
  }

  advance(): Promise<string | undefined> {
    return this.#enqueue(async () => {
      const tip = await this.#collect();
      return tip && this.#advanceTo(tip);
    });
  }

  sync({ discard = false } = {}): Promise<void> {
    const { gitDir } = this.#sandbox;
    return this.#enqueue(async () => {
      await this.#restart(await readHead(gitDir), discard ? undefined : await this.#tryCollect());
      if (discard) await deleteRef(gitDir, this.#ref);
    });
  }

  /** Brings the agent's commits into the project's repository, and leaves the branch alone. */
  async collect(): Promise<void> {
    await this.#enqueue(() => this.#collect());
  }

  /** Collects commits as they are made during `work`, so that they are on the host even if we are killed. */
  async whileCollecting<T>(work: () => Promise<T>): Promise<T> {
    const log = join(agentPath(this.#sandbox, 'git'), 'logs', 'HEAD');
    // The collection at the end fails in the same way, and reports it.
    const collect = () => void this.collect().catch(() => {});
    watchFile(log, { interval: WATCH_INTERVAL_MS, persistent: false }, collect);
    return work().finally(() => unwatchFile(log, collect));
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Moves the sandbox's branch from the base to the agent's collected `tip`, or says why that isn't safe. */
  async #advanceTo(tip: string): Promise<string> {
    const { gitDir } = this.#sandbox;
    const refusal = (code: ErrorCode, reason: string, advice: string) =>
      new KtrdrError(code, `The agent's commits stay in ${this.#ref}, because ${reason}`, {
        hint: `Its changes are in the folder. ${advice}`,
      });
    const [nested] = await addedGitlinks(gitDir, this.base, tip);
    if (nested) {
      const advice = `Git obeys the config in ${nested}/.git: delete that, then commit.`;
      throw refusal('nested-repository', `they link to a repository at ${nested}`, advice);
    }
    if (!(await isAncestor(gitDir, this.base, tip))) {
      const advice = `To accept that: git reset ${this.#ref}`;
      throw refusal('history-rewritten', "they rewrite the branch's history", advice);
    }
    if (!(await fastForward(gitDir, this.#base, tip)))
      throw refusal('branch-moved', "the sandbox's branch has moved", 'Commit them there.');
    // The agent's git must continue from the host's commits, which the filters may have given other ids.
    await this.#reset({ ...this.#base, commit: tip }, tip);
    return tip;
  }

  /** Copies the agent's commits since the base to the host, and returns the newest, if there is any. */
  async #collect(): Promise<string | undefined> {
    const tip = await this.#import('export');
    if (tip === this.base) return undefined;
    await this.#keep(tip);
    return tip;
  }

  async #keep(tip: string): Promise<void> {
    await markUntrustedCommits(this.#sandbox, tip, this.base);
    await setRef(this.#sandbox.gitDir, this.#ref, tip);
  }

  /** Copies the commit that the script exports to the host, through the trusted filters, and returns its id there. */
  async #import(verb: 'export' | 'snapshot'): Promise<string> {
    const { gitDir } = this.#sandbox;
    const file = agentPath(this.#sandbox, 'incoming.pack');
    rmSync(file, { force: true });
    const pack = new Spool(file);
    try {
      const tip = await this.#script([verb, this.base], { onStdout: pack.write }).finally(pack.close);
      if (tip === this.base) return tip;
      await receivePack(gitDir, file);
      return await filterCommits(gitDir, this.base, tip, secretMask(this.#sandbox));
    } finally {
      rmSync(file, { force: true });
    }
  }

  /** Like `#collect`, but a private folder that the agent has corrupted doesn't stop a new start. */
  #tryCollect(): Promise<string | undefined> {
    return this.#collect().catch((error: unknown) => {
      if (!hasCode(error, 'agent-git-failed', 'git-failed')) throw error;
      notice(this.#operation, {
        code: 'commits-not-collected',
        subject: this.#sandbox.name,
        message: `The agent's earlier commits can't be collected: ${messageOf(error)}`,
        hint: "Their changes are still in the sandbox's folder.",
      });
      return undefined;
    });
  }

  async #restart(head: Head, waiting: string | undefined): Promise<void> {
    const { gitDir, id } = this.#sandbox;
    if (waiting && !(await isAncestor(gitDir, waiting, head.commit))) {
      const ref = newRescueRef(id);
      await setRef(gitDir, ref, waiting);
      notice(this.#operation, {
        code: 'commits-set-aside',
        subject: ref,
        message: `The agent's earlier commits are not on the branch. They are kept in ${ref}`,
      });
    }
    await this.#reset(head, head.commit);
  }

  async #reset(base: Head, tip: string): Promise<void> {
    // Docker Desktop can miss that the host replaced a file, so no path is used twice.
    const name = uniqueSuffix();
    const seeds = join(agentPath(this.#sandbox, 'kit'), 'seeds');
    for (const old of listFolder(seeds)) rmSync(join(seeds, old), { recursive: true });
    const seed = join(seeds, name);
    const refs = await copyReachableObjects(
      this.#sandbox,
      [base.commit, tip],
      agentPath(this.#sandbox, 'objects'),
    );
    await writeSeed(this.#sandbox, base, seed, { objects: INSIDE.objects, refs });
    await seedFilteredFiles(this.#sandbox.gitDir, tip, seed, rewrittenPaths(this.#sandbox));
    await this.#script(['reset', tip, `${INSIDE.kit}/seeds/${name}`]);
    this.#record(base);
  }

  /** Runs git/private-folder.sh, and returns the object id that it reports. */
  async #script(args: string[], streams?: RunOptions): Promise<string> {
    // With `onLine`, only the end of the output is kept.
    const options = { ...streams, timeoutMs: SCRIPT_TIMEOUT_MS, onLine: () => {} };
    const { status, stderr } = await this.#processes.script([`${INSIDE.kit}/git.sh`, ...args], options);
    const lastLines = lines(stderr).slice(-10);
    const id = lastLines.at(-1) ?? '';
    if (status === 0 && /^[\da-f]{40,64}$/.test(id)) return id;
    throw new KtrdrError('agent-git-failed', `git failed in the agent's container: ${lastLines.join('\n')}`, {
      hint: "The agent's changes are in the sandbox's folder. 'ktrdr agent exec -- git status' shows what git sees there.",
    });
  }

  #record(base: Head): void {
    writeState(agentPath(this.#sandbox, 'base.json'), STATE_VERSION, base);
    this.#base = base;
  }
}
