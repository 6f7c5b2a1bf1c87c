// `stack verdict`: how any agent reports on its work.
import { parseArgs } from 'node:util';
import type { AgentVerdict } from '../types.ts';

const STATUSES = ['completed', 'failed', 'question'] as const;

export const VERDICT_USAGE = `  stack verdict completed TEXT      what you did, and how you checked it
  stack verdict failed TEXT         what you tried, and what stands in the way
  stack verdict question TEXT [--option ANSWER]... [--recommend ANSWER]
                                    a decision that is a person's to make`;

/** Reads the arguments after `verdict`. Throws the usage for any others, so that the agent can try again. */
export function parseVerdict([word, first = '', ...args]: string[]): AgentVerdict {
  const options = { option: { type: 'string', multiple: true }, recommend: { type: 'string' } } as const;
  // The text is taken first, since it may begin with a dash.
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true, strict: false });
  const status = STATUSES.find((known) => known === word);
  const text = [first, ...positionals].join(' ').trim();
  const hasUnknownFlag = /^--\w+$/.test(first) || Object.keys(values).some((name) => !(name in options));
  if (!status || !text || hasUnknownFlag) throw new Error(`Usage:\n${VERDICT_USAGE}`);
  const answers = [values.option ?? []].flat().map((answer) => String(answer).trim());
  const recommendation = typeof values.recommend === 'string' ? values.recommend : undefined;
  return { status, text, options: answers.filter(Boolean), recommendation };
}
