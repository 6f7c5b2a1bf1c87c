import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git } from '../../../src/git/git.ts';
import { writeSeed } from '../../../src/git/private-seed.ts';
import { readHead } from '../../../src/git/refs.ts';
import { testWorld } from '../../support/index.ts';

test('exclude patterns reach the seed byte for byte, without their byte order marks', async () => {
  const world = testWorld().enter();
  const gitDir = join((await world.project({})).path, '.git');
  const [globalFile, seed] = [join(world.path, 'ignore'), join(world.path, 'seed')];
  writeFileSync(globalFile, Buffer.from('caf\xe9', 'latin1'));
  writeFileSync(join(gitDir, 'info', 'exclude'), '\ufeffsecret');
  await git({ gitDir }, ['config', 'core.excludesFile', globalFile]);
  await writeSeed({ gitDir, commonDir: gitDir }, await readHead(gitDir), seed, {
    objects: '/objects',
    refs: '',
  });
  expect(readFileSync(join(seed, 'info', 'exclude'), 'latin1')).toBe('caf\xe9\nsecret\n');
});
