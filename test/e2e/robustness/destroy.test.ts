import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUSYBOX, idleService, testWorld } from '../../support/index.ts';
import { CLI } from '../../support/paths.ts';
import { succeeded } from '../../support/process.ts';
import { entriesOf, REGISTRY, rescueRefs, tracesOf } from '../../support/state.ts';
import { anonymousVolume, hasVolume, inDocker, smallStack } from './support.ts';

const DESTROY = ['sandbox', 'destroy', '--force'];

test('it removes what the sandbox made and nothing else, with the Compose file broken, and the name starts empty', async () => {
  const world = testWorld();
  const stack = smallStack({
    image: undefined,
    build: '.',
    volumes: ['data:/data', 'cache:/cache', '/scratch'],
    command: ['httpd', '-f'],
  });
  const project = await world.project({
    'compose.yaml': { ...stack, volumes: { data: { name: `fixed-${world.tag}` }, cache: null } },
    'ktrdr.yaml': {
      share: ['cache'],
      hooks: { destroy: { service: 'web', run: 'cp /data/row /cache/backup' } },
    },
    Dockerfile: `FROM ${BUSYBOX}\n`,
  });
  await world.docker('volume', 'create', `fixed-${world.tag}`);
  const neighbour = await project.createSandbox('a-b', '--up');
  const others = await inDocker(world, world.tag);
  const sandbox = await project.createSandbox('a', '--up');
  await world.docker('exec', await sandbox.container('web'), 'touch', '/data/row');
  await sandbox.ktrdrOk(['sandbox', 'down']);
  await sandbox.ktrdrOk(['sandbox', 'up']);
  const anonymous = await anonymousVolume(world, await sandbox.container('web'));

  sandbox.write({ 'compose.yaml': '{{{' });
  const { stderr } = await sandbox.ktrdrOk(['sandbox', 'destroy'], { input: 'y\n' });
  for (const line of [
    `Containers: ${sandbox.id}-web-1`,
    `${sandbox.id}_data, 1 anonymous`,
    `Networks: ${sandbox.id}_default`,
    `Images: ${sandbox.id}_web`,
  ]) {
    expect(stderr).toContain(line);
  }
  expect(await inDocker(world, world.tag)).toEqual(others);
  expect(await hasVolume(world, anonymous)).toBe(false);
  expect(await world.docker('exec', await neighbour.container('web'), 'ls', '/cache')).toBe('backup');

  const again = await project.createSandbox('a', '--up');
  expect(await world.docker('exec', await again.container('web'), 'ls', '/data')).toBe('');
});

test('with the engine away it says what remains, and prune later removes what a deleted folder left', async () => {
  const world = testWorld();
  const project = await world.project({ 'compose.yaml': smallStack() });
  // The sandbox reaches the engine through a link, which can be taken away.
  const socket = (await world.docker('context', 'inspect', '--format={{.Endpoints.docker.Host}}')).replace(
    'unix://',
    '',
  );
  const link = () => world.run('ln', ['-s', socket, 'engine']);
  await link();
  const sandbox = await project.createSandbox('a');
  await sandbox.ktrdrOk(['sandbox', 'up'], {
    env: { DOCKER_HOST: `unix://${world.path}/engine`, DOCKER_CONTEXT: undefined },
  });
  const anonymous = await anonymousVolume(world, await sandbox.container('web'));

  rmSync(join(world.path, 'engine'));
  expect(await sandbox.ktrdr(DESTROY)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('stays on record'),
  });
  expect(tracesOf(world, project)).toHaveLength(4);
  await link();

  rmSync(sandbox.path, { recursive: true });
  expect((await project.ktrdrOk(['sandbox', 'list'])).stdout).toContain('Cleaned 1 stale entries');
  const { stdout } = await project.ktrdrOk(['sandbox', 'prune', '--dry-run']);
  expect(stdout).toContain(`${sandbox.id}_data, 1 anonymous`);
  expect(stdout).toContain(`git's entry for ${sandbox.path}`);
  expect(await inDocker(world, world.tag)).toHaveLength(3);
  await project.ktrdrOk(['sandbox', 'prune', '--force']);
  expect([...tracesOf(world, project), ...(await inDocker(world, world.tag))]).toEqual([]);
  expect(await hasVolume(world, anonymous)).toBe(false);
});

