import { totalTokens } from '../../agent/outcome.ts';
import { type Attempt, allAttempts, type Run, type RunOptions } from './run.ts';

export function costOf(attempts: Attempt[]): number {
  const total = attempts.reduce((sum, attempt) => sum + attempt.costUsd, 0);
  return Math.round(total * 1e6) / 1e6;
}

export function totalCost(run: Run): number {
  return costOf(allAttempts(run));
}

export function tokensUsed(run: Run): number {
  return allAttempts(run).reduce((sum, attempt) => sum + totalTokens(attempt.tokens), 0);
}

/** What the next attempt may spend. The gateway holds it to that. */
export function budgetLeft(run: Run): Pick<RunOptions, 'budgetUsd' | 'tokenBudget'> {
  const { budgetUsd, tokenBudget } = run.options;
  return {
    budgetUsd: budgetUsd && budgetUsd - totalCost(run),
    tokenBudget: tokenBudget && tokenBudget - tokensUsed(run),
  };
}

/** The limit that has been reached, if any. */
export function spentLimit(run: Run): 'budgetUsd' | 'tokenBudget' | undefined {
  const left = budgetLeft(run);
  return (['budgetUsd', 'tokenBudget'] as const).find((limit) => (left[limit] ?? Infinity) <= 0);
}
