// What a plan has to do with a check that didn't pass before its first task.
import { type CheckResult, hasFailed, missingIn } from '../../agent/checks.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { allAttempts, isDone, type Run, type Task } from '../record/run.ts';
import { mentions } from './protected-work.ts';

const ADDS = /\b(add|create|write|install|define|introduce|configure|set ?up)\b/i;
const FIXES = /\b(fix|repair)\b|\bmake\b.*\b(pass|green)\b/i;

/** Naming it is not enough, since many tasks end in "run pytest". */
export function asksToAdd(text: string, name: string): boolean {
  return text
    .split('\n')
    .some((line) => ADDS.test(line) && name.split(':').every((part) => mentions(line, part)));
}

/** The words of a command that look like files. */
export function pathsIn(check: string): string[] {
  return check
    .split(/\s+/)
    .filter((word) => /\/|\.\w+$/.test(word))
    .map((path) => path.replace(/^\.\//, ''));
}

/** The checks that failed before the first task, and that no work has passed since. */
export function stillFailing(run: Run): CheckResult[] {
  const passed = allAttempts(run).flatMap(({ verification }) => verification?.checks ?? []);
  return run.baseline?.filter((result) => hasFailed(result) && !passed.includes(result.check)) ?? [];
}

/** The checks that `task` needn't pass, each with the later task that is to fix it. */
export function deferredChecks(plan: LoadedPlan, run: Run, task: Task): Map<string, Task> {
  const deferred = new Map<string, Task>();
  for (const result of stillFailing(run)) {
    const fixer = run.tasks.find((candidate) => {
      const planned = plan.tasks.find(({ id }) => id === candidate.id);
      return planned && !isDone(candidate) && isToFix(`${planned.title}\n${planned.body}`, result);
    });
    if (fixer && fixer !== task && task.kind === 'task') deferred.set(result.check, fixer);
  }
  return deferred;
}

function isToFix(text: string, { check, output }: CheckResult): boolean {
  const missing = missingIn(output);
  if (missing) return asksToAdd(text, missing);
  const command = check.replace(/ \(in service \S+\)$/, '');
  const asks = text.split('\n').filter((line) => ADDS.test(line) || FIXES.test(line));
  return asks.some((line) => line.includes(command) || pathsIn(command).some((path) => mentions(line, path)));
}
