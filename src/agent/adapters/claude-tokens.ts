import type { AgentTokens } from '../types.ts';
import type { ResultEvent } from './claude-events.ts';

export const NO_TOKENS: AgentTokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** `usage` leaves out subagents, and the last turn of a run that met its budget. */
export function tokensOf(result: ResultEvent | undefined): AgentTokens | undefined {
  const models = Object.values(result?.modelUsage ?? {});
  if (models.length === 0) return result?.usage && fromUsage(result.usage);
  return sum(
    models.map((model) => ({
      input: model.inputTokens,
      output: model.outputTokens,
      cacheRead: model.cacheReadInputTokens,
      cacheWrite: model.cacheCreationInputTokens,
    })),
  );
}

export function fromUsage(usage: ResultEvent['usage']): AgentTokens {
  if (!usage) return NO_TOKENS;
  return {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
  };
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
