import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { ComposeNetwork } from '../../../src/docker/model.ts';
import { planSubnets } from '../../../src/sandbox/overlay/subnets.ts';
import { overlaps, parseBlock } from '../../../src/system/cidr.ts';
import { parseRoutes } from '../../../src/system/network.ts';
import { sandboxOf } from '../ports/fixtures.ts';

const modelWith = (networks: Record<string, Partial<ComposeNetwork>>) => ({
  name: 'shop',
  services: {},
  networks: Object.fromEntries(
    Object.entries(networks).map(([name, network]) => [name, { name, ...network }]),
  ),
});
const fixed = (subnet: string) => ({ ipam: { config: [{ subnet }] } });

test('50 sandboxes get subnets that meet no route, no other, and not those of the main checkout', () => {
  const route = fc
    .tuple(fc.integer({ min: 200, max: 225 }), fc.integer({ min: 12, max: 24 }))
    .map(([second, prefix]) => `10.${second}.0.0/${prefix}`);
  const model = modelWith({ front: {}, back: fixed('10.209.0.0/20') });
  const property = fc.property(fc.array(route, { maxLength: 5 }), fc.nat(), (routes, seed) => {
    const taken = [...routes];
    for (let n = 0; n < 50; n++) {
      const planned = planSubnets(sandboxOf('shop', `s${seed}-${n}`), model, () => taken);
      expect(planned.map(({ cidr }) => parseBlock(cidr).prefix)).toEqual([24, 20]);
      for (const { cidr } of planned) {
        const block = parseBlock(cidr);
        expect([...taken, '10.209.0.0/20'].filter((other) => overlaps(parseBlock(other), block))).toEqual([]);
        taken.push(cidr);
      }
    }
  });
  fc.assert(property, { numRuns: 3 });
});

test('KTRDR_SUBNETS is tried first, and must be a range', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const plan = () => planSubnets(sandboxOf('shop'), modelWith({ a: {}, b: {} }), () => []);
  vi.stubEnv('KTRDR_SUBNETS', '198.18.7.0/24');
  expect(plan()).toMatchObject([{ cidr: '198.18.7.0/24' }, { cidr: expect.stringMatching(/^10\./) }]);
  for (const text of ['198.18.7.0', 'a/b', '198.18.0.0/99']) {
    vi.stubEnv('KTRDR_SUBNETS', text);
    expect(plan).toThrow('is not an address range');
  }
});

test('a sandbox keeps its subnets, though they are routes by then', () => {
  const subnets = planSubnets(sandboxOf('shop'), modelWith({ a: {} }), () => []);
  const routes = subnets.map(({ cidr }) => cidr);
  const later = planSubnets(sandboxOf('shop', 'a', { subnets }), modelWith({ b: {}, a: {} }), () => routes);
  expect(later).toEqual([{ network: 'b', cidr: expect.not.stringContaining(routes.join()) }, ...subnets]);
});

test('another pool serves when a VPN takes 10.0.0.0/8, and none is an error', () => {
  const plan = (...routes: string[]) => planSubnets(sandboxOf('shop'), modelWith({ a: {} }), () => routes);
  expect(plan('10.0.0.0/8')[0]?.cidr).toMatch(/^100\./);
  expect(() => plan('0.0.0.0/0')).toThrow('No private /24 subnet is free');
});

test("networks that aren't ours to number get none", () => {
  const model = modelWith({
    b: { driver: 'macvlan' },
    c: { ipam: { driver: 'dhcp' } },
  });
  expect(planSubnets(sandboxOf('shop'), model, () => [])).toEqual([]);
});

test("the kernel's routes are read, less the default one and a VPN's halves of it", () => {
  const row = (destination: string, mask: string) =>
    `eth0\t${destination}\t00000000\t0001\t0\t0\t0\t${mask}\t0\t0\t0`;
  const table = [
    'Iface',
    row('00000000', '00000000'),
    row('00000080', '00000080'),
    row('0000D00A', '0000F0FF'),
  ];
  expect(parseRoutes(table.join('\n'))).toEqual(['10.208.0.0/12']);
});
