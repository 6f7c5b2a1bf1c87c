import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { type SandboxFolder, sharedWorld, testWorld } from '../../support/index.ts';
import { KTRDR_SERVICES, ktrdrFiles } from './ktrdr-project.ts';

test('the whole scenario: create, up, health, list, down, destroy', async () => {
  const world = testWorld();
  await world.claim('ktrdr--test-feature');
  const project = await world.project(ktrdrFiles());
  await project.ktrdrOk(['sandbox', 'init-shared']);

  const result = await project.run('bash', [join(import.meta.dirname, 'scenario.sh')], { input: 'y\n' });
  expect(result.status, result.stdout + result.stderr).toBe(0);
  const sections = result.stdout.split(/^## /m).map((text) => text.split(/\n([^]*)/, 2));
  const printed = Object.fromEntries(sections) as Record<string, string>;

  expect(printed.create).toContain(`Created instance: test-feature
  Location: ${world.path}/ktrdr--test-feature
  Port slot: 1
  API: http://localhost:8001
  Grafana: http://localhost:3001

Run 'cd ../ktrdr--test-feature && ktrdr sandbox up' to start
`);
  expect(printed.up?.split('\n').filter(Boolean)).toEqual([
    'Starting instance: test-feature (slot 1)',
    'Running: docker compose -f docker-compose.sandbox.yml up -d',
    "Instance starting... (use 'ktrdr sandbox status' to check)",
  ]);
  expect(printed.health).toContain('{"status":"ok"}');
  const published = [...(printed.ports ?? '').matchAll(/127\.0\.0\.1:(\d+)->/g)].map(([, port]) =>
    Number(port),
  );
  expect(published.sort((a, b) => a - b)).toEqual([
    3001, 4327, 4328, 5010, 5011, 5012, 5013, 5433, 8001, 9091, 16687,
  ]);
  expect(printed.list).toMatch(/INSTANCE +SLOT +STATUS +API PORT.*\ntest-feature +1 +running +8001/);
  expect(printed.down).toMatch(/Stopping instance: test-feature\n[^]*Instance stopped/);
  expect(printed.refused).toContain('curl: 7');
  expect(printed.destroy).toContain(`Destroying instance: test-feature
  ✓ Containers stopped
  ✓ Volumes removed
  ✓ Worktree removed
  ✓ Registry updated
`);
  expect(printed.gone).toContain('no folder\nNo sandbox instances found.');
});

describe('under the preset', () => {
  const world = sharedWorld();
  let sandbox: SandboxFolder;
  const remove = (file: string) => rmSync(join(sandbox.path, file));
  const gate = () => sandbox.ktrdr(['sandbox', 'up', '--timeout', '2']);

  beforeAll(async () => {
    const { backend, jaeger, 'backtest-worker-1': first, 'backtest-worker-2': second } = KTRDR_SERVICES;
    const services = { backend: { ...backend, depends_on: {} }, jaeger, first, second };
    world.write({ 'old/data/prices.csv': '1,2', 'old/models/m/weights': 'w' });
    const project = await world.project(ktrdrFiles(services));
    await project.ktrdrOk(['sandbox', 'init-shared', '--from', '../old']);
    sandbox = await project.createSandbox(world.tag, '--up');
  });

  test(".env.sandbox has the preset's keys, sorted", () => {
    const lines = sandbox
      .read('.env.sandbox')
      .split('\n')
      .filter((line) => /^\w+=/.test(line));
    const keys = lines.map((line) => line.slice(0, line.indexOf('=')));
    expect(keys).toEqual(keys.toSorted());
    const shared = join(world.ktrdrHome, 'shared');
    expect(Object.fromEntries(lines.map((line) => line.split('=')))).toMatchObject({
      COMPOSE_PROJECT_NAME: `ktrdr--${world.tag}`,
      CREATED_AT: expect.stringMatching(/^\d{4}-.*Z$/),
      INSTANCE_ID: `ktrdr--${world.tag}`,
      KTRDR_API_PORT: '8001',
      KTRDR_DATA_DIR: `${shared}/data`,
      KTRDR_DB_PORT: '5433',
      KTRDR_GRAFANA_PORT: '3001',
      KTRDR_JAEGER_OTLP_GRPC_PORT: '4327',
      KTRDR_JAEGER_OTLP_HTTP_PORT: '4328',
      KTRDR_JAEGER_UI_PORT: '16687',
      KTRDR_MODELS_DIR: `${shared}/models`,
      KTRDR_PROMETHEUS_PORT: '9091',
      KTRDR_SHARED_DIR: shared,
      KTRDR_STRATEGIES_DIR: `${shared}/strategies`,
      KTRDR_WORKER_PORT_1: '5010',
      KTRDR_WORKER_PORT_2: '5011',
      KTRDR_WORKER_PORT_3: '5012',
      KTRDR_WORKER_PORT_4: '5013',
      SANDBOX_VERSION: '1',
      SLOT_NUMBER: '1',
    });
  });

  test('init-shared fills the folders that the services mount, and never overwrites', async () => {
    const shared = world.at(join(world.ktrdrHome, 'shared'));
    expect([shared.read('models/m/weights'), shared.has('strategies')]).toEqual(['w', true]);
    world.write({ 'old/data/prices.csv': 'changed', 'old/data/more.csv': '3' });
    await world.ktrdrOk(['sandbox', 'init-shared', '--from', 'old']);
    const { stdout } = await sandbox.ktrdrOk([
      'sandbox',
      'exec',
      'backend',
      '--',
      'cat',
      '/data/prices.csv',
      '/data/more.csv',
    ]);
    expect(stdout).toBe('1,23');
    expect((await world.ktrdr(['sandbox', 'init-shared', '--from', 'nowhere'])).status).toBe(1);
  });

  test('the gate waits for one worker for each service on a worker port', async () => {
    sandbox.write({ 'www/backend/api/v1/workers': '[{}]' });
    expect(await gate()).toMatchObject({ status: 2, stderr: expect.stringContaining('1 of 2 workers') });
    sandbox.write({ 'www/backend/api/v1/workers': '{"workers": [{}, {}]}' });
    await sandbox.ktrdrOk(['sandbox', 'up']);
  });

  test("a 404 from the workers or from Jaeger's UI skips that check, with a notice", async () => {
    remove('www/backend/api/v1/workers');
    remove('www/jaeger/index.html');
    const { stderr } = await sandbox.ktrdrOk(['sandbox', 'up']);
    expect(stderr).toMatch(/Notice: .*\/api\/v1\/workers/);
    expect(stderr).toMatch(/Notice: .*jaeger/);
  });

  test('a 404 from /api/v1/health fails the gate', async () => {
    remove('www/backend/api/v1/health');
    expect(await gate()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/\/api\/v1\/health.*404/),
    });
  });
});
