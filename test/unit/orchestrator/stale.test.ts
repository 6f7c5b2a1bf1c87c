import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { servicesMounting } from '../../../src/orchestrator/steps/services.ts';
import type { Stack } from '../../../src/sandbox/stack/stack.ts';
import { testWorld } from '../../support/index.ts';

test('a service is stale when it mounts a changed file, also through a link or a parent folder', () => {
  const world = testWorld();
  world.write({ 'app/src/main.js': '' });
  const path = join(world.path, 'app');
  symlinkSync('src', join(path, 'current'));
  const mounting = (source: string) => ({
    volumes: [{ type: 'bind', source: join(path, source), target: '/m' }],
  });
  const services = {
    direct: mounting('src'),
    linked: mounting('current'),
    parent: mounting('..'),
    outside: mounting('../elsewhere'),
    built: {},
  };
  const stack = { sandbox: { path }, model: { name: 'app', services } } as unknown as Stack;

  expect(servicesMounting(stack, ['src/main.js'])).toEqual(['direct', 'linked', 'parent']);
  expect(servicesMounting(stack, ['current'])).toEqual(['linked', 'parent']);
  expect(servicesMounting(stack, undefined)).toEqual(['direct', 'linked', 'parent']);
});
