import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { basePort, httpText, idleService, sharedWorld, webService } from '../../support/index.ts';
import { CLI } from '../../support/paths.ts';

const world = sharedWorld();
const client = new Client({ name: 'test', version: '1' });
let project;

const call = (name, input = {}, options?) => client.callTool({ name, arguments: input }, options);

async function succeeds(name, input = {}, options?) {
  const result = await call(name, input, options);
  expect(result.isError, JSON.stringify(result.content)).toBeFalsy();
  return result.structuredContent;
}

const inWeb = (...command) => succeeds('exec', { sandbox: 'a', service: 'web', command });

beforeAll(async () => {
  const web = webService(basePort());
  project = await world.project({
    'compose.yaml': {
      services: { web: { ...web, volumes: [...web.volumes, 'data:/data'] } },
      volumes: { data: {} },
    },
    'index.html': 'hello',
  });
  const server = { command: process.execPath, args: [CLI, 'mcp'], cwd: project.path, env: world.env };
  await client.connect(new StdioClientTransport(server));
});

afterAll(() => client.close());

test('the tools that can lose data are marked', async () => {
  const { tools } = await client.listTools();
  const named = (hint) =>
    tools
      .filter((tool) => tool.annotations[hint])
      .map((tool) => tool.name)
      .sort();
  expect(named('destructiveHint')).toEqual(['destroy', 'exec', 'prune', 'snapshot', 'use']);
  expect(named('readOnlyHint')).toEqual(['list', 'logs', 'status']);
  expect(tools).toHaveLength(16);
  const names = tools.flatMap(({ name, inputSchema }) => [
    name,
    ...Object.keys(inputSchema.properties ?? {}),
  ]);
  expect(names.join(), 'only a person may trust or approve').not.toMatch(/trust|approve|confirm|hostHooks/i);
});

test('a client takes a sandbox through its whole life', NEEDS_CGROUPS, async () => {
  expect(await succeeds('create', { name: 'a' })).toMatchObject({ name: 'a', status: 'stopped' });

  const progress = [];
  const started = await succeeds(
    'up',
    { sandbox: 'a' },
    { onprogress: ({ message }) => progress.push(message) },
  );
  expect(progress).toContain('web: ready');
  expect(await httpText(started.services[0].url)).toBe('hello');
  expect((await succeeds('list')).sandboxes).toMatchObject([{ name: 'a', status: 'running' }]);

  expect(await inWeb('echo', '$(id)', '--help')).toMatchObject({ status: 0, stdout: '$(id) --help\n' });
  expect(await inWeb('sh', '-c', 'echo logged > /proc/1/fd/1; exit 7')).toMatchObject({ status: 7 });
  await expect
    .poll(async () => (await succeeds('logs', { sandbox: 'a' })).logs, { timeout: 30_000 })
    .toContain('web-1 | logged');
  expect((await inWeb('seq', '500000')).stdout).toMatch(/^\[earlier output left out\]\n[\d\n]{20000}$/);

  await inWeb('sh', '-c', 'echo before > /data/file');
  await succeeds('snapshot', { sandbox: 'a', action: 'save', name: 'first' });
  await inWeb('sh', '-c', 'echo after > /data/file');
  await succeeds('snapshot', { sandbox: 'a', action: 'restore', name: 'first' });
  expect((await inWeb('cat', '/data/file')).stdout).toBe('before\n');
  expect((await succeeds('snapshot', { sandbox: 'a', action: 'list' })).snapshots).toMatchObject([
    { name: 'first' },
  ]);

  await succeeds('down', { sandbox: 'a' });
  expect(await succeeds('status', { sandbox: 'a' })).toMatchObject({ status: 'stopped' });

  world.at(started.path).write({ 'draft.txt': 'unsaved' });
  const { rescued } = await succeeds('destroy', { sandbox: 'a' });
  expect(await project.git('show', `${rescued.ref}:draft.txt`)).toBe('unsaved');
  expect((await succeeds('list')).sandboxes).toEqual([]);

  // A snapshot outlives the project's last sandbox.
  expect((await succeeds('snapshot', { action: 'list' })).snapshots).toMatchObject([{ name: 'first' }]);
  await succeeds('snapshot', { action: 'delete', name: 'first' });
  expect((await succeeds('snapshot', { action: 'list' })).snapshots).toEqual([]);
});

