/** How one host port varies with the slot. Slot 0 is the main checkout. */
export interface PortRule {
  base: number;
  first: number;
  step: number;
}

export function portAt({ base, first, step }: PortRule, slot: number): number {
  return slot === 0 ? base : first + (slot - 1) * step;
}
