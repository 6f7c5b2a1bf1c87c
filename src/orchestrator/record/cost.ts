import type { AgentResult, AgentTokens } from '../../agent/types.ts';
import { type Attempt, allAttempts, type Run } from './run.ts';

// The price of each kind of token, relative to an input token. These ratios are nearly the same for all Claude models.
const WEIGHTS: AgentTokens = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };
const FALLBACK_USD_PER_INPUT_TOKEN = 5e-6;

export function costOf(attempts: Attempt[]): number {
  const total = attempts.reduce((sum, attempt) => sum + attempt.costUsd, 0);
  return Math.round(total * 1e6) / 1e6;
}

export function totalCost(run: Run): number {
  return costOf(allAttempts(run));
}

export function budgetLeft(run: Run): number | undefined {
  const { budgetUsd } = run.options;
  return budgetUsd === undefined ? undefined : budgetUsd - totalCost(run);
}

/** What to record of an agent's cost: its own figure, or else an estimate. */
export function spending(
  run: Run,
  { outcome, costUsd, tokens }: Pick<AgentResult, 'outcome' | 'costUsd' | 'tokens'>,
): Pick<Attempt, 'costUsd' | 'estimated' | 'tokens'> {
  if (costUsd !== undefined) return { costUsd, tokens };
  // An agent that stopped at the budget has spent it, whatever it reports.
  const estimate =
    (outcome === 'budget' ? budgetLeft(run) : undefined) ?? (tokens ? estimateCost(run, tokens) : 0);
  return { costUsd: estimate, estimated: estimate > 0, tokens };
}

/** An agent that had to be stopped reports no cost. Its tokens are priced as the run's others were. */
export function estimateCost(run: Run, tokens: AgentTokens): number {
  const priced = allAttempts(run).filter((attempt) => !attempt.estimated && attempt.costUsd > 0);
  const weight = priced.reduce((sum, attempt) => sum + (attempt.tokens ? weigh(attempt.tokens) : 0), 0);
  return weigh(tokens) * (weight > 0 ? costOf(priced) / weight : FALLBACK_USD_PER_INPUT_TOKEN);
}

function weigh(tokens: AgentTokens): number {
  const kinds = Object.keys(WEIGHTS) as (keyof AgentTokens)[];
  return kinds.reduce((sum, kind) => sum + tokens[kind] * WEIGHTS[kind], 0);
}
