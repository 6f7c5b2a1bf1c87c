// Worlds don't know each other's ports, so each vitest worker takes from a range of its own.
// The ranges lie between the KTRDR preset's ports and the kernel's ephemeral ones.
const FIRST = 18_000;
const PER_WORKER = 3_500;
const WORKERS = 4;

const start = FIRST + ((Number(process.env.VITEST_POOL_ID ?? 1) - 1) % WORKERS) * PER_WORKER;
let used = 0;

/** A host port for a Compose file. It and the `span - 1` ports after it, for the slots, are this file's alone. */
export function basePort(span = 25): number {
  if (used + span > PER_WORKER) used = 0;
  used += span;
  return start + used - span;
}
