import { existsSync } from 'node:fs';
import { reportRefusedHosts } from '../sandbox/apply/router.ts';
import { agentLockName, agentProcess } from '../sandbox/record/agent.ts';
import { withEngineChosen } from '../sandbox/record/engine.ts';
import { withSandbox } from '../sandbox/record/lock.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { isUntrusted } from '../sandbox/record/trust.ts';
import { maskAll, secretMask } from '../sandbox/trust/secrets/mask.ts';
import { chownPackages } from '../sandbox/worktree/foreign-files.ts';
import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { tryLock } from '../system/lock.ts';
import { forwardOutput, notice, type Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { restoreDotGit } from './container/dot-git.ts';
import { INSIDE } from './container/mounts.ts';
import { runCommand } from './container/processes.ts';
import { runInService } from './in-service.ts';
import { assertConfigured } from './kinds/kinds.ts';
import { runPrompt } from './run-prompt.ts';
import { type Parts, setUp } from './set-up.ts';
import type {
  AgentExecOptions,
  AgentExecResult,
  AgentGit,
  AgentResult,
  AgentRunOptions,
  AgentStartOptions,
  CodingAgent,
} from './types.ts';

const SETUP_LINES_SHOWN = 40;

/** Where a coding agent runs. It can use its sandbox's folder and stack, and nothing else. */
export class CodingAgentContainer implements CodingAgent {
  readonly adapter: CodingAgent['adapter'];
  readonly variables: CodingAgent['variables'];
  readonly git: AgentGit;
  readonly #sandbox: Sandbox;
  readonly #parts: Parts;
  readonly #operation: Operation;
  readonly #release: () => void;
  #stopped: Promise<void> | undefined;

  private constructor(sandbox: Sandbox, parts: Parts, operation: Operation, release: () => void) {
    this.adapter = parts.kind.id;
    this.variables = parts.variables;
    this.git = parts.git;
    this.#sandbox = sandbox;
    this.#parts = parts;
    this.#operation = operation;
    this.#release = release;
  }

  /** A sandbox has one at a time. It ends with `stop`, or else with this process. */
  static async start(sandbox: Sandbox, options: AgentStartOptions = {}): Promise<CodingAgentContainer> {
    const release = tryLock(agentLockName(sandbox.id));
    if (!release) {
      const message = `An agent is already running in ${sandbox.name} (process ${agentProcess(sandbox.id) ?? 'ending'})`;
      const hint = 'Wait for it or stop it, or give this one a sandbox of its own: ktrdr sandbox create NAME';
      throw new KtrdrError('agent-running', message, { hint });
    }
    try {
      // `destroy` looks for containers only on the recorded engine.
      const withEngine = sandbox.engine
        ? sandbox
        : await withSandbox(sandbox, options, (fresh) => withEngineChosen(fresh, options));
      return new CodingAgentContainer(withEngine, await setUp(withEngine, options), options, release);
    } catch (error) {
      release();
      throw error;
    }
  }

  async run(prompt: string, options: AgentRunOptions = {}): Promise<AgentResult> {
    assertConfigured(this.#parts.kind, this.#parts.access);
    if (!isUntrusted(this.#sandbox.id))
      throw new KtrdrError('usage', 'No agent may run in a trusted sandbox', {
        hint: 'Start the container without keepTrust.',
      });
    const mask = secretMask(this.#sandbox);
    const onEvent: AgentRunOptions['onEvent'] = (event) => options.onEvent?.(maskAll(event, mask));
    const run = () => runPrompt(this.#parts, prompt, { ...options, onEvent }, mask);
    return maskAll(await this.#parts.git.whileCollecting(run), mask);
  }

  async exec(command: string | readonly string[], options: AgentExecOptions = {}): Promise<AgentExecResult> {
    if (options.service) return runInService(this.#sandbox, options.service, command, options);
    const mask = secretMask(this.#sandbox);
    const onLine = options.onLine && ((line: string) => options.onLine?.(mask(line)));
    return maskAll(await runCommand(this.#parts.processes, command, { ...options, onLine }), mask);
  }

  async install(options: Operation & Pick<AgentExecOptions, 'timeoutMs'> = {}): Promise<void> {
    const { setup } = (await trustedSettingsOf(this.#sandbox)).agent;
    if (!setup) return;
    const argv = ['sh', `${INSIDE.kit}/setup.sh`, setup, this.#parts.image];
    const { signal, timeoutMs } = options;
    const run = () => this.exec(argv, { signal, timeoutMs, onLine: forwardOutput(options) });
    let result = await run();
    // A service that runs as root may have written among the packages, as Vite and Prisma do.
    if (result.status !== 0 && (await chownPackages(this.#sandbox, options))) result = await run();
    const { status, output, timedOut } = result;
    if (status === 0) return;
    const headline = `agent.setup ${timedOut ? 'ran out of time' : `exited with status ${status}`}`;
    const lastLines = output.trimEnd().split('\n').slice(-SETUP_LINES_SHOWN);
    throw new KtrdrError('setup-failed', [headline, ...lastLines].join('\n'), {
      hint: "Check agent.setup and agent.allow in the main checkout's ktrdr.yaml. 'ktrdr agent shell' lets you try it.",
    });
  }

  /** For a program that needs the caller's own stdin and stdout: `attach` runs the command that it is given. */
  interact(
    argv: readonly string[],
    tty: boolean,
    attach: (command: Command) => Promise<void>,
  ): Promise<void> {
    const { git, processes } = this.#parts;
    return git.whileCollecting(() => processes.interact(argv, tty, attach));
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#shutDown().finally(this.#release);
    return this.#stopped;
  }

  async #shutDown(): Promise<void> {
    // `destroy` may have removed the sandbox meanwhile.
    const sandboxExists = () => existsSync(this.#sandbox.path) && existsSync(this.#sandbox.gitDir);
    if (sandboxExists()) {
      await this.#parts.git.collect().catch((error: unknown) => {
        // The call that was running when the container ended has reported it.
        if (hasCode(error, 'agent-container-lost')) return;
        notice(this.#operation, {
          code: 'commits-not-collected',
          subject: 'agent',
          message: `The agent's commits weren't collected: ${messageOf(error)}`,
          hint: "The next 'ktrdr agent' command in this sandbox tries again.",
        });
      });
    }
    // Only a report, which must not keep the container from ending.
    await reportRefusedHosts(this.#sandbox, { onEvent: this.#operation.onEvent }).catch(() => {});
    await this.#parts.processes.close();
    this.#parts.stackRoutes.close();
    await this.#parts.gateway.drain();
    if (sandboxExists()) restoreDotGit(this.#sandbox);
  }
}
