import { expect, test } from 'vitest';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { eventually, POSTGRES, type SandboxFolder, testWorld } from '../../support/index.ts';
import { inService } from './support.ts';

const WRITE = `while :; do echo "insert into log (body) select md5(random()::text) from generate_series(1, 20);"; done |
  psql -q -U postgres`;

test('a fork of PostgreSQL under writes is whole, and then goes its own way', NEEDS_CGROUPS, async () => {
  const world = testWorld();
  const db = {
    image: POSTGRES,
    environment: { POSTGRES_PASSWORD: 'test' },
    // With the log in a volume of its own, a copy that isn't consistent across volumes is corrupt.
    volumes: ['data:/var/lib/postgresql/data', 'wal:/wal'],
    healthcheck: { test: 'pg_isready -h 127.0.0.1 -U postgres', interval: '1h' },
  };
  const project = await world.project({
    'compose.yaml': { services: { db }, volumes: { data: {}, wal: {} } },
  });
  const sql = async (sandbox: SandboxFolder, query: string) =>
    inService(world, sandbox.id, 'db', `psql -qAt -U postgres -c "${query}"`);

  const source = await project.createSandbox('source', '--up');
  const container = await source.container('db');
  await world.docker('stop', container);
  const moveLog = 'cd /var/lib/postgresql/data; mv pg_wal /wal/; ln -s /wal/pg_wal pg_wal';
  await world.docker(
    'run',
    '--rm',
    `--volumes-from=${container}`,
    '--entrypoint=sh',
    POSTGRES,
    '-ec',
    moveLog,
  );
  await source.ktrdrOk(['sandbox', 'up']);
  const startedAt = () => world.docker('inspect', '--format={{.State.StartedAt}}', container);
  const started = await startedAt();

  await sql(source, 'create table log (id serial primary key, body text); create index on log (body)');
  await world.docker('exec', '--detach', container, 'sh', '-c', WRITE);
  const lastId = async (sandbox: SandboxFolder) => Number(await sql(sandbox, 'select max(id) from log'));
  await eventually(async () => expect(await lastId(source)).toBeGreaterThan(2000));
  const committed = await lastId(source);
  const digest = `select count(*), md5(string_agg(body, '' order by id)) from log where id <= ${committed}`;

  const fork = await project.createSandbox('fork', '--data-from', 'source', '--up');
  const forked = await lastId(fork);
  await eventually(async () => expect(await lastId(source)).toBeGreaterThan(forked));
  await sql(source, "select pg_terminate_backend(pid) from pg_stat_activity where query like 'insert%'");

  expect(await sql(fork, digest)).toBe(await sql(source, digest));
  expect(await sql(fork, digest)).toMatch(new RegExp(`^${committed}\\|`));
  await inService(
    world,
    fork.id,
    'db',
    'pg_amcheck -U postgres -d postgres --install-missing --heapallindexed --parent-check',
  );

  await sql(fork, "insert into log (body) values ('only in the fork')");
  const marked = "select count(*) from log where body = 'only in the fork'";
  expect([await sql(source, marked), await sql(fork, marked)]).toEqual(['0', '1']);

  // Docker calls a container unhealthy from a pause to its next probe. That is no reason to restart it.
  await source.ktrdrOk(['sandbox', 'up']);
  expect(await startedAt()).toBe(started);
});
