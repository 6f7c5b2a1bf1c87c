import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENGINE } from '../../support/engine.ts';
import { BUSYBOX, idleService, NODE_FULL, testWorld, type World } from '../../support/index.ts';

/** The oldest Compose that we support has no providers. */
async function composeKnows(world: World, service: object): Promise<boolean> {
  const input = JSON.stringify({ name: 'a', services: { a: { image: BUSYBOX, ...service } } });
  return (await world.run('docker', ['compose', '--file=-', 'config'], { input })).status === 0;
}

test('use_api_socket brings what it does under plain Compose, and keeps agents away', async ({ skip }) => {
  const world = testWorld();
  skip(!(await composeKnows(world, { use_api_socket: true })), 'this Compose has no use_api_socket');
  skip(ENGINE.isRootless, "Compose mounts the system's socket, which isn't a rootless engine's");
  const project = await world.project({
    'compose.yaml': { services: { web: idleService({ use_api_socket: true }) } },
    'ktrdr.yaml': { agent: { image: NODE_FULL } },
  });
  const { stderr } = await project.ktrdrOk(['sandbox', 'create', 'a', '--up']);
  expect(stderr).toContain('web has the Docker socket');
  await project.docker('compose', 'up', '--detach');
  const look = ['sh', '-c', 'test -S /var/run/docker.sock && find /run /var/run 2>&1; echo "$DOCKER_CONFIG"'];
  const { stdout } = await project.ktrdrOk(['sandbox', 'exec', '--sandbox=a', 'web', '--', ...look]);
  expect(stdout).toContain('/var/run/docker.sock');
  expect(stdout.trim()).toBe(await project.docker('compose', 'exec', 'web', ...look));
  const refused = await project.ktrdr(['agent', 'exec', '--sandbox=a', '--', 'true']);
  expect(refused.stderr).toContain('Service web has the Docker socket');
});

test("down and destroy run pre_stop and a provider's down, without the Compose file", async ({ skip }) => {
  const world = testWorld();
  skip(!(await composeKnows(world, { provider: { type: 'a' } })), 'this Compose has no providers');
  world.write({
    'home/bin/cloud': `#!/bin/sh
[ "$2" != metadata ] || exit 0
[ ! -e "$HOME/broken" ] || exit 1
echo "$3 $4 $ACCOUNT" >>"$HOME/calls"\n`,
  });
  const pre_stop = [{ command: ['sh', '-c', 'echo "$$WORD" >>/app/stopped'] }];
  const web = idleService({
    pre_stop,
    volumes: ['.:/app'],
    environment: { WORD: 'bye' },
    depends_on: ['db'],
  });
  const db = { provider: { type: 'cloud', options: { size: 'a$$b' } } };
  const compose = { 'compose.yaml': { services: { web, db } } };
  const project = await world.project({ ...compose, '.gitignore': '.env\n', '.env': 'ACCOUNT=test\n' });
  const sandbox = await project.createSandbox('a', '--up');
  const calls = 'up --size=a$b test\ndown --size=a$b test\n';
  // A provider's `up` must be idempotent, and some releases of Compose also run it for `up --no-start`.
  const called = () => world.read('home/calls').replace(/^(up .*\n)\1+/gm, '$1');

  rmSync(join(sandbox.path, 'compose.yaml'));
  await sandbox.ktrdrOk(['sandbox', 'down']);
  await sandbox.ktrdrOk(['sandbox', 'down']);
  expect([sandbox.read('stopped'), called()]).toEqual(['bye\n', calls]);
  expect(await sandbox.docker('network', 'ls', '--quiet', `--filter=name=${sandbox.id}`)).toBe('');

  sandbox.write(compose);
  await sandbox.ktrdrOk(['sandbox', 'up']);
  world.write({ 'home/broken': '' });
  const destroy = ['sandbox', 'destroy', 'a', '--force', '--json'];
  expect((await project.ktrdr(destroy)).json).toMatchObject({ error: { code: 'hook-failed' } });
  expect(sandbox.read('stopped')).toBe('bye\nbye\n');
  rmSync(join(world.home, 'broken'));
  await project.ktrdrOk(destroy);
  expect([sandbox.has(), called()]).toEqual([false, calls + calls]);
});
