// Which Compose files make the stack, and which project a call of Compose lands in.
import { describe, expect, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { BUSYBOX, basePort, idleService, sharedWorld } from '../../support/index.ts';
import { created, modelOf, plainModelOf, portsOf } from './support.ts';

const world = sharedWorld();
const publishing = (port: number | string, more: object = {}) => ({
  services: { web: idleService({ ports: [`${port}:80`], ...more }) },
});

test('include, extends, anchors, profiles and the override file are all isolated', async () => {
  const [included, extended, anchored, overridden, debug, off] = Array.from({ length: 6 }, () =>
    basePort(),
  ) as [number, number, number, number, number, number];
  const project = await world.project(
    {
      'compose.yaml': `
include: [db/compose.yaml]
x-common: &common { image: "${BUSYBOX}", ports: ["${anchored}:80"] }
services:
  anchored: { <<: *common }
  extended: { extends: { file: base.yaml, service: web } }
  debug: { image: "${BUSYBOX}", profiles: [debug], ports: ["${debug}:80"] }
  unused: { image: "${BUSYBOX}", profiles: [unused], ports: ["${off}:80"] }
`,
      'base.yaml': publishing(extended),
      'db/compose.yaml': {
        services: {
          db: idleService({
            container_name: 'db',
            ports: [`${included}:80`],
            volumes: ['data:/a', 'old:/b'],
            networks: ['back'],
          }),
        },
        volumes: { data: { name: 'data' }, old: { external: true } },
        networks: { back: { name: 'back', ipam: { config: [{ subnet: '10.198.0.0/24' }] } } },
      },
      'ktrdr.yaml': { profiles: ['debug'] },
      '.gitignore': 'compose.override.yaml\n',
    },
    'merged',
  );
  project.write({ 'compose.override.yaml': { services: { anchored: { ports: [`${overridden}:81`] } } } });

  const { sandbox, id } = await created(project, 'a');
  const model = await modelOf(sandbox);
  expect(Object.keys(model.services).flatMap((name) => portsOf(model, name))).toEqual([
    `127.0.0.1:${anchored + 1}:80/tcp`,
    `127.0.0.1:${overridden + 1}:81/tcp`,
    `127.0.0.1:${included + 1}:80/tcp`,
    `127.0.0.1:${debug + 1}:80/tcp`,
    `127.0.0.1:${extended + 1}:80/tcp`,
  ]);
  expect(model.services.db?.container_name).toBe(`${id}_db`);
  expect(model.volumes).toEqual({ data: { name: `${id}_data` }, old: { name: `${id}_old` } });
  expect(model.networks?.back).toMatchObject({
    name: `${id}_back`,
    ipam: { config: [{ subnet: expect.not.stringContaining('10.198.0.') }] },
  });
  expect(await sandbox.docker('compose', '--profile=unused', 'config')).toContain(`published: "${off + 1}"`);
});

test("the default file names count in Compose's own order, and a stack needs no ports", async () => {
  const names = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'];
  const files = Object.fromEntries(names.map((name) => [name, { services: { [name]: idleService() } }]));
  const project = await world.project(files, 'names');
  const { sandbox, ports } = await created(project, 'a');
  expect(ports).toEqual([]);
  for (const name of names) {
    const both = await Promise.all([modelOf(sandbox), plainModelOf(project)]);
    expect(both.map(({ services }) => Object.keys(services))).toEqual([[name], [name]]);
    await Promise.all([sandbox, project].map((folder) => folder.git('rm', '--quiet', name)));
  }
});

describe("never the main checkout's project", () => {
  test('with its name in the file, in .env and in the shell', async () => {
    const port = basePort();
    const project = await world.project(
      {
        'stack.yaml': { name: 'in-file', ...publishing(port, { volumes: ['${PWD}/data:/data'] }) },
        '.gitignore': '.env\n',
        'sub/x': '',
      },
      'named',
    );
    const COMPOSE_FILE = `${project.path}/stack.yaml`;
    project.write({ '.env': `COMPOSE_PROJECT_NAME=in-dotenv\nCOMPOSE_FILE=${COMPOSE_FILE}\n` });
    const env = { COMPOSE_PROJECT_NAME: 'in-shell', COMPOSE_FILE, PWD: project.path };

    const { sandbox, id, notices } = await created(project, 'a', { env });
    expect(notices).toContain('your shell sets COMPOSE_PROJECT_NAME');
    const script = 'cd sub && eval "$(ktrdr sandbox env)" && docker compose config --format=json';
    const evaluated = JSON.parse((await sandbox.sh(script, { env })).stdout) as ComposeModel;
    const model = await modelOf(sandbox, { env });
    expect(model.services.web?.volumes?.[0]?.source).toBe(`${sandbox.path}/data`);
    for (const seen of [model, evaluated, await plainModelOf(sandbox)]) {
      expect([seen.name, ...portsOf(seen, 'web')]).toEqual([id, `127.0.0.1:${port + 1}:80/tcp`]);
    }
  });

  test('with a tracked .env', async () => {
    const port = basePort();
    const project = await world.project(
      {
        'compose.yaml': {
          ...publishing('${PORT}', { volumes: ['data:/data'] }),
          volumes: { data: { name: 'fixed' } },
        },
        '.env': `COMPOSE_PROJECT_NAME=shop\nPORT=${port}\n`,
      },
      'tracked',
    );
    const { sandbox, id, notices } = await created(project, 'a');
    for (const seen of [await plainModelOf(sandbox), await modelOf(sandbox)]) {
      expect([seen.name, ...portsOf(seen, 'web')]).toEqual([id, `127.0.0.1:${port + 1}:80/tcp`]);
    }
    expect(await sandbox.git('status', '--porcelain')).toBe('');
    expect(notices).not.toContain('main checkout');
  });

  test('with the file in a subfolder, from the root and from there', async () => {
    const port = basePort();
    const project = await world.project(
      { 'deploy/compose.yaml': publishing('${PORT}'), '.gitignore': '.env\n' },
      'nested',
    );
    project.write({ 'deploy/.env': `PORT=${port}\n` });
    const { sandbox, id, notices } = await created(project, 'a');
    for (const seen of await Promise.all([
      modelOf(sandbox),
      plainModelOf(sandbox),
      plainModelOf(sandbox.at('deploy')),
    ])) {
      expect([seen.name, ...portsOf(seen, 'web')]).toEqual([id, `127.0.0.1:${port + 1}:80/tcp`]);
    }
    expect(notices).not.toContain('main checkout');
  });
});

test("the root's .env counts when it names a file in a subfolder", async () => {
  const compose = publishing(basePort(), { environment: { FROM: '${ROOT} ${BOTH} ${NESTED}' } });
  const project = await world.project({ 'deploy/stack.yaml': compose }, 'rooted');
  project.write({ '.env': 'COMPOSE_FILE=deploy/stack.yaml\nROOT=root\nBOTH=root\n' });
  const { sandbox } = await created(project, 'a');
  expect(await sandbox.git('status', '--porcelain')).toBe('');
  sandbox.write({ 'deploy/.env': 'BOTH=nested\nNESTED=nested\n' });
  expect((await modelOf(sandbox)).services.web?.environment).toEqual({ FROM: 'root root nested' });
});

test('several Compose files below the root need a choice, and leave nothing behind', async () => {
  const project = await world.project(
    { 'a/compose.yaml': publishing(1), 'b/compose.yaml': publishing(2) },
    'several',
  );
  const { status, stderr } = await project.ktrdr(['sandbox', 'create', 'a']);
  expect(status).toBe(1);
  expect(stderr).toContain('compose: [a/compose.yaml]');
  expect(world.has(`${project.name}--a`)).toBe(false);
});
