import { KtrdrError } from '../../system/errors.ts';
import type { RunOptions } from './run.ts';

const LIMITS = ['budgetUsd', 'tokenBudget', 'maxTurns', 'taskTimeoutSeconds', 'idleTimeoutSeconds'] as const;
const NAMES = [
  ...LIMITS,
  'agent',
  'model',
  'trustStackChanges',
  'checkpointData',
  'unattended',
  'parallel',
  'review',
  'pauseAfter',
] as const;

/** Overrides `earlier` with the options that `given` sets. Other keys of `given` are dropped. */
export function withOptions(earlier: RunOptions, given: RunOptions): RunOptions {
  for (const name of LIMITS) {
    const value = given[name];
    if (value === undefined || (Number.isFinite(value) && value > 0)) continue;
    throw new KtrdrError('usage', `${name} is ${value}`, { hint: 'Give a number above 0, or leave it out.' });
  }
  if (given.parallel !== undefined && !(Number.isInteger(given.parallel) && given.parallel > 0)) {
    const hint = 'Give a whole number above 0, or leave it out.';
    throw new KtrdrError('usage', `parallel is ${given.parallel}`, { hint });
  }
  return Object.fromEntries(NAMES.map((name) => [name, given[name] ?? earlier[name]]));
}
