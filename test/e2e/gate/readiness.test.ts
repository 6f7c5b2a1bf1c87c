import { describe, test } from 'vitest';
import { BUSYBOX, basePort, httpText, idleService, webService } from '../../support/index.ts';
import { hourly, inspect, STAY, sandboxOf, script, until } from './stack.ts';

describe.concurrent('up returns once the stack serves', () => {
  test('it waits for health commands, jobs and ready: checks, and shows each service', async (t) => {
    const services = {
      healthy: script(STAY, { healthcheck: hourly('test -e healthy') }),
      job: script(until('job')),
      last: idleService({ depends_on: { job: { condition: 'service_completed_successfully' } } }),
      http: webService(basePort()),
      exec: script(STAY),
      plain: idleService(),
    };
    const ready = [
      { service: 'http', http: '/http' },
      { service: 'exec', exec: 'test -e exec' },
    ];
    const sandbox = await sandboxOf(t, services, { 'ktrdr.yaml': { ready } });
    const up = sandbox.spawnKtrdr(['sandbox', 'up']);
    await up.waitFor('✓ plain');

    for (const service of ['job', 'healthy', 'http', 'exec']) {
      t.expect(up.ended).toBe(false);
      t.expect(up.output).not.toContain(`✓ ${service}`);
      sandbox.write({ [service]: '' });
      await up.waitFor(`✓ ${service}: ${service === 'job' ? 'completed' : 'ready'}`);
    }
    const { status, stdout } = await up.result;
    t.expect(status).toBe(0);
    t.expect(stdout).not.toContain('✓ job');
  });

  test('a job that nothing depends on is no failure', async (t) => {
    const sandbox = await sandboxOf(t, { seed: script('true'), web: webService(basePort()) });
    const { stderr, json } = await sandbox.ktrdrOk(['sandbox', 'up', '--json']);
    t.expect(stderr).toContain('seed: completed');
    t.expect(json).toMatchObject({ status: 'running' });
  });

  test('with no check, a port must give data or stay open; otherwise the service is "not verified"', async (t) => {
    const sandbox = await sandboxOf(t, {
      greets: script('exec nc -ll -p 80 -e echo hello', { ports: [`${basePort()}:80`] }),
      silent: webService(basePort()),
      closed: idleService({ ports: [`${basePort()}:80`] }),
    });
    const { stderr } = await sandbox.ktrdrOk(['sandbox', 'up']);
    const ended = Date.now();
    t.expect(stderr).toContain('greets: ready');
    t.expect(stderr).toContain('silent: ready');
    t.expect(stderr).toContain('closed: running, not verified');
    t.expect(ended - Date.parse(await inspect(sandbox, 'closed', '{{.State.StartedAt}}'))).toBeGreaterThan(
      5000,
    );
  });

  test('a service with no ports is watched for a second', async (t) => {
    const sandbox = await sandboxOf(t, { worker: idleService() });
    const { stderr } = await sandbox.ktrdrOk(['sandbox', 'up']);
    const ended = Date.now();
    t.expect(stderr).toContain('worker: running, not verified');
    t.expect(ended - Date.parse(await inspect(sandbox, 'worker', '{{.State.StartedAt}}'))).toBeGreaterThan(
      1000,
    );
  });

  test('--no-wait skips the gate', async (t) => {
    const sandbox = await sandboxOf(t, { never: script(STAY, { healthcheck: hourly('false') }) });
    const { stdout } = await sandbox.ktrdrOk(['sandbox', 'up', '--no-wait']);
    t.expect(stdout).toContain("Instance starting... (use 'ktrdr sandbox status' to check)");
    t.expect(await inspect(sandbox, 'never', '{{.State.Status}}')).toBe('running');
  });

  test('a build does not count against the time-out', async (t) => {
    const web = webService(basePort(), { image: undefined, build: '.' });
    const sandbox = await sandboxOf(
      t,
      { web },
      { Dockerfile: `FROM ${BUSYBOX}\nRUN sleep 16 # ${Date.now()}\n` },
    );
    await sandbox.ktrdrOk(['sandbox', 'up', '--timeout', '15']);
    t.expect(await httpText(sandbox.url('web', '/Dockerfile'))).toContain('RUN sleep');
  });
});
