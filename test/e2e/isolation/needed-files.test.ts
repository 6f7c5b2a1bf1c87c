import { chmodSync, lstatSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  BUSYBOX,
  idleService,
  type Project,
  type SandboxFolder,
  sharedWorld,
  testWorld,
} from '../../support/index.ts';

describe("the main checkout's ignored files", () => {
  const world = sharedWorld();
  const needed = [
    '.envs/local/db',
    '.envs/optional',
    '.envs/staged',
    '.envrc',
    'secrets/password',
    'app.conf',
    'local.json',
    'certs/dev.pem',
    'tls/dev.key',
    'nginx/site.local',
    'generated/Dockerfile',
    'extra.yaml',
    'notes/wanted.md',
    '.husky/_/pre-commit',
    'tools/lib/cli.js',
  ];
  const unneeded = ['data/pg/table', 'secrets/production', 'notes/other.md', 'node_modules/wanted.md'];
  const volumes = [
    './local.json:/local.json',
    './certs:/certs:ro',
    './tls:/tls',
    './nginx:/nginx:ro',
    './data/pg:/pg',
    './data:/backup:ro',
    './node_modules:/app/node_modules',
  ];
  const app = idleService({
    env_file: [
      '.envs/local/db',
      { path: '.envs/optional', required: false },
      '.envs/${STAGE:-staged}',
      'linked',
    ],
    secrets: ['password'],
    configs: ['settings'],
    volumes,
  });
  const compose = {
    include: ['extra.yaml'],
    services: { app, tool: { build: './generated', profiles: ['tools'] } },
    secrets: { password: { file: 'secrets/password' } },
    configs: { settings: { file: 'app.conf' } },
  };
  const modeOf = (folder: { path: string }, path: string) => statSync(join(folder.path, path)).mode & 0o777;
  let project: Project;
  let a: SandboxFolder;

  beforeAll(async () => {
    project = await world.project({
      'compose.yaml': compose,
      'ktrdr.yaml': { copy: ['tools'] },
      '.worktreeinclude': '\uFEFFwanted.md\r\n',
      '.gitignore':
        '.envs\n.envrc\nlinked\nsecrets\napp.conf\n*local*\ncerts\ntls\ngenerated\nextra.yaml\nnotes\ntools\ndata\nnode_modules\n',
      'nginx/nginx.conf': '',
      'storage/.gitignore': '*\n!.gitignore\n',
    });
    project.write({
      ...Object.fromEntries([...needed, ...unneeded].map((file) => [file, 'A=1\n'])),
      'extra.yaml': { services: {} },
      '.husky/_/.gitignore': '*\n',
    });
    world.write({ 'outside/variables': 'B=2\n' });
    symlinkSync('../outside/variables', join(project.path, 'linked'));
    symlinkSync('lib/cli.js', join(project.path, 'tools/relative'));
    symlinkSync(join(project.path, 'tools/lib/cli.js'), join(project.path, 'tools/absolute'));
    symlinkSync('/bin/sh', join(project.path, 'tools/shell'));
    for (const path of ['storage', 'data/pg', '.husky/_/pre-commit'])
      chmodSync(join(project.path, path), 0o777);
    await project.git('config', 'core.hooksPath', '.husky/_');
    a = await project.createSandbox('a');
  });

  test('are copied where the stack, git or .worktreeinclude needs them, but data and packages are not', async () => {
    expect([...needed, ...unneeded].filter((file) => a.has(file))).toEqual(needed);
    expect(await a.git('status', '--porcelain')).toBe('');
  });

  test('keep their modes and links, and no link leads back to the main checkout', () => {
    expect(['storage', 'data/pg', '.husky/_/pre-commit'].map((path) => modeOf(a, path))).toEqual([
      0o777, 0o777, 0o777,
    ]);
    expect(
      ['relative', 'absolute', 'shell'].map((name) => readlinkSync(join(a.path, 'tools', name))),
    ).toEqual(['lib/cli.js', 'lib/cli.js', '/bin/sh']);
    expect(lstatSync(join(a.path, 'linked')).isFile()).toBe(true);
  });

  test("reach an earlier release's sandbox at its next up, which keeps its own", async () => {
    const state = world.at(`home/.ktrdr/sandbox/state/${a.id}`);
    const file =
      readdirSync(state.path).find(
        (name) => name.endsWith('.json') && state.read(name).includes('filesBrought'),
      ) ?? '';
    state.write({
      [file]: JSON.stringify({ ...JSON.parse(state.read(file)), filesBrought: undefined, copied: {} }),
    });
    rmSync(join(a.path, 'secrets'), { recursive: true });
    a.write({ 'local.json': 'mine' });
    await a.ktrdrOk(['sandbox', 'up']);
    expect([a.read('secrets/password'), a.read('local.json')]).toEqual(['A=1\n', 'mine']);
  });

  test('are not handed to a branch that only names them, and stay ignored where its .gitignore is older', async () => {
    await project.git('switch', '--quiet', '--create', 'other');
    project.write({
      '.gitignore': '',
      'compose.yaml': { services: { app: idleService({ volumes: ['./secrets/production:/key:ro'] }) } },
    });
    await project.git('-c', 'core.hooksPath=/dev/null', 'commit', '--quiet', '--all', '--message=other');
    await project.git('switch', '--quiet', 'main');
    const b = await project.createSandbox('b', '--branch', 'other');
    expect([b.has('secrets/production'), b.has('secrets/password')]).toEqual([false, true]);
    expect(await b.git('status', '--porcelain')).toBe('');
  });
});

