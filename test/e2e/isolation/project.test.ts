// What a new worktree gets from its project, and what the user is told of it.
import { beforeAll, describe, expect, test } from 'vitest';
import type { DoctorReport } from '../../../src/doctor/doctor.ts';
import type { Project } from '../../support/folder.ts';
import { basePort, idleService, sharedWorld } from '../../support/index.ts';
import { created, modelOf, portsOf, variablesOf } from './support.ts';

const world = sharedWorld();

test('ignored .env files and those in copy: are copied, and submodules are initialised', async () => {
  const library = await world.project({ 'library.txt': 'library' }, 'library');
  const project = await world.project(
    {
      'compose.yaml': { services: { app: idleService() } },
      'ktrdr.yaml': { copy: ['certs', 'apps/*/local.json'] },
      '.gitignore': '.env*\ncerts/\nlocal.json\nnode_modules/\n*.log\n',
      'apps/web/index.js': '',
    },
    'copies',
  );
  await project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.path, 'vendor');
  await project.commit();
  const wanted = ['.env.local', 'apps/web/.env', 'apps/web/local.json', 'certs/a/key.pem'];
  const unwanted = ['node_modules/x/.env', 'debug.log', 'local.json'];
  project.write(Object.fromEntries([...wanted, ...unwanted].map((file) => [file, `FILE=${file}\n`])));

  const { sandbox } = await created(project, 'a');
  expect(wanted.map((file) => sandbox.read(file))).toEqual(wanted.map((file) => `FILE=${file}\n`));
  expect(unwanted.filter((file) => sandbox.has(file))).toEqual([]);
  expect(sandbox.read('vendor/library.txt')).toBe('library');
  expect(await sandbox.git('status', '--porcelain')).toBe('');
});

test("trusted settings come from the main checkout, and the rest from the sandbox's branch", async () => {
  const port = basePort();
  const project = await world.project(
    {
      'compose.yaml': {
        services: { web: idleService({ ports: [`${port}:80`], volumes: ['data:/data'] }) },
        volumes: { data: { name: 'data' } },
      },
      'ktrdr.yaml': {
        share: ['data'],
        copy: ['private.key'],
        hooks: { create: 'touch from-branch' },
        bind: '127.0.0.2',
        env: { APP_URL: 'http://localhost:${WEB_PORT}' },
      },
      '.gitignore': 'private.key\n',
    },
    'trust',
  );
  project.write({ 'ktrdr.yaml': { hooks: { create: 'touch from-main' } }, 'private.key': 'key' });

  const { sandbox, id } = await created(project, 'a');
  expect(['from-main', 'from-branch', 'private.key'].filter((file) => sandbox.has(file))).toEqual([
    'from-main',
  ]);
  sandbox.write({ '.env.sandbox': `${sandbox.read('.env.sandbox')}MINE=kept\nWEB_PORT=1\n` });
  const model = await modelOf(sandbox);
  expect(model.volumes?.data?.name).toBe(`${id}_data`);
  expect(portsOf(model, 'web')).toEqual([`127.0.0.2:${port + 1}:80/tcp`]);
  expect(variablesOf(sandbox)).toMatchObject({
    APP_URL: `http://localhost:${port + 1}`,
    WEB_PORT: String(port + 1),
    MINE: 'kept',
  });
});

describe("a stack with parts that can't be isolated", () => {
  const port = basePort();
  const FINDINGS = {
    'network_mode: host': 'blocked',
    'external network proxy is replaced': 'changed',
    '../uploads is outside the worktree': 'changed',
    'app has the Docker socket': 'shared',
  };
  let project: Project;

  beforeAll(async () => {
    project = await world.project(
      {
        'compose.yaml': {
          services: {
            base: idleService({ image: 'base', build: '.', network_mode: 'host' }),
            app: {
              build: 'app',
              ports: [`${port}:80`],
              networks: ['proxy'],
              volumes: [
                '../uploads:/uploads',
                '../fonts:/fonts:ro',
                './src:/src',
                './docker.sock:/docker.sock',
              ],
            },
          },
          networks: { proxy: { external: true } },
        },
        'app/Dockerfile': 'FROM base\n',
      },
      'shared',
    );
  });

  test('doctor shows what is remapped and what stays shared, and changes nothing', async () => {
    const { checks, isolation } = (await project.ktrdrOk(['doctor', '--json'])).json as DoctorReport;
    expect(checks.map(({ name }) => name)).toEqual([
      'git',
      'storage',
      'registry',
      'engine',
      'compose',
      'storage mount',
      'pause',
      'configuration',
      'stack',
      'project mount',
      'agent credential',
      'agent image',
    ]);
    for (const [text, kind] of Object.entries(FINDINGS))
      expect(isolation).toContainEqual({
        kind,
        code: expect.any(String),
        subject: expect.any(String),
        message: expect.stringContaining(text),
        hint: expect.any(String),
      });

    const { stdout } = await project.ktrdrOk(['doctor']);
    expect(stdout).toMatch(
      new RegExp(
        `Remapped for each sandbox:[^]*${port} → ${port + 1} \\(APP_PORT\\)[^]*Stays shared:[^]*Stops 'up':`,
      ),
    );
    expect(await project.git('status', '--porcelain', '--ignored')).toBe('');
  });

  test('create names each of them, and nothing starts', async () => {
    const { sandbox, notices } = await created(project, 'a');
    for (const text of Object.keys(FINDINGS)) expect(notices).toContain(text);
    expect(notices).not.toMatch(/fonts|src/);
    for (const command of [['up'], ['compose', '--', 'run', 'base']]) {
      const { status, stderr } = await sandbox.ktrdr(['sandbox', ...command]);
      expect(status).toBe(1);
      expect(stderr).toMatch(/Nothing was started[^]*base uses network_mode: host[^]*'share: \[host\]'/);
    }
    expect(await sandbox.docker('compose', 'ps', '--all', '--quiet')).toBe('');
  });

  test('doctor reports every fault at once, each with a next step', async () => {
    project.write({ 'ktrdr.yaml': 'slots: 3\nshaer: []\n' });
    const env = { DOCKER_HOST: `unix://${world.path}/no-engine`, DOCKER_CONTEXT: undefined };
    const { status, stdout } = await project.ktrdr(['doctor'], { env });
    expect(status).toBe(1);
    expect(stdout).toMatch(/✗ engine: Docker is unreachable[^]*Start Docker/);
    expect(stdout).toMatch(/✗ configuration: .*ktrdr.yaml:2: unknown key "shaer"\s+Did you mean "share"\?/);
  });

  test('doctor refuses a Compose that is too old, and works outside a repository', async () => {
    const real = (await world.sh('command -v docker')).stdout.trim();
    world.write({
      'old/docker': `#!/bin/sh\ncase "$*" in compose*version*) echo 2.20.3;; *) exec "${real}" "$@";; esac\n`,
    });
    const { stdout } = await world.ktrdr(['doctor'], {
      env: { PATH: `${world.path}/old:${world.env.PATH}` },
    });
    expect(stdout.split('\n').filter((line) => line.startsWith('✗'))).toEqual([
      '✗ compose: Compose 2.20.3 is too old',
    ]);
  });
});
