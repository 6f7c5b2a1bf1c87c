import { type PlanOutcome, runPlan, runPlans } from '../../orchestrator/run.ts';
import { ExitCode } from '../../system/error-codes.ts';
import { KtrdrError, problemOf } from '../../system/errors.ts';
import { printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { type RunFlags, runOptions } from './options.ts';
import { followOne, showLabelled } from './progress.ts';
import { exitCodeOf, promptUntilDone } from './prompt.ts';
import { runLines } from './render.ts';

const WORST_FIRST = ['interrupted', 'general', 'occupied', 'failed', 'needsPerson'] as const;

export async function run(
  terminal: Terminal,
  plans: string[],
  flags: RunFlags & { jobs?: number },
): Promise<void> {
  const [plan, ...others] = plans;
  if (plan !== undefined && others.length === 0) {
    const options = { sandbox: terminal.sandboxName, ...runOptions(flags), ...followOne(terminal) };
    return promptUntilDone(terminal, await runPlan(plan, options));
  }
  if (terminal.sandboxName !== undefined) {
    throw new KtrdrError('usage', 'A sandbox takes one run at a time', {
      hint: 'Leave out --sandbox, and each plan gets a sandbox of its own.',
    });
  }

  const width = Math.max(...plans.map((name) => name.length));
  const outcomes = await runPlans(plans, {
    ...runOptions(flags),
    jobs: flags.jobs,
    signal: terminal.operation.signal,
    onEvent: (event, name) => showLabelled(terminal, `${name.padEnd(width)} |`, event),
  });
  terminal.result(outcomes.map(asJson), () => outcomes.flatMap(asLines));
  const codes = outcomes.map((outcome) =>
    'run' in outcome ? exitCodeOf(outcome.run) : outcome.error.exitCode,
  );
  process.exitCode = WORST_FIRST.map((name) => ExitCode[name]).find((code) => codes.includes(code)) ?? 0;
}

function asJson(outcome: PlanOutcome): object {
  if ('run' in outcome) return outcome.run;
  return { plan: outcome.plan, error: problemOf(outcome.error) };
}

function asLines(outcome: PlanOutcome): string[] {
  if ('run' in outcome) return ['', ...runLines(outcome.run)];
  return ['', `${outcome.plan}: ${outcome.error.message}`, outcome.error.hint].map(printable);
}
