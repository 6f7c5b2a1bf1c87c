import * as z from 'zod';
import type { AgentResult, CodingAgent } from '../../agent/types.ts';
import { firstLine, truncate } from '../record/format.ts';
import type { Attempt, Failure } from '../record/run.ts';

const SUMMARY_CHARS = 2000;
const FIRST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 10 * 60_000;

const Verdict = z.object({
  status: z.enum(['completed', 'failed', 'question']),
  summary: z.string().describe('What you did and how you checked it, or what went wrong. A few sentences.'),
  question: z.string().optional().describe('With the status "question": what a person must decide.'),
  options: z.array(z.string()).optional().describe('With the status "question": the answers that you see.'),
  recommendation: z
    .string()
    .optional()
    .describe('With the status "question": the answer you would choose, and why.'),
});

export const VERDICT_SCHEMA = z.toJSONSchema(Verdict, { target: 'draft-7' });

type AttemptResult = Pick<Attempt, 'outcome' | 'summary' | 'failure' | 'question'>;

/** What an agent's result means for its attempt. Anything unclear is a failure. */
export function judge(result: AgentResult, adapter: CodingAgent['adapter']): AttemptResult {
  const text = truncate(result.text.trim(), SUMMARY_CHARS);
  switch (result.outcome) {
    case 'success':
      return adapter === 'command'
        ? { outcome: 'claimed', summary: text }
        : readVerdict(result.structured, text);
    case 'error':
      // A program's exit status is the only verdict that it has.
      return adapter === 'command'
        ? failed('reported', 'The agent exited with an error', text)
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
    case 'interrupted':
      return { outcome: 'cut-short' };
  }
}

function readVerdict(structured: unknown, text: string): AttemptResult {
  const verdict = Verdict.safeParse(structured).data;
  if (!verdict) return failed('agent', 'The agent gave no clear verdict', text);
  const summary = truncate(verdict.summary.trim(), SUMMARY_CHARS);
  if (verdict.status === 'completed') return { outcome: 'claimed', summary };
  if (verdict.status === 'failed')
    return failed('reported', `The agent reported: ${firstLine(summary)}`, summary);

  const asked = truncate(verdict.question?.trim() || summary, SUMMARY_CHARS);
  if (!asked) return failed('agent', 'The agent gave no clear verdict', text);
  const options = (verdict.options ?? []).map((option) => option.trim()).filter(Boolean);
  const question = { text: asked, options, recommendation: verdict.recommendation || undefined };
  return { outcome: 'asked', summary, question };
}

function failed(kind: Failure['kind'], headline: string, output: string): AttemptResult {
  return { outcome: 'failed', failure: { kind, headline, output } };
}

/** How long to wait after the last of these attempts was throttled: as the API asked, or twice as long each time. */
export function throttleDelayMs(attempts: Attempt[], retryAfterMs: number | undefined): number {
  const inARow = attempts.length - 1 - attempts.findLastIndex((attempt) => attempt.outcome !== 'throttled');
  return retryAfterMs || Math.min(FIRST_WAIT_MS * 2 ** (inARow - 1), LONGEST_WAIT_MS);
}
