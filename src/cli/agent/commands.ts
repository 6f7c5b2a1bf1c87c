import { text } from 'node:stream/consumers';
import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import { type AgentImageOptions, buildAgentImage } from '../../agent/container/image.ts';
import { chooseKind } from '../../agent/kinds/kinds.ts';
import { lastingError } from '../../agent/outcome.ts';
import type { AgentEvent, AgentOutcome, AgentResult, AgentStartOptions } from '../../agent/types.ts';
import { listServiceContainers } from '../../docker/containers.ts';
import type { AgentKindName } from '../../project/agent-kinds.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { explain, hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { workingFolder } from '../../system/files.ts';
import { notice, type Operation, type ProgressEvent } from '../../system/operation.ts';
import { attach, hasTerminal } from '../attach.ts';
import { printable } from '../format.ts';
import { currentSandbox } from '../sandbox/current.ts';
import type { Terminal } from '../terminal.ts';

interface Choice {
  agent?: AgentKindName;
}

interface Options extends Choice {
  model?: string;
  maxTurns?: number;
  budget?: number;
  tokenBudget?: number;
  timeout?: number;
  idleTimeout?: number;
}

const RECENT_CHARS = 16_000;

const NEXT_STEPS = {
  error: "Its changes so far are in the sandbox's folder. Fix what it reports, then repeat the command.",
  'max-turns': 'Raise --max-turns, or give it a smaller task.',
  budget: 'Raise --budget or --token-budget, or give it a smaller task.',
  timeout: 'Raise --timeout, or give it a smaller task.',
  silence: 'Raise --idle-timeout if it was waiting for a slow command.',
  'rate-limited': 'Wait for the limit to reset, then repeat the command.',
  overloaded: 'Repeat the command in a few minutes.',
  interrupted: "Its changes so far are in the sandbox's folder.",
} satisfies Partial<Record<AgentOutcome, string>>;

export async function runCommand(terminal: Terminal, argument: string, options: Options): Promise<void> {
  const prompt = argument === '-' ? await text(process.stdin) : argument;
  if (!prompt.trim()) {
    throw new KtrdrError('usage', 'The prompt is empty', {
      hint: 'Say what to do: ktrdr agent run "Fix the failing test"',
    });
  }
  let recentText = '';
  const { result, commit } = await withAgent(
    terminal,
    { agent: options.agent, requireAgent: true, budgetUsd: options.budget, tokenBudget: options.tokenBudget },
    async (agent, sandbox) => {
      if (agent.adapter === 'command' && options.model) {
        const message = '--model has no effect on agent.command';
        notice(terminal.operation, { code: 'flag-ignored', subject: '--model', message });
      }
      await warnIfDown(sandbox, terminal.operation);
      await agent.install(terminal.operation);
      return agent.run(prompt, {
        model: options.model,
        maxTurns: options.maxTurns,
        budgetUsd: options.budget,
        tokenBudget: options.tokenBudget,
        timeoutMs: options.timeout && options.timeout * 1000,
        idleTimeoutMs: options.idleTimeout && options.idleTimeout * 1000,
        signal: terminal.operation.signal,
        onEvent(event) {
          if (event.type === 'agent-text') recentText = `${recentText}\n${event.text}`.slice(-RECENT_CHARS);
          show(terminal, event);
        },
      });
    },
  );
  terminal.log(usageLine(result), 'dim');
  const error = errorOf(result);
  if (error) throw error;
  const onScreen = process.stdout.isTTY && process.stderr.isTTY && recentText.trimEnd().endsWith(result.text);
  terminal.result({ ...result, commit: commit ?? null }, () =>
    result.text && !onScreen ? [printable(result.text)] : [],
  );
}

function errorOf(result: AgentResult): KtrdrError | undefined {
  const { outcome, text, verdict } = result;
  if (verdict?.status === 'question' && (outcome === 'success' || outcome === 'error')) {
    const message = [
      `The agent asks: ${verdict.text}`,
      ...(verdict.options ?? []).map((option) => `- ${option}`),
    ];
    const hint =
      "Its changes so far are in the sandbox's folder. Repeat the command, with your answer in the prompt.";
    return new KtrdrError('agent-question', message.join('\n'), { hint });
  }
  if (verdict?.status === 'failed' && outcome === 'success')
    return new KtrdrError('agent-error', verdict.text, { hint: NEXT_STEPS.error });
  if (!hasNextStep(outcome)) return lastingError(result);
  const code = outcome === 'interrupted' ? outcome : (`agent-${outcome}` as const);
  return new KtrdrError(code, text || 'The agent failed', { hint: NEXT_STEPS[outcome] });
}

