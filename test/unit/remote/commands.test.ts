// Commands on a host, through a stand-in for ssh.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { eventually, testWorld } from '../../support/index.ts';
import { worldWithHost } from './support.ts';

test('a command finds its host, and its words, bytes and status arrive as they are', async () => {
  const { world, machine, fault } = worldWithHost();
  const project = await world.project({ 'README.md': '' });
  fault('echo "Welcome, from a profile"');
  const created = await project.ktrdrOk(['sandbox', 'create', 'a', '--host', 'big', '--json']);
  expect(created.json).toMatchObject({ name: 'a', host: 'big', path: expect.stringContaining(machine.path) });
  const run = (...words: string[]) => ['sandbox', 'run', '--sandbox', 'a', ...words];

  const words = ["it's", '$(touch pwned)', 'a  b\n', '', '--json', '\\*'];
  const echoed = await project.ktrdr(
    run('sh', '-c', 'printf "[%s]" "$@"; cat; echo oops >&2; exit 7', 'sh', ...words),
    { input: 'é\n' },
  );
  expect(echoed).toMatchObject({
    status: 7,
    stdout: `${words.map((word) => `[${word}]`).join('')}é\n`,
    stderr: 'oops\n',
  });
  expect(machine.read('ssh.log')).not.toMatch(/pwned|oops|--sandbox/);

  const piped = await project.sh(
    `head -c 8000000 /dev/urandom >sent; cat sent | ktrdr ${run('cat').join(' ')} | (sleep 1; cmp - sent)`,
  );
  expect([piped.status, piped.stdout, piped.stderr]).toEqual([0, '', '']);
  expect((await project.sh(`ktrdr ${run('yes').join(' ')} | head -n 1`)).stdout).toBe('y\n');

  const looped = await project.sh('echo next | { ktrdr sandbox snapshot list --sandbox a >&2; cat; }');
  expect(looped.stdout).toBe('next\n');

  // With no terminal, the program gets Ctrl-C from its process group, and again from ktrdr.
  const waiting = project.spawnKtrdr(
    run('sh', '-c', `sleep 30 & trap "trap '' INT; echo tidied; exit 9" INT; echo started; wait`),
  );
  await waiting.waitFor('started');
  expect(await waiting.killGroup('SIGINT')).toMatchObject({ status: 9, stdout: 'started\ntidied\n' });

  const onTerminal = project.terminal(
    run('sh', '-c', 'test -t 0 && test -t 1 && echo ready && read -r line && exit "$line"'),
  );
  await onTerminal.waitFor('ready');
  onTerminal.type('5\n');
  expect((await onTerminal.result).status).toBe(5);

  expect((await project.ktrdr(['sandbox', 'create', 'a', '--json'])).json).toMatchObject({
    error: { code: 'name-taken' },
  });
  expect((await project.ktrdr(['sandbox', 'env', '--sandbox', 'a', '--json'])).json).toMatchObject({
    error: { code: 'not-for-hosts' },
  });
  const other = await world.project({ 'README.md': '' }, 'other');
  expect((await other.ktrdr(['sandbox', 'destroy', 'a', '--force', '--json'])).json).toMatchObject({
    error: { code: 'sandbox-not-found' },
  });
});

test('a dropped connection is no result, and a host that is down keeps its records', async () => {
  const { world, machine, fault } = worldWithHost();
  const project = await world.project({ 'README.md': '' });
  await project.ktrdrOk(['sandbox', 'create', 'a', '--host', 'big']);
  await project.createSandbox('local');

  // The transport itself reports success.
  const script = 'trap \'touch "$HOME/ended"; exit\' INT; head -c 9000 /dev/zero; sleep 600';
  fault(`(remote "$3" <&3 &) 3<&0 | dd bs=1 count=3000 2>/dev/null; exit 0`);
  const cut = await project.ktrdr(['sandbox', 'run', '--sandbox', 'a', 'sh', '-c', script]);
  expect(cut).toMatchObject({
    status: 255,
    stderr: expect.stringContaining('The connection to big was lost'),
  });
  await eventually(() => expect(machine.has('ended')).toBe(true));

  fault('[ ! -f done ] || exit 255');
  expect(
    await project.ktrdr(['sandbox', 'run', '--sandbox', 'a', 'sh', '-c', 'touch "$HOME/done"']),
  ).toMatchObject({
    status: 255,
    stderr: expect.stringContaining("The command has run, but its commits haven't come home"),
  });

  fault('echo "ssh: connect to host big port 22: Connection refused" >&2; exit 255');
  const listed = await project.ktrdrOk(['sandbox', 'list', '--json']);
  expect(listed.json).toMatchObject([
    { name: 'local', host: null },
    { name: 'a', host: 'big', status: 'unreachable' },
  ]);
  expect(listed.stderr).toContain(
    "Host big doesn't answer: ssh: connect to host big port 22: Connection refused",
  );
  expect((await project.ktrdr(['down', 'a', '--json'])).json).toMatchObject({
    error: { code: 'host-unreachable' },
  });
  expect((await project.ktrdr(['host', 'remove', 'big', '--force'])).stderr).toContain(
    'ktrdr host remove big --forget',
  );

  fault('cat >>heard; exit');
  const [status, hosts] = await Promise.all([
    project.ktrdrOk(['status', 'a']),
    project.ktrdrOk(['host', 'list', '--json']),
  ]);
  expect(status.stdout).toMatch(/a \(slot 1\): unreachable/);
  expect(hosts.json).toMatchObject([{ name: 'big', status: 'unreachable', sandboxes: 1 }]);
  // A worker that wakes up later has no request to carry out.
  expect(machine.read('heard')).toBe('');

  fault();
  expect((await project.ktrdrOk(['status', 'a', '--json'])).json).toMatchObject({
    host: 'big',
    status: 'unknown',
  });
});

