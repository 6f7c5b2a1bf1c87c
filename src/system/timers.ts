const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A delay that a timer can hold. Node fires a longer one at once. */
export function timerMs(ms: number): number {
  return Math.min(ms, LONGEST_TIMER_MS);
}
