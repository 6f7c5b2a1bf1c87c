import { type PortRule, portAt } from '../../project/preset.ts';

const LOWEST = 1024;
const HIGHEST = 65535;
/** Ports that fit nowhere near their own number start here, below the range that systems hand out at random. */
const SPARE = 20000;

// The unprivileged "bad ports" of the Fetch standard, which browsers and Node refuse to connect to.
const REFUSED = new Set([
  1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697,
  10080,
]);

export function isUsablePort(port: number): boolean {
  return port >= LOWEST && port <= HIGHEST && !REFUSED.has(port);
}

/**
 * A rule for each base, such that no two of them, in any slot, give the same port or one in `reserved`.
 * The rule is base + slot where that fits, so that people can guess a port; 80 counts as 8080.
 */
export function deriveRules(bases: readonly number[], slots: number, reserved: Iterable<number>): PortRule[] {
  const taken = new Set(reserved);
  const portsOf = (rule: PortRule) => Array.from({ length: slots }, (_, index) => portAt(rule, index + 1));
  const fits = (rule: PortRule) => portsOf(rule).every((port) => isUsablePort(port) && !taken.has(port));
  let spare = SPARE;

  return bases.map((base) => {
    const start = base < LOWEST ? base + 8000 : base;
    let rule = [1, 10, 100].map((step) => ({ base, first: start + step, step })).find(fits);
    for (; !rule; spare += slots) {
      const candidate = { base, first: spare + 1, step: 1 };
      // Past the last port nothing fits. The plan then takes any free port instead.
      if (fits(candidate) || spare > HIGHEST) rule = candidate;
    }
    for (const port of portsOf(rule)) taken.add(port);
    return rule;
  });
}

/** The first port from `start` on that `isFree` accepts, wrapping around after 65535. */
export function nextFreePort(start: number, isFree: (port: number) => boolean): number | undefined {
  for (let offset = 0; offset <= HIGHEST; offset++) {
    const port = (start + offset) % (HIGHEST + 1);
    if (isUsablePort(port) && isFree(port)) return port;
  }
  return undefined;
}
