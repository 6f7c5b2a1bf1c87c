import { expect, test } from 'vitest';
import { planPause, ranSince } from '../../../src/docker/copy/plan.ts';
import type { ContainerDetails, ContainerState } from '../../../src/docker/inspect.ts';

function container(
  id: string,
  state: ContainerState,
  { volume = 'source', writable = true, second = 0 } = {},
): ContainerDetails {
  return {
    id,
    name: id,
    image: '',
    service: '',
    replica: 1,
    state,
    exitCode: 0,
    startedAt: new Date(second * 1000).toISOString(),
    exposedPorts: [],
    mounts: [{ type: 'volume', volume, source: '', target: '/data', writable }],
  };
}

const pairs = [{ from: 'source', to: 'target' }];

test("a source's readers, and writers that are paused or stopped already, are left alone", () => {
  const containers = [
    container('writer', 'running'),
    container('reader', 'running', { writable: false }),
    container('paused', 'paused'),
    container('stopped', 'exited'),
    container('crashing', 'restarting'),
  ];
  expect(planPause(containers, pairs)).toEqual({ pause: ['writer'], stop: ['crashing'], restart: [] });
});

test("a target's readers restart too, in the order in which they started", () => {
  const containers = [
    container('api', 'running', { volume: 'target', writable: false, second: 9 }),
    container('db', 'running', { volume: 'target', second: 1 }),
  ];
  expect(planPause(containers, pairs).restart).toEqual(['db', 'api']);
});

test.each([
  ['stayed paused', container('db', 'paused'), container('db', 'paused'), false],
  ['stayed stopped', container('db', 'exited'), container('db', 'exited'), false],
  ['was unpaused', container('db', 'paused'), container('db', 'running'), true],
  ['was stopped', container('db', 'paused'), container('db', 'exited'), true],
  ['ran and ended', container('db', 'exited'), container('db', 'exited', { second: 5 }), true],
  ['is new', container('other', 'exited'), container('db', 'exited'), true],
])('whether a writer that %s spoils the copy', (_, before, after, spoils) => {
  expect(ranSince([before], [after])).toEqual(spoils ? [after] : []);
});
