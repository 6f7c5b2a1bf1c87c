import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { idleService, testWorld } from '../../support/index.ts';
import { quote } from '../../support/process.ts';
import type { World } from '../../support/world.ts';

const FILES = { 'compose.yaml': { services: { app: idleService({ network_mode: 'none' }) } } };

const engineAddress = (world: World) =>
  world.docker('context', 'inspect', '--format={{.Endpoints.docker.Host}}');
const nowhere = (world: World) => ({
  DOCKER_HOST: `unix://${world.path}/no-engine`,
  DOCKER_CONTEXT: undefined,
});

test('a sandbox remembers its DOCKER_HOST, and says what a remote one breaks', async () => {
  const world = testWorld();
  // Docker reaches an ssh:// engine through this program, so the "remote" one is the test's own.
  const dial = `exec env -u DOCKER_CONTEXT DOCKER_HOST=${quote(await engineAddress(world))} docker system dial-stdio`;
  world.write({ 'home/bin/ssh': `#!/bin/sh\n${dial}\n` });
  const sandbox = await (await world.project(FILES)).createSandbox('a');

  const remote = { DOCKER_HOST: 'ssh://builder.invalid', DOCKER_CONTEXT: undefined };
  const { stderr } = await sandbox.ktrdrOk(['sandbox', 'up'], { env: remote });
  expect(stderr).toContain("is on builder.invalid, so bind mounts and localhost URLs won't work");

  const env = nowhere(world);
  expect((await sandbox.ktrdrOk(['sandbox', 'status', '--json'], { env })).json).toMatchObject({
    status: 'running',
  });
  expect((await sandbox.ktrdrOk(['doctor'], { env })).stdout).toContain('on builder.invalid');
  expect((await sandbox.ktrdrOk(['sandbox', 'env', '--json'], { env })).json).toMatchObject({
    DOCKER_HOST: remote.DOCKER_HOST,
  });
});

test('a sandbox remembers its context, but not an engine that never answered', async () => {
  const world = testWorld();
  const DOCKER_CONFIG = join(world.home, '.docker');
  const plugins = join(world.env.DOCKER_CONFIG ?? '', 'cli-plugins');
  if (existsSync(plugins)) cpSync(plugins, join(DOCKER_CONFIG, 'cli-plugins'), { recursive: true });
  const env = { DOCKER_CONFIG, DOCKER_HOST: undefined, DOCKER_CONTEXT: undefined };
  const context = async (...args: string[]) =>
    expect((await world.run('docker', ['context', ...args], { env })).status).toBe(0);
  await context('create', 'real', '--docker', `host=${await engineAddress(world)}`);
  await context('create', 'dead', '--docker', `host=${nowhere(world).DOCKER_HOST}`);
  const sandbox = await (await world.project(FILES)).createSandbox('a');

  await context('use', 'dead');
  expect((await sandbox.ktrdr(['sandbox', 'up', '--json'], { env })).json).toMatchObject({
    error: { code: 'docker-unreachable' },
  });
  await context('use', 'real');
  await sandbox.ktrdrOk(['sandbox', 'up'], { env });
  expect(await sandbox.container('app')).not.toBe('');
  await context('use', 'dead');
  await sandbox.ktrdrOk(['sandbox', 'down'], { env });
  expect(await sandbox.container('app')).toBe('');

  await context('update', 'real', '--docker', `host=${nowhere(world).DOCKER_HOST}`);
  const status = await sandbox.ktrdr(['sandbox', 'status'], { env });
  expect(status.stdout + status.stderr).toContain('Docker is unreachable');
  expect((await world.ktrdrOk(['sandbox', 'list'], { env })).stdout).toMatch(/1 +unknown/);
});
