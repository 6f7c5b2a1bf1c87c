import { rmSync, unwatchFile, watchFile } from 'node:fs';
import { join } from 'node:path';
import {
  addedGitlinks,
  fastForward,
  type Head,
  isAncestor,
  readHead,
  receivePack,
  setRef,
} from '../git/fast-forward.ts';
import { writeSeed } from '../git/private-seed.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { ExitCode, hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { RunOptions } from '../system/process.ts';
import { readState, writeState } from '../system/state-file.ts';
import { lines, timestamp } from '../system/text.ts';
import { agentPath, INSIDE } from './layout.ts';
import type { Processes } from './processes.ts';
import { Spool } from './spool.ts';
import type { AgentGit } from './types.ts';

const STATE_VERSION = 1;
const SCRIPT_TIMEOUT_MS = 10 * 60_000;
const WATCH_INTERVAL_MS = 1000;

/** The agent's private git folder, and the way from there to the sandbox's branch. */
export class PrivateGit implements AgentGit {
  readonly #sandbox: Sandbox;
  readonly #processes: Processes;
  readonly #operation: Operation;
  readonly #ref: string;
  /** The host's HEAD when the two last agreed. It is on record too, for after a crash. */
  #base: Head;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(sandbox: Sandbox, processes: Processes, operation: Operation, base: Head) {
    this.#sandbox = sandbox;
    this.#processes = processes;
    this.#operation = operation;
    this.#ref = `refs/ktrdr/agent/${sandbox.id}`;
    this.#base = base;
  }

  static async open(sandbox: Sandbox, processes: Processes, operation: Operation): Promise<PrivateGit> {
    const head = await readHead(sandbox.gitDir);
    const earlier = readState<Head>(agentPath(sandbox, 'base.json'), STATE_VERSION);
    const git = new PrivateGit(sandbox, processes, operation, earlier ?? head);
    const waiting = earlier && (await git.#salvage());
    const unmoved = earlier?.ref === head.ref && earlier?.commit === head.commit;
    if (waiting && unmoved && (await isAncestor(sandbox.gitDir, head.commit, waiting))) {
      notice(operation, `Carrying on from the agent's earlier commits, which wait in ${git.#ref}`);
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
    return this.#inTurn(() => this.#script('tree', this.base));
  }

  commit(message: string): Promise<string | undefined> {
    return this.#inTurn(async () => this.#advanceTo(await this.#collect('commit', `${message.trim()}\n`)));
  }

  advance(): Promise<string | undefined> {
    return this.#inTurn(async () => this.#advanceTo(await this.#collect('export')));
  }

  sync(): Promise<void> {
    return this.#inTurn(async () =>
      this.#restart(await readHead(this.#sandbox.gitDir), await this.#salvage()),
    );
  }

  /** Brings the agent's commits into the project's repository, and leaves the branch alone. */
  async collect(): Promise<void> {
    await this.#inTurn(() => this.#collect('export'));
  }

  /** Collects commits as they are made during `work`, so that they are on the host even if we are killed. */
  async whileCollecting<T>(work: () => Promise<T>): Promise<T> {
    const log = join(agentPath(this.#sandbox, 'git'), 'logs', 'HEAD');
    // The collection at the end meets the same failure, and reports it.
    const collect = () => void this.collect().catch(() => {});
    watchFile(log, { interval: WATCH_INTERVAL_MS, persistent: false }, collect);
    return work().finally(() => unwatchFile(log, collect));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #advanceTo(tip: string | undefined): Promise<string | undefined> {
    if (!tip) return undefined;
    const { gitDir } = this.#sandbox;
    const held = (code: string, reason: string, advice: string) =>
      new KtrdrError(code, `The agent's commits stay in ${this.#ref}, because ${reason}`, {
        hint: `Its changes are in the folder. ${advice}`,
        exitCode: ExitCode.failed,
      });
    const [descends, [nested]] = await Promise.all([
      isAncestor(gitDir, this.base, tip),
      addedGitlinks(gitDir, this.base, tip),
    ]);
    if (nested) {
      throw held(
        'nested-repository',
        `they link to a repository at ${nested}`,
        `Git obeys the config in ${nested}/.git: delete that, then commit.`,
      );
    }
    if (!descends)
      throw held(
        'history-rewritten',
        "they rewrite the branch's history",
        `To accept that: git reset ${this.#ref}`,
      );
    if (!(await fastForward(gitDir, this.#base, tip))) {
      throw held('branch-moved', "the sandbox's branch has moved", 'Commit them there.');
    }
    this.#record({ ...this.#base, commit: tip });
    return tip;
  }

  /** Gives the agent's HEAD, now in `#ref`, or undefined when that is still the base. */
  async #collect(verb: 'export' | 'commit', input?: string): Promise<string | undefined> {
    const { gitDir } = this.#sandbox;
    const file = agentPath(this.#sandbox, 'incoming.pack');
    rmSync(file, { force: true });
    const pack = new Spool(file);
    try {
      const tip = await this.#script(verb, this.base, { input, onStdout: pack.write }).finally(pack.close);
      if (tip === this.base) return undefined;
      await receivePack(gitDir, file);
      await setRef(gitDir, this.#ref, tip);
      return tip;
    } finally {
      rmSync(file, { force: true });
    }
  }

  /** Like `#collect`, but a private folder that the agent has ruined doesn't stop a new start. */
  #salvage(): Promise<string | undefined> {
    return this.#collect('export').catch((error: unknown) => {
      if (!hasCode(error, 'agent-git-failed', 'git-failed')) throw error;
      const message = `The agent's earlier commits can't be collected: ${messageOf(error)}`;
      notice(this.#operation, message, "Their changes are still in the sandbox's folder.");
      return undefined;
    });
  }

  async #restart(head: Head, waiting: string | undefined): Promise<void> {
    const { gitDir, id } = this.#sandbox;
    if (waiting && !(await isAncestor(gitDir, waiting, head.commit))) {
      const ref = `refs/ktrdr/rescue/${id}/${timestamp()}`;
      await setRef(gitDir, ref, waiting);
      notice(this.#operation, `The agent's earlier commits are not on the branch. They are kept in ${ref}`);
    }
    await this.#reset(head, head.commit);
  }

  async #reset(base: Head, tip: string): Promise<void> {
    await writeSeed(this.#sandbox, base, join(agentPath(this.#sandbox, 'kit'), 'seed'), INSIDE.objects);
    await this.#script('reset', tip);
    this.#record(base);
  }

  #record(base: Head): void {
    writeState(agentPath(this.#sandbox, 'base.json'), STATE_VERSION, base);
    this.#base = base;
  }

  /** Runs a verb of git/private-folder.sh, and gives the object id that it reports. */
  async #script(verb: string, commit: string, options: RunOptions = {}): Promise<string> {
    const { status, stderr } = await this.#processes.script([`${INSIDE.kit}/git.sh`, verb, commit], {
      ...options,
      timeoutMs: SCRIPT_TIMEOUT_MS,
      // With this, only the end of the output is kept.
      onLine: () => {},
    });
    const id = lines(stderr).at(-1) ?? '';
    if (status === 0 && /^[\da-f]{40,64}$/.test(id)) return id;
    throw new KtrdrError(
      'agent-git-failed',
      `git failed in the agent's container: ${lines(stderr).slice(-10).join('\n')}`,
      {
        hint: "The agent's changes are in the sandbox's folder. 'ktrdr agent exec -- git status' shows what git sees there.",
        exitCode: ExitCode.failed,
      },
    );
  }
}
