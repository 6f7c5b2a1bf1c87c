import { expect, test } from 'vitest';
import { Meter } from '../../../src/agent/relay/meter.ts';
import { budgetLeft } from '../../../src/orchestrator/record/cost.ts';
import type { Run } from '../../../src/orchestrator/record/run.ts';
import { readRun } from '../../../src/orchestrator/record/store.ts';
import { summarize } from '../../../src/orchestrator/record/summary.ts';
import { agentOptions } from '../../../src/orchestrator/steps/context.ts';
import { testWorld } from '../../support/index.ts';
import { runWith } from './fixtures.ts';

test("a check's model calls outside any attempt use up the run's budget", () => {
  testWorld().enter();
  const run: Run = { ...runWith(), id: 'night', options: { budgetUsd: 10, tokenBudget: 100 } };
  const usage = { input: 6, output: 4, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, webSearches: 0 };
  const [baseline, proof] = [new Meter(agentOptions(run)), new Meter(agentOptions(run))];
  for (const meter of [baseline, baseline, proof]) meter.add(usage, () => 1, false);
  expect(budgetLeft(readRun('night') as Run)).toEqual({ budgetUsd: 7, tokenBudget: 70 });
  expect(summarize(run)).toMatchObject({ costUsd: 3, tokens: 30 });

  expect(baseline.refusal('model', () => 1)).toBeUndefined();
  proof.add(usage, () => 7, false);
  expect(baseline.refusal('model', () => 1)).toMatchObject({ outcome: 'budget' });
});
