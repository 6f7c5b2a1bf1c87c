import { text } from 'node:stream/consumers';
import { CREDENTIAL_HINT } from '../../agent/models/anthropic.ts';
import type { AgentEvent, AgentOutcome, AgentResult } from '../../agent/types.ts';
import { listServiceContainers } from '../../docker/containers.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation, type ProgressEvent } from '../../system/operation.ts';
import { printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { withAgent } from './commands.ts';

interface Options {
  model?: string;
  maxTurns?: number;
  budget?: number;
  timeout?: number;
  idleTimeout?: number;
}

const RECENT_CHARS = 16_000;

const NEXT_STEPS: Record<Exclude<AgentOutcome, 'success'>, string> = {
  error: "Its changes so far are in the sandbox's folder. Fix what it reports, then repeat the command.",
  'max-turns': 'Raise --max-turns, or give it a smaller task.',
  budget: 'Raise --budget, or give it a smaller task.',
  timeout: 'Raise --timeout, or give it a smaller task.',
  silence: 'Raise --idle-timeout if it was waiting for a slow command.',
  'rate-limited': 'Wait for the limit to reset, then repeat the command.',
  overloaded: 'Repeat the command in a few minutes.',
  'credential-rejected': CREDENTIAL_HINT,
  interrupted: "Its changes so far are in the sandbox's folder.",
};

export async function runCommand(terminal: Terminal, argument: string, options: Options): Promise<void> {
  const prompt = argument === '-' ? await text(process.stdin) : argument;
  if (!prompt.trim()) {
    throw new KtrdrError('usage', 'The prompt is empty', {
      hint: 'Say what to do: ktrdr agent run "Fix the failing test"',
    });
  }
  let recentText = '';
  const { result, commit } = await withAgent(terminal, { requireAgent: true }, async (agent, sandbox) => {
    if (agent.adapter === 'command') warnAboutIgnoredFlags(options, terminal.operation);
    await warnIfDown(sandbox, terminal.operation);
    return agent.run(prompt, {
      model: options.model,
      maxTurns: options.maxTurns,
      budgetUsd: options.budget,
      timeoutMs: options.timeout && options.timeout * 1000,
      idleTimeoutMs: options.idleTimeout && options.idleTimeout * 1000,
      signal: terminal.operation.signal,
      onEvent(event) {
        if (event.type === 'agent-text') recentText = `${recentText}\n${event.text}`.slice(-RECENT_CHARS);
        show(terminal, event);
      },
    });
  });
  terminal.log(usageLine(result), 'dim');
  const { outcome } = result;
  if (outcome !== 'success') {
    const code =
      outcome === 'credential-rejected' || outcome === 'interrupted'
        ? outcome
        : (`agent-${outcome}` as const);
    throw new KtrdrError(code, result.text || 'The agent failed', { hint: NEXT_STEPS[outcome] });
  }
  const onScreen = process.stdout.isTTY && process.stderr.isTTY && recentText.trimEnd().endsWith(result.text);
  terminal.result({ ...result, commit: commit ?? null }, () =>
    result.text && !onScreen ? [printable(result.text)] : [],
  );
}

function warnAboutIgnoredFlags({ model, maxTurns, budget }: Options, operation: Operation): void {
  const flags = { '--model': model, '--max-turns': maxTurns, '--budget': budget };
  for (const [flag, value] of Object.entries(flags)) {
    const message = `${flag} has no effect on agent.command`;
    if (value !== undefined) notice(operation, { code: 'flag-ignored', subject: flag, message });
  }
}

async function warnIfDown(sandbox: Sandbox, operation: Operation): Promise<void> {
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  if (containers.some(({ state }) => state === 'running')) return;
  const hint = `To start it: ktrdr sandbox up --sandbox ${sandbox.name}`;
  notice(operation, {
    code: 'stack-down',
    subject: sandbox.name,
    message: "The stack isn't running, so the agent can't try its changes",
    hint,
  });
}

function show(terminal: Terminal, event: ProgressEvent | AgentEvent): void {
  if (event.type === 'agent-tool') terminal.log(`→ ${event.tool} ${event.detail}`, 'cyan');
  else if (event.type === 'agent-text') terminal.log(event.text);
  else terminal.show(event);
}

function usageLine({ durationMs, costUsd, tokens }: AgentResult): string {
  const read = tokens && tokens.input + tokens.cacheRead + tokens.cacheWrite;
  const parts = [
    `${(durationMs / 1000).toFixed(1)} s`,
    costUsd !== undefined && `$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`,
    tokens && `${read} tokens in, ${tokens.output} out`,
  ];
  return parts.filter(Boolean).join(' · ');
}
