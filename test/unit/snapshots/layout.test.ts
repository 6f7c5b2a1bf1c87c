import { expect, test } from 'vitest';
import type { ContainerMounts } from '../../../src/sandbox/record/mounts.ts';
import { layoutOf, matchVolumes } from '../../../src/sandbox/snapshots/find-volumes.ts';
import { byteSize } from '../../../src/system/text.ts';

const [FIRST, SECOND] = ['a'.repeat(64), 'b'.repeat(64)];
const volume = (volume: string, target: string) => ({
  type: 'volume',
  volume,
  source: '',
  target,
  writable: true,
});
const bind = (source: string, writable: boolean) => ({ type: 'bind', source, target: '/mount', writable });
const mounter = (name: string, ...mounts: ContainerMounts['mounts']) => ({
  service: name,
  name,
  image: 'image',
  mounts,
});
const existing = (name: string, options: Record<string, string> = {}) => ({ name, labels: {}, options });

test('an anonymous volume has one key, whatever the order of the containers that share it', () => {
  const mounters = [
    mounter('web', volume(FIRST, '/v')),
    mounter('db', volume(FIRST, '/v')),
    mounter('db#2', volume(SECOND, '/v')),
  ];
  for (const order of [mounters, mounters.toReversed()]) {
    expect(layoutOf(order, [], [existing(FIRST), existing(SECOND)]).volumes).toEqual([
      { key: 'db#2:/v', volume: SECOND },
      { key: 'db:/v', volume: FIRST },
    ]);
  }
});

test("a volume that has been removed, or that stands for a host's folder, is never copied or overwritten", () => {
  const named = ['gone', 'folder', 'memory'].map((key) => ({ key, volume: key }));
  const { volumes, notCovered } = layoutOf(
    [mounter('db', volume('folder', '/f'), volume(FIRST, '/gone'))],
    named,
    [
      existing('folder', { type: 'none', o: 'bind', device: '/srv' }),
      existing('memory', { type: 'tmpfs', device: 'tmpfs' }),
    ],
  );
  expect(volumes).toEqual([{ key: 'memory', volume: 'memory' }]);
  expect(notCovered).toEqual(['db:/f (shared volume folder)']);
});

test('only bind mounts that can hold data are named', () => {
  const mounters = [
    mounter('a', bind('/uploads', true)),
    mounter('b', bind('/config', false)),
    mounter('c', bind('/run/x.sock', true)),
  ];
  expect(layoutOf(mounters, [], []).notCovered).toEqual(['a:/mount (bind mount of /uploads)']);
});

test('volumes are matched by key, and the rest are reported on their side', () => {
  const side = (prefix: string, ...keys: string[]) =>
    keys.map((key) => ({ key, volume: `${prefix}_${key}` }));
  expect(matchVolumes(side('from', 'data', 'old'), side('to', 'new', 'data'))).toEqual({
    pairs: [{ key: 'data', from: 'from_data', to: 'to_data' }],
    onlyInSource: ['old'],
    onlyInSandbox: ['new'],
  });
});

test('sizes have three digits at most', () => {
  expect([0, 999, 4096, 999_900, 41_234_567].map(byteSize)).toEqual([
    '0 B',
    '999 B',
    '4.1 kB',
    '1 MB',
    '41.2 MB',
  ]);
});