test("an ordinary user rescues and removes root's files", async ({ skip }) => {
  const world = testWorld();
  const litter =
    'umask 077; mkdir -p /w/out/deep /w/db; echo result > /w/out/deep/file; touch /w/db/x; exec sleep 86400';
  const writer = idleService({
    command: ['sh', '-c', litter],
    volumes: ['.:/w'],
    healthcheck: { test: 'test -e /w/db/x' },
  });
  const project = await world.project({ 'compose.yaml': { services: { writer } }, '.gitignore': 'db/\n' });

  const isRoot = process.getuid?.() === 0;
  const socket = (await world.docker('context', 'inspect', '--format={{.Endpoints.docker.Host}}')).replace(
    'unix://',
    '',
  );
  const asUser = isRoot
    ? ['setpriv', '--reuid=4321', '--regid=4321', `--groups=${statSync(socket).gid}`]
    : ['env'];
  const run = async (...words: string[]) => {
    const [program = '', ...args] = [...asUser, ...words];
    return succeeded(await project.run(program, args), words);
  };
  if (isRoot) await world.run('chown', ['-R', '4321:4321', '.']);

  await run(process.execPath, CLI, 'sandbox', 'create', 'a', '--up');
  const written = statSync(`${project.path}--a/db`);
  skip(!isRoot && written.uid === process.getuid?.(), "This engine makes the user the owner of root's files");
  expect(written).toMatchObject({ uid: 0, mode: 0o40700 });
  const { stdout } = await run(process.execPath, CLI, ...DESTROY, 'a');
  expect(tracesOf(world, project)).toEqual([]);
  expect((await run('git', 'show', `${/saved as (\S+)/.exec(stdout)?.[1]}:out/deep/file`)).stdout).toBe(
    'result\n',
  );
});

test("it never deletes a folder that isn't the sandbox's, whatever the registry and .env.sandbox say", async () => {
  const world = testWorld();
  const project = await world.project({ 'compose.yaml': smallStack() });
  const [sandbox, second] = await Promise.all([project.createSandbox('a'), project.createSandbox('b')]);
  const plain = world.at(`ktrdr--${world.tag}`);
  plain.write({ mine: '', '.env.sandbox': `INSTANCE_ID=ktrdr-${world.tag}\n` });
  project.write({ '.env.sandbox': `INSTANCE_ID=main-${world.tag}\n` });
  const claims = Object.entries({
    main: project.path,
    ktrdr: plain.path,
    other: sandbox.path,
    home: world.home,
  });
  const instances = entriesOf(world);
  for (const [name, path] of claims) {
    const id = `${name}-${world.tag}`;
    instances[id] = {
      instance_id: id,
      slot: 9,
      path,
      created_at: '',
      is_worktree: true,
      parent_repo: project.path,
    };
  }
  Object.assign(instances[second.id] ?? {}, { path: project.path });
  world.write({ [REGISTRY]: JSON.stringify({ version: 1, instances }) });
  second.write({ '.env.sandbox': sandbox.read('.env.sandbox') });

  for (const [name] of claims) await world.ktrdrOk([...DESTROY, `${name}-${world.tag}`]);
  await second.ktrdrOk(DESTROY);
  expect([
    project.has('compose.yaml'),
    plain.has('mine'),
    sandbox.has('.env.sandbox'),
    world.has('home/.gitconfig'),
    second.has(),
  ]).toEqual([true, true, true, true, false]);
  expect(await rescueRefs(project)).toEqual([]);
});
