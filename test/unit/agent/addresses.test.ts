import { expect, test } from 'vitest';
import { planAddresses } from '../../../src/agent/relay/addresses.ts';

const port = (service: string, target: number, original: number, published: number) => ({
  service,
  target,
  original,
  published,
  protocol: 'tcp',
  variable: '',
  address: '127.0.0.1',
});

test("each service has an address of its own, and a sandbox's port wins over an original one", () => {
  const ports = [port('db', 5432, 5432, 5433), port('test-db', 5432, 5433, 5435)];
  const containers = [
    { service: 'db', aliases: ['postgres', 'cache', 'localhost', 'a\n1.1.1.1 b'], exposedPorts: [5432] },
    { service: 'cache', exposedPorts: [6379] },
  ];
  const { addresses, hosts } = planAddresses(ports, containers, ['db', 'test-db', 'cache']);
  expect(Object.fromEntries(hosts)).toEqual({
    db: '127.1.0.1',
    postgres: '127.1.0.1',
    'test-db': '127.1.0.2',
    cache: '127.1.0.3',
  });
  expect(
    Object.fromEntries(addresses.map((to) => [to.address, to.published?.published ?? to.service])),
  ).toEqual({
    '127.0.0.1:5432': 5433,
    '127.0.0.1:5433': 5433,
    '127.0.0.1:5435': 5435,
    '127.1.0.1:5432': 5433,
    '127.1.0.2:5432': 5435,
    '127.1.0.3:6379': 'cache',
  });
});
