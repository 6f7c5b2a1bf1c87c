import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { lockHolder, tryLock, withLock } from '../../../src/system/lock.ts';
import { startTime } from '../../../src/system/process-tree.ts';
import { testWorld } from '../../support/index.ts';

function bystander() {
  const child = spawn('sleep', ['600']);
  onTestFinished(() => void child.kill());
  return { child, name: `${child.pid}.${startTime(child.pid ?? 0)}` };
}

test('one holder works at a time, and a failure frees the lock', async () => {
  testWorld().enter();
  let count = 0;
  const add = async () => {
    const before = count;
    await tick();
    count = before + 1;
    throw new Error('failed');
  };
  await Promise.allSettled(Array.from({ length: 10 }, () => withLock('a', {}, add)));
  expect([count, lockHolder('a')]).toEqual([10, undefined]);
});

test("a live holder is never robbed, and a dead one's lock is free at the first try", async () => {
  const world = testWorld().enter();
  const { child, name } = bystander();
  world.write({ [`home/.ktrdr/locks/a/${name}.x`]: '' });
  expect([tryLock('a'), lockHolder('a')]).toEqual([undefined, child.pid]);
  await expect(withLock('a', { signal: AbortSignal.timeout(50) }, () => 1)).rejects.toThrow('aborted');

  child.kill('SIGKILL');
  await once(child, 'exit');
  expect(tryLock('a')).toBeTypeOf('function');
});

test('a process that has only the id of a dead holder, or of its child, is left alone', async () => {
  const world = testWorld().enter();
  const { child } = bystander();
  world.write({ [`home/.ktrdr/locks/a/${child.pid}.1.x`]: `${child.pid}.1\n` });
  expect(tryLock('a')).toBeTypeOf('function');
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
});
