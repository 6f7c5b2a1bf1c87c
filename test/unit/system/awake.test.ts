import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keepAwake } from '../../../src/system/awake.ts';
import { eventually, testWorld } from '../../support/index.ts';

test('the inhibitor runs until it is released, and a missing one is no error', async () => {
  const world = testWorld();
  const state = join(world.path, 'state');
  const args = ['-c', 'echo awake > "$0"; "$@"; echo released > "$0"', state];
  const release = keepAwake('Testing', { program: 'sh', args });
  keepAwake('Testing', { program: join(world.path, 'missing'), args: [] })();
  await eventually(() => expect(world.read('state')).toBe('awake\n'));
  release();
  await eventually(() => expect(world.read('state')).toBe('released\n'));
});
