/**
 * The median time of each contender, in milliseconds. They take turns, so a slow minute slows them all.
 * A contender is a function, or `{ before, run, after }`, of which only `run` is timed.
 */
export async function race(rounds, contenders) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const { before, run = contender, after } = contender;
      await before?.(round);
      const started = performance.now();
      await run(round);
      times[name].push(performance.now() - started);
      await after?.(round);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, taken]) => [name, median(taken)]));
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function duration(ms) {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

/** A row of the report, for a goal of taking at most `limit` times the baseline's time. */
export function within(limit, work, ours, baselineName, baseline) {
  const ratio = ours / baseline;
  const goal = limit === 1 ? 'no slower' : `within ${limit}×`;
  return {
    ...timed(work, ours, baselineName, baseline),
    result: `${ratio.toFixed(2)}×`,
    goal,
    met: ratio <= limit,
  };
}

/** The same, for a goal of being at least `factor` times faster. */
export function faster(factor, work, ours, baselineName, baseline) {
  const ratio = baseline / ours;
  const row = timed(work, ours, baselineName, baseline);
  return { ...row, result: `${ratio.toFixed(1)}× faster`, goal: `${factor}× faster`, met: ratio >= factor };
}

function timed(work, ours, baselineName, baseline) {
  return { work, ours: duration(ours), baseline: `${baselineName}: ${duration(baseline)}` };
}
