import { describe, expect, test } from 'vitest';
import { allocated, numbers, request, sandboxOf } from './fixtures.ts';

const shop = sandboxOf('shop');
const web = [request('web', 3000)];

describe('numbers', () => {
  test.each([
    ['the base plus the slot', [3000, 5432], [3003, 5435]],
    ['steps of ten where a neighbour is in the way', [9000, 9001], [9030, 9031]],
    ['8000 more for a privileged port', [80, 443], [8083, 8446]],
    ['past the ports that browsers refuse', [5999], [6029]],
    ['a spare range at the very top', [65_535], [20_003]],
  ])('%s', async (_, wanted, published) => {
    const requests = wanted.map((port) => request(`s${port}`, port));
    expect(Object.values(numbers(await allocated(shop, requests, { slot: 3 })))).toEqual(published);
  });

  test('TCP and UDP on one number stay on one', async () => {
    const { ports } = await allocated(shop, [
      request('dns', 5353),
      request('dns', 5353, { protocol: 'udp' }),
    ]);
    expect(ports).toMatchObject([{ published: 5354 }, { published: 5354 }]);
  });

  test('a port that the branch renumbers stays', async () => {
    expect(numbers(await allocated(await allocated(shop, web), [request('web', 4000)]))).toEqual({
      WEB_PORT: 3001,
    });
  });
});

describe('variables', () => {
  test("are the file's own, or named after the service, and never one that the project uses", async () => {
    const requests = [
      request('web', 3000, { variable: 'HTTP' }),
      request('my-api', 4000),
      request('mail', 2500, { target: 25 }),
      request('mail', 8025, { target: 8025 }),
      request('db', 5432),
      request('git', 2222),
    ];
    expect(Object.keys(numbers(await allocated(shop, requests, { usedNames: ['DB_PORT'] })))).toEqual([
      'HTTP',
      'MY_API_PORT',
      'MAIL_PORT_25',
      'MAIL_PORT_8025',
      'DB_HOST_PORT',
      'SERVICE_GIT_PORT',
    ]);
  });
});

describe('slots', () => {
  test("a slot is skipped when its port is bound, or another project's", async () => {
    const others = [await allocated(sandboxOf('blog'), web, { slot: 2 })];
    expect((await allocated(shop, web, { bound: [3001], others })).slot).toBe(3);
  });

  test("other projects can't use up a project's slots", async () => {
    const others = [await allocated(sandboxOf('blog'), web, { slots: 1 })];
    expect(await allocated(shop, web, { slots: 1, others })).toMatchObject({
      slot: 1,
      ports: [{ published: 3002 }],
    });
  });

  test.each([-1, 0, 11])('slot %i is invalid', async (slot) => {
    await expect(allocated(shop, web, { slot })).rejects.toThrow('Slot must be 1-10');
  });

  test('a named slot that is taken or busy is an error, and so is a full pool', async () => {
    const others = [await allocated(sandboxOf('shop', 'b'), web)];
    await expect(allocated(shop, web, { slot: 1, others })).rejects.toThrow(
      'Slot 1 already in use by shop--b',
    );
    await expect(allocated(shop, web, { slot: 2, bound: [3002] })).rejects.toThrow('Ports in use: 3002');
    await expect(allocated(shop, web, { slots: 1, others })).rejects.toMatchObject({ code: 'pool-full' });
  });
});
