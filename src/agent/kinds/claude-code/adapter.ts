import { createReadStream, existsSync } from 'node:fs';
import { lineSplitter, type RunResult } from '../../../system/process.ts';
import type { AgentOutcome, AgentResult, AgentRunOptions } from '../../types.ts';
import { type Adapter, clip, type Listener, MAX_LINE_CHARS, type Report } from '../adapter.ts';
import {
  type AssistantEvent,
  parseEvent,
  type ResultEvent,
  type RetryEvent,
  sum,
  tokensOf,
} from './events.ts';

type Emit = NonNullable<AgentRunOptions['onEvent']>;

/** The inputs that say most about a tool call, best first. */
const DETAIL_INPUTS = ['command', 'file_path', 'pattern', 'url', 'query', 'description'];

/** `systemPrompt` is appended to Claude Code's own. */
export function claudeCodeAdapter(systemPrompt: string): Adapter {
  return {
    name: 'claude-code',
    program: 'claude',
    argv({ model, maxTurns, budgetUsd, schema }) {
      const values = {
        'append-system-prompt': systemPrompt,
        model,
        'max-turns': maxTurns,
        'max-budget-usd': budgetUsd,
        'json-schema': schema && JSON.stringify(schema),
      };
      const given = Object.entries(values).filter(([, value]) => value !== undefined);
      return [
        'claude',
        '--print',
        '--output-format',
        'stream-json',
        '--verbose',
        // The container is what confines it, and nobody is there to answer prompts.
        '--dangerously-skip-permissions',
        ...given.flatMap(([name, value]) => [`--${name}`, String(value)]),
      ];
    },
    listen: (emit) => new ClaudeListener(emit),
  };
}

class ClaudeListener implements Listener {
  state: Listener['state'] = 'working';
  readonly #emit: Emit;
  #result: ResultEvent | undefined;
  #rejection: string | undefined;
  #tokens = sum([]);
  #lastMessageId: string | undefined;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  stdout(line: string): void {
    const event = parseEvent(line);
    if (event?.type === 'assistant') this.#onMessage(event);
    if (event?.type === 'system') this.#onRetry(event);
    // A second result with no work since the first only answers our own interrupt.
    if (event?.type === 'result' && this.state !== 'answered') {
      this.#result = event;
      this.state = 'answered';
    }
  }

  stderr(): void {}

  report({ status, stderr }: RunResult): Report {
    const result = this.#result;
    const spent = {
      costUsd: result?.total_cost_usd,
      tokens: tokensOf(result) ?? this.#tokens,
      turns: result?.num_turns,
    };
    if (this.#rejection) return { ...spent, outcome: 'credential-rejected', text: this.#rejection };
    if (!result || this.state !== 'answered') {
      const text = `Claude Code ended with status ${status} and no result\n${stderr.slice(-4000)}`;
      return { ...spent, outcome: 'error', text: text.trim() };
    }
    const outcome = outcomeOf(result);
    const text = result.result ?? result.errors?.join('\n') ?? '';
    const structured = outcome === 'success' ? result.structured_output : undefined;
    return { ...spent, outcome, text, structured };
  }

  #onMessage({ message, error }: AssistantEvent): void {
    // A background task can wake it after a result.
    if (this.state === 'answered') this.state = 'working';
    // Each block of a message comes as an event of its own, with the whole message's usage.
    if (message.usage && message.id !== this.#lastMessageId)
      this.#tokens = sum([this.#tokens, message.usage]);
    this.#lastMessageId = message.id;
    for (const { text, name, input = {} } of message.content) {
      if (text && error === 'billing_error') this.#rejection = text;
      if (text && !error) this.#emit({ type: 'agent-text', text: clip(text) });
      if (!name || name === 'StructuredOutput') continue;
      const detail = DETAIL_INPUTS.map((key) => input[key]).find((value) => typeof value === 'string') ?? '';
      this.#emit({ type: 'agent-tool', tool: name, detail: clip(detail, 200).replace(/\s+/g, ' ') });
    }
  }

  #onRetry({ error_status: status, retry_delay_ms: delay }: RetryEvent): void {
    // Claude Code would retry a bad credential for minutes.
    if (outcomeOfStatus(status) === 'credential-rejected') {
      this.#rejection = `The model API rejected the credential (status ${status})`;
      this.state = 'failed';
      return;
    }
    const cause = status ? `answered ${status}` : "didn't answer";
    this.#emit({
      type: 'progress',
      message: `The model API ${cause}. Trying again in ${Math.ceil(delay / 1000)} s...`,
    });
  }
}

/** An API error comes with the subtype `success`, so `is_error` decides. */
function outcomeOf({ is_error, subtype, api_error_status }: ResultEvent): AgentOutcome {
  if (!is_error && subtype === 'success') return 'success';
  if (subtype === 'error_max_turns') return 'max-turns';
  if (subtype === 'error_max_budget_usd') return 'budget';
  return outcomeOfStatus(api_error_status);
}

function outcomeOfStatus(status = 0): AgentOutcome {
  if (status >= 401 && status <= 403) return 'credential-rejected';
  if (status === 429) return 'rate-limited';
  return status >= 500 ? 'overloaded' : 'error';
}

/** What Claude Code is told about its container, whatever its task. */
export function briefing(variables: Record<string, string>, allowed: readonly string[]): string {
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return `You work in /workspace, in a container with no Docker. The project's Compose stack runs outside it, from the same files.
Reach its ports on localhost. These variables are set: ${settings.join(' ') || 'none'}
\`stack status\`, \`stack logs [SERVICE]\` and \`stack restart SERVICE\` show and restart its services. A change to a Compose file or a Dockerfile takes effect only after you finish.
Outside hosts that you can reach, over HTTPS: ${allowed.join(', ') || 'none'}. If you need another, say so.
You can commit with git, but not fetch or push. Stay on the current branch, and leave its earlier commits as they are.`;
}

/** What Claude Code had spent by the end of a transcript, which may stop anywhere. */
export async function spentIn(transcriptPath: string): Promise<Pick<AgentResult, 'costUsd' | 'tokens'>> {
  if (!existsSync(transcriptPath)) return {};
  const listener = new ClaudeListener(() => {});
  const lines = lineSplitter(MAX_LINE_CHARS);
  for await (const chunk of createReadStream(transcriptPath))
    for (const line of lines.push(chunk)) listener.stdout(line);
  for (const line of lines.end()) listener.stdout(line);
  const { costUsd, tokens } = listener.report({ status: 0, stdout: '', stderr: '' });
  return { costUsd, tokens };
}
