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

  test('with no check, a service must listen on a published port, unless ready: exempts it', async (t) => {
    const published = () => ({ ports: [`${basePort()}:80`] });
    const services = {
      greets: script('exec nc -ll -p 80 -e echo hello', published()),
      hangsUp: script('exec nc -ll -p 80 -e true', published()),
      silent: webService(basePort()),
      exempt: idleService(published()),
      late: script(`${until('go')}; exec httpd -f`, published()),
    };
    const ready = [{ service: 'exempt', listens: false }];
    const sandbox = await sandboxOf(t, services, { 'ktrdr.yaml': { ready } });
    const { status, stderr } = await sandbox.ktrdr(['sandbox', 'up', '--timeout', '7']);
    t.expect(status).toBe(2);
    t.expect(stderr).toContain('late was not ready after 7 s (nothing listens on its port 80');
    t.expect(stderr).toContain('{ service: late, listens: false }');

    sandbox.write({ go: '' });
    const again = await sandbox.ktrdrOk(['sandbox', 'up']);
    for (const name of ['greets', 'hangsUp', 'silent', 'late'])
      t.expect(again.stderr).toContain(`${name}: ready`);
    t.expect(again.stderr).toContain('exempt: running, not verified');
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
