import type { AgentResult, AgentVerdict, CodingAgent } from '../../agent/types.ts';
import { isObject } from '../../system/state-file.ts';
import { firstLine, truncate } from '../record/format.ts';
import type { Attempt, Failure } from '../record/run.ts';

const SUMMARY_CHARS = 2000;
/** A tester's or a reviewer's report is all that the next agent has to go on. */
const REPORT_CHARS = 8000;
const FIRST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 10 * 60_000;

type AttemptResult = Pick<Attempt, 'outcome' | 'summary' | 'failure' | 'question'>;

/** What an agent's result means for its attempt. Anything unclear is a failure. */
export function judge(result: AgentResult, adapter: CodingAgent['adapter']): AttemptResult {
  const text = truncate(result.text.trim(), SUMMARY_CHARS);
  const verdict = result.verdict ?? verdictIn(result.structured);
  switch (result.outcome) {
    case 'success':
      if (verdict) return readVerdict(verdict);
      // The usual agents exit 0 when their model gives up. Only `agent.command` may claim success that way.
      return adapter === 'command'
        ? { outcome: 'claimed', summary: text }
        : failed('agent', 'The agent gave no clear verdict', text);
    case 'error':
      if (verdict && verdict.status !== 'completed') return readVerdict(verdict);
      return adapter === 'command'
        ? failed('reported', 'The agent exited with an error', truncate(result.text.trim(), REPORT_CHARS))
        : failed('agent', 'The agent ended with an error', text);
    case 'max-turns':
      return failed('agent', 'The agent ran out of turns', text);
    case 'timeout':
      return failed('agent', 'The agent ran out of time', text);
    case 'silence':
      return failed('agent', 'The agent went silent', text);
    case 'rate-limited':
    case 'overloaded':
      return { outcome: 'throttled' };
    case 'budget':
    case 'credential-rejected':
    case 'spending-cap':
    case 'api-unreachable':
    case 'certificate-error':
    case 'price-unknown':
    case 'interrupted':
      return { outcome: 'cut-short' };
  }
}

/** A wrapper around the agent's program may report through that program's structured output instead. */
function verdictIn(structured: unknown): AgentVerdict | undefined {
  if (!isObject(structured)) return undefined;
  const { status, summary, question, options, recommendation } = structured;
  if (status === 'completed' || status === 'failed') return { status, text: isText(summary) ? summary : '' };
  if (status !== 'question' || !isText(question)) return undefined;
  return {
    status,
    text: question,
    options: Array.isArray(options) ? options.filter(isText) : [],
    recommendation: isText(recommendation) ? recommendation : undefined,
  };
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

function readVerdict({ status, text, options = [], recommendation }: AgentVerdict): AttemptResult {
  const summary = truncate(text, SUMMARY_CHARS);
  if (status === 'completed') return { outcome: 'claimed', summary };
  if (status === 'failed')
    return failed('reported', `The agent reported: ${firstLine(summary)}`, truncate(text, REPORT_CHARS));
  return { outcome: 'asked', summary, question: { text: summary, options, recommendation } };
}

function failed(kind: Failure['kind'], headline: string, output: string): AttemptResult {
  return { outcome: 'failed', failure: { kind, headline, output } };
}

/** How long to wait after the last of these attempts was throttled: as the API asked, or twice as long each time. */
export function throttleDelayMs(attempts: Attempt[], retryAfterMs: number | undefined): number {
  const inARow = attempts.length - 1 - attempts.findLastIndex((attempt) => attempt.outcome !== 'throttled');
  return retryAfterMs || Math.min(FIRST_WAIT_MS * 2 ** (inARow - 1), LONGEST_WAIT_MS);
}