test('a client takes a branch from switch to prune', async () => {
  const { path, sandbox } = await succeeds('switch', { target: 'feature/x' });
  expect(sandbox).toMatchObject({ name: 'feature-x', status: 'running' });
  const named = { sandbox: 'feature-x' };
  project.write({ '.env': 'A=1\n' });
  expect((await succeeds('sync', named)).files).toEqual([
    { path: '.env', outcome: 'updated', variables: ['A'] },
  ]);
  expect(await succeeds('restart', named)).toMatchObject({ status: 'running' });
  const [port] = (await succeeds('use', named)).realPorts;
  expect(await httpText(`http://127.0.0.1:${port}`)).toBe('hello');
  expect((await succeeds('down', { scope: 'all' })).sandboxes).toMatchObject([
    { status: 'stopped', realPorts: [] },
  ]);

  await world.at(path).commit({ feature: '' });
  await project.git('merge', '--quiet', 'feature/x');
  expect((await succeeds('prune', { merged: true })).sandboxes).toMatchObject([
    { name: 'feature-x', how: 'merged' },
  ]);
});

test('a failure has a code and a next step, and the server keeps running', async () => {
  expect(await call('status', { sandbox: 'nowhere' })).toMatchObject({
    isError: true,
    structuredContent: { error: { code: 'sandbox-not-found', hint: expect.stringContaining('list') } },
  });
  expect((await call('destroy')).isError).toBe(true);
  expect((await succeeds('list')).sandboxes).toEqual([]);
});

test('a result has its notices complete and once each, and a failed first start names `up`', async () => {
  const other = await world.project(
    {
      'compose.yaml': { services: { app: idleService({ network_mode: 'host', command: 'false' }) } },
      'ktrdr.yaml': { share: ['host'] },
    },
    'other',
  );
  const { error, notices } = (await call('create', { name: 'b', cwd: other.path, up: true }))
    .structuredContent;
  expect(error).toMatchObject({
    code: 'gate-failed',
    hint: expect.stringContaining('Sandbox b was created'),
  });
  expect(notices.filter(({ message }) => message.includes('host'))).toMatchObject([
    { code: 'host-network', subject: 'app', hint: expect.any(String) },
  ]);
});

test('a slow call returns its state in time, and its work goes on until it is collected or cancelled', async () => {
  await succeeds('create', { name: 'slow', up: true });
  const hasty = new Client({ name: 'test', version: '1' });
  const args = [CLI, 'mcp', '--wait', '0.2'];
  await hasty.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: project.path, env: world.env }),
  );
  onTestFinished(() => hasty.close());
  const ask = async (name, input) => (await hasty.callTool({ name, arguments: input })).structuredContent;
  const resultOf = (input) => ask('wait', input).then((reply) => (reply.running ? resultOf(input) : reply));
  const inSlow = (line) => ({ sandbox: 'slow', service: 'web', command: ['sh', '-c', line] });

  const first = await ask('exec', inSlow('until test -e /tmp/go; do sleep 0.1; done; echo finished'));
  expect(first).toMatchObject({ running: true, hint: expect.stringContaining('wait') });
  await succeeds('exec', inSlow('touch /tmp/go'));
  expect(await resultOf({ call: first.call })).toMatchObject({ status: 0, stdout: 'finished\n' });
  expect(await resultOf({ call: first.call })).toMatchObject({ error: { code: 'not-found' } });

  const second = await ask('exec', inSlow('sleep 600'));
  expect(await resultOf({ call: second.call, cancel: true })).toMatchObject({
    error: { code: 'interrupted' },
  });
});

test('the server ends with its input', async () => {
  expect(await project.ktrdr(['mcp'])).toMatchObject({ status: 0, stdout: '' });
});
