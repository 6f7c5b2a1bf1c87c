import { totalTokens } from '../../agent/outcome.ts';
import { allAttempts, type Budget, type Run, type Spending } from './run.ts';

export function costOf(spending: Spending[]): number {
  const total = spending.reduce((sum, { costUsd }) => sum + costUsd, 0);
  return Math.round(total * 1e6) / 1e6;
}

export function totalCost(run: Run): number {
  return costOf(allSpending(run));
}

export function tokensUsed(run: Run): number {
  return allSpending(run).reduce((sum, { tokens }) => sum + totalTokens(tokens), 0);
}

function allSpending(run: Run): Spending[] {
  return [...allAttempts(run), ...(run.otherSpending ?? [])];
}

export function budgetLeft(run: Run): Budget {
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