function hasNextStep(outcome: AgentOutcome): outcome is keyof typeof NEXT_STEPS {
  return outcome in NEXT_STEPS;
}

async function warnIfDown(sandbox: Sandbox, operation: Operation): Promise<void> {
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  if (containers.some(({ state }) => state === 'running')) return;
  const message = "The stack isn't running, so the agent can't try its changes";
  const hint = `To start it: ktrdr sandbox up --sandbox ${sandbox.name}`;
  notice(operation, { code: 'stack-down', subject: sandbox.name, message, hint });
}

function show(terminal: Terminal, event: ProgressEvent | AgentEvent): void {
  if (event.type === 'agent-tool') terminal.log(`→ ${event.tool} ${event.detail}`, 'cyan');
  else if (event.type === 'agent-text') terminal.log(event.text);
  else terminal.show(event);
}

function usageLine({ durationMs, costUsd, tokens, estimated }: AgentResult): string {
  const read = tokens && tokens.input + tokens.cacheRead + tokens.cacheWrite;
  const parts = [
    `${(durationMs / 1000).toFixed(1)} s`,
    costUsd !== undefined && `${estimated ? 'about ' : ''}$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`,
    tokens && `${read} tokens in, ${tokens.output} out`,
  ];
  return parts.filter(Boolean).join(' · ');
}

export async function execCommand(terminal: Terminal, command: string[], options: Choice): Promise<void> {
  const tty = hasTerminal();
  // While a program has the terminal, a notice would garble its screen.
  let postponed: ProgressEvent[] | undefined;
  const onEvent = (event: ProgressEvent) => (postponed ? postponed.push(event) : terminal.show(event));

  await withAgent(terminal, { agent: options.agent, onEvent }, async (agent) => {
    // A shell is where a failing setup gets fixed.
    await agent.install(terminal.operation).catch((error: unknown) => {
      if (!hasCode(error, 'setup-failed')) throw error;
      const message = messageOf(error).split('\n', 1).join();
      notice(terminal.operation, { code: 'setup-failed', subject: 'agent.setup', message });
    });
    if (tty) postponed = [];
    try {
      // Through a shell, so that a missing program exits 127 on every engine.
      await agent.interact(['sh', '-c', 'exec "$@"', 'ktrdr', ...command], tty, attach);
    } finally {
      for (const event of postponed ?? []) terminal.show(event);
      postponed = undefined;
    }
  });
}

const BASH_OR_SH = 'if command -v bash >/dev/null; then exec bash; else exec sh; fi';

export async function shellCommand(terminal: Terminal, options: Choice): Promise<void> {
  if (terminal.interactive) {
    const { program } = chooseKind(
      (await trustedSettingsOf(await currentSandbox(terminal))).agent,
      options.agent,
    );
    terminal.log(
      `Try '${program}' or 'stack status'. Commits reach the sandbox's branch when you exit.`,
      'dim',
    );
  }
  await execCommand(terminal, ['sh', '-c', BASH_OR_SH], options);
}

export async function buildCommand(terminal: Terminal, options: AgentImageOptions): Promise<void> {
  const image = await buildAgentImage({ ...options, ...terminal.operation, cwd: workingFolder() });
  terminal.result({ image }, () => [`✓ Built ${image}`]);
}

/** Runs `work` in the sandbox's agent container, and then puts the agent's commits on the branch. */
async function withAgent<T>(
  terminal: Terminal,
  options: AgentStartOptions,
  work: (agent: CodingAgentContainer, sandbox: Sandbox) => Promise<T>,
): Promise<{ result: T; commit: string | undefined }> {
  const sandbox = await currentSandbox(terminal);
  const agent = await CodingAgentContainer.start(sandbox, { ...terminal.operation, ...options });
  try {
    const result = await work(agent, sandbox);
    return { result, commit: await advance(terminal, agent) };
  } finally {
    await agent.stop();
  }
}

async function advance(terminal: Terminal, agent: CodingAgentContainer): Promise<string | undefined> {
  try {
    const commit = await agent.git.advance();
    if (commit) terminal.log(`✓ The branch has the agent's commits, up to ${commit.slice(0, 7)}`, 'green');
    return commit;
  } catch (error) {
    // The commits are safe in their ref, and the exit status belongs to the command that ran.
    if (!hasCode(error, 'branch-moved', 'history-rewritten', 'nested-repository')) throw error;
    const { code, message, hint } = explain(error);
    notice(terminal.operation, { code, subject: 'branch', message, hint });
    return undefined;
  }
}