test("a branch older than ktrdr.yaml gets main's settings, and doctor names a running stack's other files", async () => {
  const project = await testWorld().project({
    'compose.yaml': { services: { web: idleService() } },
    'compose.dev.yaml': { services: { db: idleService() } },
  });
  await project.git('branch', 'older');
  await project.docker('compose', '--file=compose.yaml', '--file=compose.dev.yaml', 'up', '--detach');
  expect((await project.ktrdr(['doctor'])).stdout).toContain('compose: [compose.yaml, compose.dev.yaml]');

  await project.commit({
    'compose.new.yaml': { services: { new: idleService() } },
    'ktrdr.yaml': {
      compose: ['compose.yaml', 'compose.dev.yaml', 'compose.new.yaml'],
      shell: 'new',
      ready: [{ service: 'new', exec: 'true' }],
    },
  });
  const sandbox = await project.createSandbox('a', '--branch', 'older', '--up');
  await sandbox.ktrdrOk(['sandbox', 'exec', 'db', '--', 'true']);
});

test('up names the profiles when no service is active, and explains a build that needs .git', async () => {
  const project = await testWorld().project({
    'compose.yaml': {
      services: {
        web: { build: '.', profiles: ['everyday'] },
        suite: idleService({ profiles: ['testing'] }),
      },
    },
    Dockerfile: `FROM ${BUSYBOX}\nCOPY .git/HEAD /head\n`,
  });
  const sandbox = await project.createSandbox('a');
  expect((await sandbox.ktrdr(['sandbox', 'up'])).stderr).toContain('behind a profile: everyday, testing');
  sandbox.write({ 'ktrdr.yaml': { profiles: ['everyday'] } });
  expect((await sandbox.ktrdr(['sandbox', 'up'])).stderr).toContain('its .git is a file');
});

test('a git-crypt repository is checked out decrypted, and commits encrypted', async () => {
  const project = await testWorld().project({ 'compose.yaml': { services: { web: idleService() } } });
  await project.git('crypt', 'init');
  await project.commit({ '.gitattributes': 'secret filter=git-crypt\n', secret: 'dummy' });
  const sandbox = await project.createSandbox('a');
  expect(sandbox.read('secret')).toBe('dummy');
  await sandbox.commit({ secret: 'changed' });
  expect(await sandbox.git('cat-file', 'blob', 'HEAD:secret')).toContain('GITCRYPT');
  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);
  expect(project.has('.git/git-crypt/keys/default')).toBe(true);
});
