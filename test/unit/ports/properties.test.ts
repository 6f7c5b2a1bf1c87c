import fc from 'fast-check';
import { expect, test } from 'vitest';
import { presetPorts } from '../../../src/project/preset.ts';
import { isUsablePort } from '../../../src/sandbox/ports/plan.ts';
import type { PortRequest } from '../../../src/sandbox/ports/requests.ts';
import type { Sandbox } from '../../../src/sandbox/record/sandbox.ts';
import { hasCode } from '../../../src/system/errors.ts';
import { allocated, numbers, sandboxOf } from './fixtures.ts';

// Crowded around a few numbers, the preset's and the refused ones among them, so that clashes are the rule.
const port = fc
  .tuple(
    fc.constantFrom(78, 1020, 3000, 4325, 5008, 5432, 5995, 6660, 8000, 8078, 20_000, 65_523),
    fc.nat(12),
  )
  .map(([near, offset]) => near + offset);

const requests = fc.array(
  fc.record<PortRequest>({
    service: fc.constantFrom('web', 'db', 'worker'),
    target: port,
    wanted: fc.option(port, { nil: undefined }),
    protocol: fc.constantFrom('tcp', 'udp'),
  }),
  { maxLength: 6 },
);

/** Creates the sandbox, or else changes its branch, moves it or destroys it. */
const step = fc.record({
  project: fc.constantFrom('shop', 'blog', 'wiki', 'ktrdr'),
  name: fc.constantFrom('a', 'b', 'c', 'd'),
  verb: fc.constantFrom('up', 'up', 'up', 'move', 'destroy'),
  slot: fc.integer({ min: 1, max: 60 }),
  requests,
});

const tableOf = ({ preset, slot }: Sandbox) => (preset ? presetPorts(slot) : {});
const heldBy = (sandbox: Sandbox) => Object.values({ ...tableOf(sandbox), ...numbers(sandbox) });

test('whatever is created, changed, moved and destroyed, no port is given twice', async () => {
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 10, maxLength: 40 }),
    fc.array(port),
    async (steps, bound) => {
      const machine = new Map<string, Sandbox>();
      for (const { project, name, verb, slot, requests } of steps) {
        const blank = sandboxOf(project, name, { preset: project === 'ktrdr' });
        const before = machine.get(blank.id) ?? blank;
        machine.delete(blank.id);
        if (verb === 'destroy') continue;
        const options = {
          others: [...machine.values()],
          bound,
          slots: 60,
          slot: verb === 'move' ? slot : undefined,
        };
        const after = await allocated(before, requests, options).catch((error: unknown) => {
          if (!hasCode(error, 'slot-taken', 'slot-busy', 'pool-full')) throw error;
          return before;
        });
        if (after.slot > 0) machine.set(after.id, after);

        const held = [...machine.values()].flatMap(heldBy);
        expect(new Set(held).size).toBe(held.length);
      }
    },
  );
  await fc.assert(property, { numRuns: 100 });
});

test("a new sandbox's ports are usable, unbound, and none of the main checkout's", async () => {
  const property = fc.asyncProperty(requests, fc.array(port), async (wanted, bound) => {
    const { ports } = await allocated(sandboxOf('shop'), wanted, { bound });
    expect(ports).toHaveLength(wanted.length);
    for (const { published } of ports) {
      expect(isUsablePort(published)).toBe(true);
      expect([...bound, ...wanted.map((request) => request.wanted)]).not.toContain(published);
    }
  });
  await fc.assert(property, { numRuns: 300 });
});

test('ports stay when a branch adds others, reorders them, or drops those again', async () => {
  const property = fc.asyncProperty(requests, requests, async (own, more) => {
    const added = more
      .filter(({ wanted }) => wanted === undefined || !own.some((request) => request.wanted === wanted))
      .map((request) => ({ ...request, service: 'new' }));
    const first = await allocated(sandboxOf('shop'), own);
    const grown = await allocated(first, [...added, ...own.toReversed()]);
    expect(numbers(grown)).toMatchObject(numbers(first));
    expect(numbers(await allocated(grown, own))).toEqual(numbers(first));
  });
  await fc.assert(property, { numRuns: 300 });
});
