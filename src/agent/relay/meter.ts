import { type Failure, isTransient } from '../models/failure.ts';
import type { Usage } from '../models/model-api.ts';
import type { Tariff } from '../models/prices.ts';
import { totalTokens } from '../outcome.ts';
import type { AgentRunOptions, AgentSpending, AgentTokens } from '../types.ts';

type Limits = Pick<AgentRunOptions, 'budgetUsd' | 'tokenBudget' | 'maxTurns' | 'onSpending'>;

/** An agent is left to retry for this long, which keeps its conversation. Then the wait is the caller's. */
const PATIENCE_MS = 120_000;

/** One run's account with the model APIs: what its calls have used, whether it may make more, and why they fail. */
export class Meter {
  spent: AgentSpending = {};
  /** The paid calls that were answered. */
  calls = 0;
  /** When a model last sent anything, on the clock of `performance.now()`. */
  lastDataAt = 0;
  /** Why the latest call failed. A failure that waiting can't end is never replaced. */
  failure: Failure | undefined;
  #failingSince: number | undefined;
  #failingForMs = 0;
  readonly #limits: Limits;

  constructor(limits: Limits = {}) {
    this.#limits = limits;
  }

  /** Why another paid call must not be made, if it must not. */
  refusal(model: string, tariff: Tariff | undefined): Failure | undefined {
    const { budgetUsd, tokenBudget = Infinity, maxTurns = Infinity } = this.#limits;
    if (budgetUsd !== undefined && !tariff && tokenBudget === Infinity) {
      const name = JSON.stringify(model.slice(0, 200));
      return {
        outcome: 'price-unknown',
        text: `No price is known for the model ${name}, so --budget can't be kept`,
        hint: `Limit it with --token-budget, or add its dollars for a million tokens to the main checkout's ktrdr.yaml:  agent: { prices: { ${name}: { input: 1, output: 5 } } }`,
      };
    }
    if ((this.spent.costUsd ?? 0) >= (budgetUsd ?? Infinity))
      return { outcome: 'budget', text: 'The agent has spent its budget' };
    if (totalTokens(this.spent.tokens) >= tokenBudget)
      return { outcome: 'budget', text: 'The agent has spent its token budget' };
    if (this.calls >= maxTurns)
      return { outcome: 'max-turns', text: `The agent has had its ${maxTurns} turns` };
    return undefined;
  }

  add(used: Usage, tariff: Tariff | undefined, isEstimate: boolean): void {
    const { tokens, costUsd, estimated } = this.spent;
    const sum = (kind: keyof AgentTokens) => (tokens?.[kind] ?? 0) + used[kind];
    this.calls++;
    this.spent = {
      tokens: {
        input: sum('input'),
        output: sum('output'),
        cacheRead: sum('cacheRead'),
        cacheWrite: sum('cacheWrite'),
      },
      // Rounded up to the millionths that a run's record keeps, so that both agree on when a budget is spent.
      costUsd: tariff ? Math.ceil(((costUsd ?? 0) + tariff(used)) * 1e6 - 1e-3) / 1e6 : costUsd,
      ...((estimated || isEstimate || !tariff) && { estimated: true }),
    };
    this.#limits.onSpending?.(this.spent);
  }

  /** Records that a paid call failed, or that one succeeded. */
  report(failure: Failure | undefined): void {
    if (this.failure && !isTransient(this.failure)) return;
    this.failure = failure;
    this.#failingSince = failure && (this.#failingSince ?? performance.now());
    this.#failingForMs = performance.now() - (this.#failingSince ?? performance.now());
  }

  /** Whether the agent should be stopped. Left alone, some would retry in silence for ever. */
  get isBlocked(): boolean {
    if (!this.failure) return false;
    return !isTransient(this.failure) || this.#failingForMs + (this.failure.retryAfterMs ?? 0) > PATIENCE_MS;
  }
}
