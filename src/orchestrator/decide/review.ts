// A review is a second opinion, so it never holds a run up: what one round of fixes leaves goes into the report.
import { type Attempt, countsAsAttempt } from '../record/run.ts';

const MAX_TRIES = 2;

/** What follows a review's attempts so far, none of which is a fix that awaits verification. */
export function nextInReview(all: Attempt[]): 'review' | 'fix' | 'conclude' {
  const attempts = all.filter((attempt) => countsAsAttempt(attempt) && attempt.outcome !== 'asked');
  const last = attempts.at(-1);
  if (last?.outcome === 'claimed') return 'conclude';
  if (!last?.failure) return 'review';
  const fixes = attempts.filter(({ role }) => role === 'fix');
  if (last.role === 'fix') {
    // A fixer that changes nothing, or says that it can't, disagrees with the findings.
    const isDeclined = last.failure.kind === 'no-change' || last.failure.kind === 'reported';
    return isDeclined || fixes.length >= MAX_TRIES ? 'conclude' : 'fix';
  }
  if (last.failure.kind === 'reported') return fixes.length === 0 ? 'fix' : 'conclude';
  const unfinished = attempts.filter(({ role, failure }) => role === 'review' && failure?.kind === 'agent');
  return unfinished.length >= MAX_TRIES ? 'conclude' : 'review';
}
