import { unwatchFile, watchFile } from 'node:fs';
import { join } from 'node:path';
import { type Head, isAncestor, readHead, setRef } from '../../git/fast-forward.ts';
import { writeSeed } from '../../git/private-seed.ts';
import { newRescueRef } from '../../git/work.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { agentPath, INSIDE } from '../container/mounts.ts';
import type { Processes } from '../container/processes.ts';
import type { AgentGit } from '../types.ts';
import { advanceBranch, agentRef, collectCommits, gitScript } from './commits.ts';

const STATE_VERSION = 1;
const WATCH_INTERVAL_MS = 1000;

/** The agent's private git folder, from which its commits reach the sandbox's branch. */
export class PrivateGit implements AgentGit {
  readonly #sandbox: Sandbox;
  readonly #processes: Processes;
  readonly #operation: Operation;
  /** The host's HEAD when the two last agreed. It is stored too, to survive a crash. */
  #base: Head;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(sandbox: Sandbox, processes: Processes, operation: Operation, base: Head) {
    this.#sandbox = sandbox;
    this.#processes = processes;
    this.#operation = operation;
    this.#base = base;
  }

  static async open(sandbox: Sandbox, processes: Processes, operation: Operation): Promise<PrivateGit> {
    const head = await readHead(sandbox.gitDir);
    const earlier = readState<Head>(agentPath(sandbox, 'base.json'), STATE_VERSION);
    const git = new PrivateGit(sandbox, processes, operation, earlier ?? head);
    const waiting = earlier && (await git.#tryCollect());
    const unmoved = earlier?.ref === head.ref && earlier?.commit === head.commit;
    if (waiting && unmoved && (await isAncestor(sandbox.gitDir, head.commit, waiting))) {
      notice(operation, {
        code: 'commits-resumed',
        subject: agentRef(sandbox),
        message: `Continuing from the agent's earlier commits, which wait in ${agentRef(sandbox)}`,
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

  tree(): Promise<string> {
    return this.#enqueue(() => gitScript(this.#processes, 'tree', this.base));
  }

  commit(message: string, tree?: string): Promise<string | undefined> {
    return this.#enqueue(async () =>
      this.#advanceTo(await this.#collect({ message: `${message.trim()}\n`, tree })),
    );
  }

  advance(): Promise<string | undefined> {
    return this.#enqueue(async () => this.#advanceTo(await this.#collect()));
  }

  sync(): Promise<void> {
    return this.#enqueue(async () =>
      this.#restart(await readHead(this.#sandbox.gitDir), await this.#tryCollect()),
    );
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

  async #advanceTo(tip: string | undefined): Promise<string | undefined> {
    if (!tip) return undefined;
    await advanceBranch(this.#sandbox, this.#base, tip);
    this.#record({ ...this.#base, commit: tip });
    return tip;
  }

  #collect(commit?: { message: string; tree?: string }): Promise<string | undefined> {
    return collectCommits(this.#sandbox, this.#processes, this.base, commit);
  }

  /** Like `#collect`, but a private folder that the agent has corrupted doesn't stop a new start. */
  #tryCollect(): Promise<string | undefined> {
    return this.#collect().catch((error: unknown) => {
      if (!hasCode(error, 'agent-git-failed', 'git-failed')) throw error;
      const message = `The agent's earlier commits can't be collected: ${messageOf(error)}`;
      notice(this.#operation, {
        code: 'commits-not-collected',
        subject: this.#sandbox.name,
        message,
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
    await writeSeed(this.#sandbox, base, join(agentPath(this.#sandbox, 'kit'), 'seed'), INSIDE.objects);
    await gitScript(this.#processes, 'reset', tip);
    this.#record(base);
  }

  #record(base: Head): void {
    writeState(agentPath(this.#sandbox, 'base.json'), STATE_VERSION, base);
    this.#base = base;
  }
}
