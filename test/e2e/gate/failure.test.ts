import { describe, test } from 'vitest';
import { NEEDS_HEALTH_PROBES } from '../../support/engine.ts';
import { basePort, eventually, httpText, idleService, testWorld, webService } from '../../support/index.ts';
import { hourly, inspect, STAY, sandboxOf, script, until } from './stack.ts';

// Longer than a test may take, so a gate that waits for its time-out fails the test.
const UP = ['sandbox', 'up', '--timeout', '3600'];

describe.concurrent('the gate fails with status 2', () => {
  test('on a service that still restarts 30 s after its dependencies', async (t) => {
    const sandbox = await sandboxOf(t, {
      db: script(STAY, { healthcheck: hourly('test -e go') }),
      plain: idleService(),
      api: script('echo no database; exit 3', { restart: 'always', depends_on: ['db'] }),
    });
    const up = sandbox.spawnKtrdr(UP);
    await up.waitFor('api: restarting');
    await up.waitFor('✓ plain');
    const released = Date.now();
    sandbox.write({ go: '' });

    const { status, stderr } = await up.result;
    t.expect(status).toBe(2);
    t.expect(Date.now() - released).toBeGreaterThan(30_000);
    t.expect(stderr).toMatch(/Error: .*api[^]*no database/);
  });

  test('but not on one that restarts a few times and then stays up', async (t) => {
    const api = script('test -e go && exec httpd -f', { restart: 'always', ports: [`${basePort()}:80`] });
    const sandbox = await sandboxOf(t, { api });
    const up = sandbox.spawnKtrdr(UP);
    await up.waitFor('api: restarting');
    sandbox.write({ go: '' });
    t.expect(await up.result).toMatchObject({ status: 0, stderr: t.expect.stringContaining('api: ready') });
  });

  test('as soon as a service exits for good, with its exit code and last lines', async (t) => {
    const sandbox = await sandboxOf(t, {
      slow: script(STAY, { healthcheck: hourly('false') }),
      api: script(`${until('go')}; seq 1000 1200; echo bad config; exit 7`, {
        healthcheck: hourly('false'),
      }),
    });
    const up = sandbox.spawnKtrdr([...UP, '--json']);
    await up.waitFor('api: starting');
    sandbox.write({ go: '' });

    const { status, stderr, json } = await up.result;
    t.expect(status).toBe(2);
    t.expect(stderr).toMatch(/Error: .*api.* 7\b[^]*bad config/);
    t.expect(stderr).toContain('1200');
    t.expect(stderr).not.toMatch(/\b1000\b/);
    t.expect(json).toEqual({
      error: {
        code: 'gate-failed',
        message: t.expect.stringContaining('api'),
        hint: t.expect.stringContaining('logs'),
      },
    });
  });

  test('on a service that dies after it had passed, while another is still starting', async (t) => {
    const sandbox = await sandboxOf(t, {
      slow: script(STAY, { healthcheck: hourly('false') }),
      worker: script(`${until('go')}; exit 9`),
    });
    const up = sandbox.spawnKtrdr(UP);
    await up.waitFor('✓ worker');
    sandbox.write({ go: '' });
    t.expect(await up.result).toMatchObject({
      status: 2,
      stderr: t.expect.stringMatching(/Error: .*worker.* 9\b/),
    });
  });

  test('when on-failure has used up its restarts', async (t) => {
    const sandbox = await sandboxOf(t, { api: script('exit 5', { restart: 'on-failure:2' }) });
    t.expect(await sandbox.ktrdr(UP)).toMatchObject({
      status: 2,
      stderr: t.expect.stringMatching(/Error: .*api.* 5\b/),
    });
  });

  test('on a failed job, whose dependents never start', async (t) => {
    const sandbox = await sandboxOf(t, {
      migrate: script('echo no such table; exit 1'),
      api: idleService({ depends_on: { migrate: { condition: 'service_completed_successfully' } } }),
    });
    t.expect(await sandbox.ktrdr(UP)).toMatchObject({
      status: 2,
      stderr: t.expect.stringContaining('no such table'),
    });
    t.expect(await inspect(sandbox, 'api', '{{.State.Status}}')).toBe('created');
  });

  test('on a failed job also where Compose must start the stack, to copy in an inline config', async (t) => {
    const services = {
      migrate: script('cat /reason; exit 1', { configs: ['reason'] }),
      api: idleService({ depends_on: { migrate: { condition: 'service_completed_successfully' } } }),
    };
    const compose = { services, configs: { reason: { content: 'no such table\n' } } };
    const sandbox = await (await testWorld(t).project({ 'compose.yaml': compose })).createSandbox('a');
    t.expect(await sandbox.ktrdr(UP)).toMatchObject({
      status: 2,
      stderr: t.expect.stringContaining('migrate | no such table'),
    });
  });

  test('on a service that ends, even with 0, though it has a ready: check to answer', async (t) => {
    const files = { 'ktrdr.yaml': { ready: [{ service: 'api', exec: 'false' }] } };
    const sandbox = await sandboxOf(t, { api: script('true') }, files);
    t.expect(await sandbox.ktrdr(UP)).toMatchObject({
      status: 2,
      stderr: t.expect.stringContaining('api exited with code 0'),
    });
  });

  test('when Docker calls a service unhealthy', NEEDS_HEALTH_PROBES, async (t) => {
    const healthcheck = { test: 'echo disk is full; false', interval: '500ms', retries: 2 };
    const sandbox = await sandboxOf(t, { api: idleService({ healthcheck }) });
    const { status, stderr } = await sandbox.ktrdr(UP);
    t.expect(status).toBe(2);
    t.expect(stderr).toMatch(/Error: .*api.*unhealthy[^]*disk is full/);
  });

  test('at the time-out, naming what it waited for, and leaves the stack to look at', async (t) => {
    const files = { 'ktrdr.yaml': { ready: [{ service: 'web', http: '/missing' }] } };
    const sandbox = await sandboxOf(t, { web: webService(basePort()) }, files);
    await sandbox.ktrdrOk(['sandbox', 'up', '--no-wait']);
    await eventually(() => httpText(sandbox.url('web', '/ktrdr.yaml')));
    const { status, stderr } = await sandbox.ktrdr(['sandbox', 'up', '--timeout', '3']);
    t.expect(status).toBe(2);
    t.expect(stderr).toMatch(/Error: [^]*web[^]*\/missing.*404/);
    t.expect(await inspect(sandbox, 'web', '{{.State.Status}}')).toBe('running');
  });

  test('in create --up too, which keeps the sandbox', async (t) => {
    const project = await testWorld(t).project({ 'compose.yaml': { services: { api: script('exit 1') } } });
    t.expect((await project.ktrdr(['sandbox', 'create', 'a', '--up'])).status).toBe(2);
    t.expect((await project.ktrdr(['sandbox', 'list', '--json'])).json).toMatchObject([{ name: 'a' }]);
  });
});

test('Ctrl-C ends the wait with status 130', async (t) => {
  const sandbox = await sandboxOf(t, { api: script(STAY, { healthcheck: hourly('false') }) });
  const up = sandbox.terminal(UP);
  await up.waitFor('api: starting');
  up.type('\x03');
  t.expect((await up.result).status).toBe(130);
});
