import { expect, test } from 'vitest';
import { ago, memoryOf, serviceBadge } from '../../../src/dashboard/page/format.ts';

test('memory is added up, in a unit that suits it', () => {
  const total = (...mib: number[]) =>
    memoryOf(
      mib.map((amount) => ({ name: 'a', state: 'running', links: [], memoryBytes: amount * 2 ** 20 })),
    );
  expect([total(), total(0.5), total(40, 2.2), total(1024, 512)]).toEqual([
    '',
    '0.5 MiB',
    '42 MiB',
    '1.5 GiB',
  ]);
});

test('a service that is unhealthy or has died stands out, and a finished job does not', () => {
  const service = { name: 'a', links: [] };
  expect(serviceBadge({ ...service, state: 'running', health: 'unhealthy' })).toEqual({
    label: 'unhealthy',
    tone: 'bad',
  });
  expect(serviceBadge({ ...service, state: 'exited', exitCode: 137 })).toEqual({
    label: 'exited (137)',
    tone: 'bad',
  });
  expect(serviceBadge({ ...service, state: 'completed', exitCode: 0 })).toEqual({
    label: 'completed',
    tone: 'idle',
  });
});

test('ages are rounded down', () => {
  const after = (minutes: number) => ago(new Date(0).toISOString(), minutes * 60_000);
  expect([0.9, 59, 61, 3000].map(after)).toEqual(['just now', '59 min ago', '1 h ago', '2 days ago']);
});
