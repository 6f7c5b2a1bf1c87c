import { expect, test } from 'vitest';
import { linksOf, portNamed, proxiedName, sandboxIdIn } from '../../../src/dashboard/host-names.ts';

const port = (service: string, target: number, published: number, protocol = 'tcp') => ({
  service,
  target,
  published,
  protocol,
  variable: 'PORT',
  address: '127.0.0.1',
});

const sandbox = {
  id: 'shop--tax',
  ports: [
    port('My_Web.v2', 53, 5301, 'udp'),
    port('My_Web.v2', 80, 8001),
    port('My_Web.v2', 9229, 9230),
    port('db', 5432, 5433),
  ],
};

test('each link leads back to its own port', () => {
  const links = linksOf(sandbox, 'My_Web.v2');
  expect(links.map(({ proxyHost }) => proxyHost)).toEqual([
    'my_web.v2.shop--tax.localhost',
    '9229.my_web.v2.shop--tax.localhost',
  ]);
  const names = links.map(({ proxyHost }) => proxiedName(`${proxyHost?.toUpperCase()}:7373`) ?? '');
  expect(names.map(sandboxIdIn)).toEqual([sandbox.id, sandbox.id]);
  expect(names.map((name) => portNamed(sandbox, name)?.published)).toEqual([8001, 9230]);
});

test('a database, and a name too long for a browser, get only their address', () => {
  expect(linksOf(sandbox, 'db')).toEqual([{ address: 'localhost:5433', isWeb: false }]);
  expect(linksOf({ ...sandbox, id: 'a'.repeat(64) }, 'My_Web.v2')[0]).toEqual({
    address: 'localhost:8001',
    isWeb: true,
  });
});

test.each(['localhost:7373', '127.0.0.1', 'web.a.localhost.invalid', 'a/b.localhost', ''])(
  '%j is not proxied',
  (host) => {
    expect(proxiedName(host)).toBeUndefined();
  },
);
