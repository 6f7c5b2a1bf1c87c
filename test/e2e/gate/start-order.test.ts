// The gate runs health commands itself, ahead of Docker's schedule. The user's file must still mean the same.
import { describe, test } from 'vitest';
import { NEEDS_HEALTH_PROBES } from '../../support/engine.ts';
import { eventually, idleService, POSTGRES } from '../../support/index.ts';
import { hourly, inspect, STAY, sandboxOf, script, until } from './stack.ts';

const after = (service: string, condition: string) => ({ depends_on: { [service]: { condition } } });

/** Passes a second after it starts: by then, the gate has had several chances to start something too soon. */
const witness = (service: string) => idleService(after(service, 'service_started'));

/** The restart policy shows that it is no job, so it may start early. */
const server = (overrides: object) => idleService({ restart: 'always', ...overrides });

/** A health command that the gate takes for a database's own client, and so believes early. */
const asDatabase = (command: string) => `pg_isready() { ${command}; }; pg_isready`;

describe.concurrent('start order', () => {
  test('all three depends_on conditions hold, and health checks keep their interval', async (t) => {
    const sandbox = await sandboxOf(t, {
      db: script(STAY, { healthcheck: { test: 'test -e healthy', interval: '2s', retries: 999 } }),
      witness: witness('db'),
      migrate: script(until('migrated'), after('db', 'service_healthy')),
      'second-witness': witness('migrate'),
      api: idleService(after('migrate', 'service_completed_successfully')),
    });
    const state = (service: string) => inspect(sandbox, service, '{{.State.Status}}');
    const up = sandbox.spawnKtrdr(['sandbox', 'up']);

    await up.waitFor('✓ witness');
    t.expect(await Promise.all(['migrate', 'second-witness', 'api'].map(state))).toEqual(
      Array(3).fill('created'),
    );
    sandbox.write({ healthy: '' });
    await up.waitFor('✓ second-witness');
    t.expect(await Promise.all(['migrate', 'api'].map(state))).toEqual(['running', 'created']);
    sandbox.write({ migrated: '' });
    t.expect((await up.result).status).toBe(0);
    t.expect(await Promise.all(['migrate', 'api'].map(state))).toEqual(['exited', 'running']);

    t.expect(await inspect(sandbox, 'db', '{{.Config.Healthcheck.Interval}}')).toBe('2s');
  });

  test("failed early probes don't use up a slow starter's retries", async (t) => {
    const healthcheck = { ...hourly('echo >>probes; test -e go'), retries: 1 };
    const sandbox = await sandboxOf(t, { slow: script(STAY, { healthcheck }) });
    const up = sandbox.spawnKtrdr(['sandbox', 'up']);
    await eventually(() => t.expect(sandbox.read('probes').length).toBeGreaterThan(5));
    sandbox.write({ go: '' });
    t.expect((await up.result).status).toBe(0);
  });

  test('an early pass counts only once every exposed port listens beyond loopback', async (t) => {
    const healthcheck = hourly(asDatabase('touch probed'));
    const sandbox = await sandboxOf(t, {
      web: script(
        `httpd -p 80; httpd -p 127.0.0.1:81; httpd -p 9999; ${until('go')}; exec httpd -f -p $$(hostname -i):81`,
        {
          healthcheck,
          expose: ['80-81'],
        },
      ),
      witness: witness('web'),
      client: server(after('web', 'service_healthy')),
    });
    const up = sandbox.spawnKtrdr(['sandbox', 'up']);
    await up.waitFor('✓ witness');
    t.expect(await inspect(sandbox, 'client', '{{.State.Status}}')).toBe('created');
    t.expect(sandbox.has('probed')).toBe(false);
    sandbox.write({ go: '' });
    t.expect((await up.result).status).toBe(0);
  });

  test('jobs, and whatever waits for no database, wait for Docker, and a server that started too early starts again', async (t) => {
    const healthcheck = { test: asDatabase('true'), interval: '15s' };
    const client = (name: string, rest: string, overrides: object) =>
      script(`echo >>${name}; wget -qO- broker:5672/hostname && ${rest}`, { expose: [80], ...overrides });
    const sandbox = await sandboxOf(t, {
      // Its clients' port isn't declared, and opens only after one of them has been refused.
      broker: script(`httpd -p 4369; ${until('api')}; sleep 1; exec httpd -f -p 5672 -h /etc`, {
        expose: [4369],
        healthcheck,
      }),
      web: script('exec httpd -f', { expose: [80], healthcheck: { ...healthcheck, test: 'true' } }),
      front: server(after('web', 'service_healthy')),
      portless: script(STAY, { healthcheck }),
      api: client('api', 'exec httpd -f', {
        healthcheck: hourly('true'),
        ...after('broker', 'service_healthy'),
      }),
      seed: client('seed', 'true', after('broker', 'service_healthy')),
      indirect: client('indirect', 'true', after('api', 'service_started')),
      worker: server(after('portless', 'service_healthy')),
    });
    await sandbox.ktrdrOk(['sandbox', 'up']);
    t.expect(['api', 'seed', 'indirect'].map((name) => sandbox.read(name).length)).toEqual([2, 1, 1]);
    const startOf = async (service: string) =>
      Date.parse(await inspect(sandbox, service, '{{.State.StartedAt}}'));
    t.expect((await startOf('worker')) - (await startOf('portless'))).toBeGreaterThan(14_000);
    t.expect((await startOf('front')) - (await startOf('web'))).toBeGreaterThan(14_000);
  });

  test("where it never listens, Docker's own status decides", NEEDS_HEALTH_PROBES, async (t) => {
    const sandbox = await sandboxOf(t, {
      socket: idleService({ expose: [80], healthcheck: { test: 'true', interval: '3s' } }),
    });
    await sandbox.ktrdrOk(['sandbox', 'up']);
    t.expect(await inspect(sandbox, 'socket', '{{.State.Health.Status}}')).toBe('healthy');
  });

  test("Docker's status also decides for a container with no sh", NEEDS_HEALTH_PROBES, async (t) => {
    const sandbox = await sandboxOf(t, {
      bare: script('rm /bin/sh; exec httpd -f -p 80', {
        expose: [80],
        healthcheck: { test: ['CMD', 'true'], interval: '3s' },
      }),
    });
    await sandbox.ktrdrOk(['sandbox', 'up']);
    t.expect(await inspect(sandbox, 'bare', '{{.State.Status}}')).toBe('running');
  });

  test(
    "Docker's own failed probes don't fail a slow starter within its start period",
    NEEDS_HEALTH_PROBES,
    async (t) => {
      const healthcheck = { test: 'test -e go', interval: '200ms', retries: 1, start_period: '1h' };
      const sandbox = await sandboxOf(t, { slow: script(STAY, { healthcheck }) });
      const up = sandbox.spawnKtrdr(['sandbox', 'up']);
      await eventually(async () =>
        t.expect(await inspect(sandbox, 'slow', '{{len .State.Health.Log}}')).toBe('5'),
      );
      sandbox.write({ go: '' });
      t.expect((await up.result).status).toBe(0);
    },
  );

  test('a dependent starts though its optional dependency fails', async (t) => {
    const depends_on = { extra: { condition: 'service_completed_successfully', required: false } };
    const sandbox = await sandboxOf(t, { extra: script('exit 3'), api: idleService({ depends_on }) });
    t.expect((await sandbox.ktrdr(['sandbox', 'up'])).stderr).toContain('extra exited with code 3');
    t.expect(await inspect(sandbox, 'api', '{{.State.Status}}')).toBe('running');
  });

  test("PostgreSQL's temporary server is not taken for the real one", NEEDS_HEALTH_PROBES, async (t) => {
    const services = {
      db: {
        image: POSTGRES,
        expose: [5432],
        environment: { POSTGRES_HOST_AUTH_METHOD: 'trust' },
        volumes: ['./init:/docker-entrypoint-initdb.d:ro', '.:/w:ro'],
        healthcheck: hourly('pg_isready -U postgres'),
      },
      client: {
        image: POSTGRES,
        command: ['sh', '-c', `psql -h db -U postgres -c 'TABLE seeded' && touch /tmp/seeded && ${STAY}`],
        init: true,
        healthcheck: { test: 'test -e /tmp/seeded', interval: '1s', retries: 999 },
        ...after('db', 'service_healthy'),
      },
    };
    const init = { 'init/1.sh': `#!/bin/sh\n${until('/w/go')}\n`, 'init/2.sql': 'CREATE TABLE seeded ();\n' };
    const sandbox = await sandboxOf(t, services, init);
    const up = sandbox.spawnKtrdr(['sandbox', 'up']);
    await up.waitFor('db: starting');

    const db = await sandbox.container('db');
    await eventually(() => sandbox.docker('exec', db, 'pg_isready', '-U', 'postgres'));
    // The health command now passes. Give the gate two seconds of that in which to go wrong.
    await sandbox.docker('exec', db, 'sh', '-c', 'sleep 2 && pg_isready -U postgres');
    t.expect(await inspect(sandbox, 'client', '{{.State.Status}}')).toBe('created');

    sandbox.write({ go: '' });
    t.expect((await up.result).status).toBe(0);
    t.expect(await inspect(sandbox, 'client', '{{.State.Status}}')).toBe('running');
  });
});
