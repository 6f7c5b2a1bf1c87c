// Sandboxes as the Python tool leaves them: no record, an id with one dash, and a stack that Compose started directly.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { presetPorts } from '../../../src/project/preset.ts';
import { formatDotenv } from '../../../src/system/dotenv.ts';
import { httpText, testWorld, webService } from '../../support/index.ts';
import { entriesOf, REGISTRY, tracesOf } from '../../support/state.ts';
import { inDocker } from './support.ts';

const COMPOSE = 'docker-compose.sandbox.yml';

test("the Python tool's sandboxes work as they are", async () => {
  const world = testWorld();
  const backend = webService('${KTRDR_API_PORT:-8000}', { volumes: ['.:/www:ro', 'data:/data'] });
  const project = await world.project({
    [COMPOSE]: { services: { backend }, volumes: { data: null } },
    'api/v1/health': 'ok',
  });
  const madeByPython = async (name: string, slot: number) => {
    const [folder, id, time] = [world.at(`ktrdr--${name}`), `ktrdr-${name}`, '2025-01-02T03:04:05.678901Z'];
    await project.git('worktree', 'add', '--quiet', folder.path);
    const ports = Object.fromEntries(
      Object.entries(presetPorts(slot)).map(([key, port]) => [key, String(port)]),
    );
    const env = {
      ...ports,
      INSTANCE_ID: id,
      COMPOSE_PROJECT_NAME: id,
      SLOT_NUMBER: String(slot),
      CREATED_AT: time,
      SANDBOX_VERSION: '1',
    };
    folder.write({ '.env.sandbox': formatDotenv(env) });
    const entry = {
      instance_id: id,
      slot,
      path: folder.path,
      created_at: time,
      is_worktree: true,
      parent_repo: project.path,
    };
    world.write({
      [REGISTRY]: JSON.stringify({ version: 1, instances: { ...entriesOf(world), [id]: entry } }),
    });
    return { name, id, folder, env, entry };
  };
  const old = await madeByPython(world.tag, 8);
  const gone = await madeByPython(`${world.tag}-gone`, 9);
  const pruned = await madeByPython(`${world.tag}-pruned`, 10);
  await old.folder.run('docker', ['compose', '-f', COMPOSE, 'up', '-d'], { env: old.env });
  await world.docker('exec', `${old.id}-backend-1`, 'touch', '/data/row');
  for (const { folder } of [gone, pruned]) rmSync(folder.path, { recursive: true });

  expect((await world.ktrdrOk(['sandbox', 'list', '--json'])).json).toMatchObject([
    { id: old.id, name: old.name, slot: 8, status: 'running' },
  ]);
  expect((await project.ktrdr(['sandbox', 'create', old.name])).status).toBe(3);
  expect((await project.ktrdr(['sandbox', 'create', 'new', '--slot', '8'])).stderr).toContain(
    'Slot 8 already in use',
  );

  await old.folder.ktrdrOk(['sandbox', 'up']);
  expect(await httpText('http://127.0.0.1:8008/api/v1/health')).toBe('ok');
  expect(await world.docker('exec', `${old.id}-backend-1`, 'ls', '/data')).toBe('row');
  expect(entriesOf(world)).toEqual({ [old.id]: old.entry });

  expect((await project.createSandbox(gone.name)).info).toMatchObject({
    path: gone.folder.path,
    branch: `ktrdr--${gone.name}`,
  });
  await project.ktrdrOk(['sandbox', 'prune', '--force']);
  for (const { name } of [old, gone]) await project.ktrdrOk(['sandbox', 'destroy', name, '--force']);
  expect([...tracesOf(world, project), ...(await inDocker(world, world.tag))]).toEqual([]);
});
