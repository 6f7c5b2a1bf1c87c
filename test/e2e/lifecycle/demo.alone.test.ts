import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, testWorld } from '../../support/index.ts';

test('the demo runs to its end and leaves nothing behind', async () => {
  const world = testWorld();
  const { status, stdout, stderr } = await world.run(process.execPath, [
    join(ROOT, 'scripts', 'demo', 'main.js'),
  ]);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain('{"greeting":"Everything must go"}');
  expect(stdout).toContain('"status":"shipped"');
  expect(stdout).toMatch(/SCRIPTED[^]*Bulk orders: completed/);

  const [, path = '', project = ''] = /copy is in (.*)\/(.*)/.exec(stdout) ?? [];
  expect(path).toContain(world.home);
  expect(world.at(path).has()).toBe(false);
  expect(world.at(world.ktrdrHome).has()).toBe(false);
  expect((await world.sh('docker ps -a; docker volume ls; docker network ls')).stdout).not.toContain(project);
}, 900_000);
