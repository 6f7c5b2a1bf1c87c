// The parts of Claude Code's `stream-json` output that we read. Any other line is ignored.
import * as z from 'zod';
import { parseObject } from '../../../system/state-file.ts';
import type { AgentTokens } from '../../types.ts';

const count = z.number().nonnegative().catch(0);
/** An odd value in one field must not invalidate the event. */
const maybe = <T extends z.ZodType>(type: T) => type.optional().catch(undefined);

const usage = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .transform((used) => ({
    input: used.input_tokens,
    output: used.output_tokens,
    cacheRead: used.cache_read_input_tokens,
    cacheWrite: used.cache_creation_input_tokens,
  }));

const modelUsage = z
  .object({
    inputTokens: count,
    outputTokens: count,
    cacheReadInputTokens: count,
    cacheCreationInputTokens: count,
  })
  .transform((used) => ({
    input: used.inputTokens,
    output: used.outputTokens,
    cacheRead: used.cacheReadInputTokens,
    cacheWrite: used.cacheCreationInputTokens,
  }));

const assistant = z.object({
  type: z.literal('assistant'),
  error: maybe(z.string()),
  message: z.object({
    id: maybe(z.string()),
    content: z.array(
      z.object({
        text: maybe(z.string()),
        name: maybe(z.string()),
        input: maybe(z.record(z.string(), z.unknown())),
      }),
    ),
    usage: maybe(usage),
  }),
});

const retry = z.object({
  type: z.literal('system'),
  subtype: z.literal('api_retry'),
  error_status: maybe(z.number()),
  retry_delay_ms: count,
});

const result = z.object({
  type: z.literal('result'),
  subtype: maybe(z.string()),
  is_error: maybe(z.boolean()),
  api_error_status: maybe(z.number()),
  result: maybe(z.string()),
  errors: maybe(z.array(z.string())),
  structured_output: z.unknown().optional(),
  total_cost_usd: maybe(z.number().nonnegative()),
  num_turns: maybe(z.number()),
  usage: maybe(usage),
  modelUsage: maybe(z.record(z.string(), modelUsage)),
});

const event = z.discriminatedUnion('type', [assistant, retry, result]);

export type AssistantEvent = z.infer<typeof assistant>;
export type RetryEvent = z.infer<typeof retry>;
export type ResultEvent = z.infer<typeof result>;

export function parseEvent(line: string): z.infer<typeof event> | undefined {
  const value = line.startsWith('{') ? parseObject(line) : undefined;
  return value && event.safeParse(value).data;
}

/** `usage` leaves out subagents, and the last turn of a run that reached its budget. */
export function tokensOf(result: ResultEvent | undefined): AgentTokens | undefined {
  const models = Object.values(result?.modelUsage ?? {});
  return models.length > 0 ? sum(models) : result?.usage;
}

export function sum(all: AgentTokens[]): AgentTokens {
  const total = (kind: keyof AgentTokens) => all.reduce((count, tokens) => count + tokens[kind], 0);
  return {
    input: total('input'),
    output: total('output'),
    cacheRead: total('cacheRead'),
    cacheWrite: total('cacheWrite'),
  };
}
