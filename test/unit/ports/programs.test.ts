import { expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import { planStack } from '../../../src/sandbox/stack/plan.ts';
import { serviceUrl } from '../../../src/sandbox/stack/services.ts';
import { overlayOf } from '../overlay/support.ts';
import { request, sandboxOf } from './fixtures.ts';

const services = { db: { image: 'db', ports: [{ target: 5432 }] }, web: { image: 'web' } };
const DATABASE = request('db', 17_432, { target: 5432 });

function plan(sandbox, ports, requests = [DATABASE], others = []) {
  const source = { requests, usedNames: new Set(), model: { name: sandbox.id, services } };
  const newSlot = sandbox.slot === 0 ? 'any' : undefined;
  return planStack(sandbox, { settings: { ...DEFAULT_SETTINGS, ports }, source, newSlot }, others);
}

test("a program's port is each sandbox's own, and follows the setting", async () => {
  const a = await plan(sandboxOf('shop'), { PORT: 17_000 });
  const b = await plan(sandboxOf('shop', 'b'), { PORT: 17_000 }, [DATABASE], [a]);
  expect([a.variables.PORT, b.variables.PORT]).toEqual(['17001', '17002']);
  expect(a.ports.map(({ service }) => service)).toEqual(['db']);
  expect([serviceUrl(a), serviceUrl(a, 'PORT')]).toEqual([
    'http://localhost:17001',
    'http://localhost:17001',
  ]);
  expect(await plan(a, { PORT: 17_000 })).toEqual(a);
  expect((await plan(a, { PORT: 17_100 })).variables.PORT).toBe('17101');
  expect((await plan(a, {})).variables).not.toHaveProperty('PORT');
});

test("a name that was made up for a service's port gives way to a program's", async () => {
  const before = await plan(sandboxOf('shop'), {});
  const { variables } = await plan(before, { DB_PORT: 17_000 });
  expect(variables).toMatchObject({ DB_PORT: '17001', DB_HOST_PORT: before.variables.DB_PORT });
});

test("a service that can run in the program's place has the same number, and keeps its own inside", async () => {
  const sandbox = await plan(sandboxOf('shop'), { PORT: 17_000 }, [
    request('web', 17_000, { target: 17_000 }),
  ]);
  expect(sandbox.variables).toMatchObject({ PORT: '17001', WEB_PORT: '17001' });
  expect(overlayOf({ services }, { sandbox }).services.web.environment).toEqual({ PORT: '17000' });
});