test('closing the terminal leaves work on a host running, and later commands find it', async () => {
  const { world, machine } = worldWithHost();
  const hook = 'echo waiting; until [ -f "$HOME/go" ]; do sleep 0.1; done; touch "$HOME/ended"';
  const project = await world.project({ 'ktrdr.yaml': { hooks: { create: hook } } });
  const creating = project.spawnKtrdr(['sandbox', 'create', 'a', '--host', 'big']);
  await creating.waitFor(/^\s*waiting/m);
  expect((await creating.killGroup('SIGHUP')).stderr).toContain('The work continues there');
  machine.write({ go: '' });
  await eventually(() => expect(machine.has('ended')).toBe(true));
  expect((await project.ktrdrOk(['status', 'a', '--json'])).json).toMatchObject({ name: 'a', host: 'big' });
});

test('the latest run is asked of the host, as this machine may have missed its start', async () => {
  const { world } = worldWithHost();
  const task = '## Task 1: Do it\n\nNow.\n';
  const project = await world.project({ 'first.md': task, 'second.md': task });
  const mirrors = join(world.ktrdrHome, 'hosts/big/mirrors');
  // With no engine, each run is interrupted as soon as it is recorded.
  await project.ktrdr(['orchestrator', 'run', 'first.md', '--host', 'big']);
  cpSync(mirrors, `${mirrors}-before`, { recursive: true });
  await project.ktrdr(['orchestrator', 'run', 'second.md', '--host', 'big']);
  cpSync(`${mirrors}-before`, mirrors, { recursive: true });
  expect((await project.ktrdrOk(['orchestrator', 'status', '--json'])).json).toMatchObject({
    host: 'big',
    branch: 'ktrdr/second',
  });
});

test('host add says what is missing, and keeps no record of such a host', async () => {
  const { world, fault } = worldWithHost();
  const add = async (name: string, url = 'ssh://new') =>
    (await world.ktrdr(['host', 'add', name, url, '--json'])).json;
  expect(await add('new')).toMatchObject({
    error: { code: 'host-unfit', message: expect.stringContaining('engine: ') },
  });
  world.write({ 'bare/sh': '#!/bin/sh\n[ "$1" != -l ] || exit 0\nexec /bin/sh "$@"\n' });
  fault(`PATH=${world.path}/bare; exec sh -c "$3"`);
  expect(await add('new')).toMatchObject({
    error: { code: 'host-unfit', message: expect.stringContaining('node: not found') },
  });
  expect(await add('../new')).toMatchObject({ error: { code: 'name-invalid' } });
  expect(await add('big')).toMatchObject({ error: { code: 'name-taken' } });
  expect(world.has('home/.ktrdr/hosts/new')).toBe(false);
});

test("a cluster's files can be printed, and its flags are refused for ssh", async () => {
  const world = testWorld();
  const add = ['host', 'add', 'farm', 'k8s://test/team'];
  const { stdout } = await world.ktrdrOk([
    ...add,
    '--workers',
    '3',
    '--image',
    'a/b:1 #$NAME',
    '--print',
    'manifests',
  ]);
  expect(parse(stdout)).toMatchObject({
    metadata: { name: 'ktrdr-farm' },
    spec: { replicas: 3, template: { spec: { containers: [{ image: 'a/b:1 #$NAME' }] } } },
  });
  expect((await world.ktrdrOk([...add, '--print', 'dockerfile'])).stdout).toMatch(/^FROM node/m);
  expect((await world.ktrdr(['host', 'add', 'big', 'ssh://big', '--workers', '2'])).stderr).toContain(
    'only for Kubernetes',
  );
  expect(world.has('home/.ktrdr/hosts')).toBe(false);
});

test('without hosts, --host is refused before anything is made', async () => {
  const project = await testWorld().project({ 'plan.md': '## Task 1: Do it\n\nNow.\n' });
  for (const args of [
    ['sandbox', 'create', 'a'],
    ['agent', 'run', 'Hello'],
    ['orchestrator', 'run', 'plan.md'],
  ])
    expect((await project.ktrdr([...args, '--host', 'big', '--json'])).json).toMatchObject({
      error: { code: 'host-not-found' },
    });
  expect((await project.ktrdrOk(['sandbox', 'list', '--json'])).json).toEqual([]);
});
