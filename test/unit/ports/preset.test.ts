import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, test } from 'vitest';
import { presetPorts } from '../../../src/project/preset.ts';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import { writeEnvFile } from '../../../src/sandbox/files/env-file.ts';
import { withVariables } from '../../../src/sandbox/stack/variables.ts';
import { isPortFree } from '../../../src/system/network.ts';
import { testWorld } from '../../support/index.ts';
import { allocated, numbers, request, sandboxOf } from './fixtures.ts';

const ktrdr = sandboxOf('ktrdr', 'test-feature', { preset: true });

test.each([
  [0, [8000, 5432, 3000, 16686, 4317, 4318, 9090, 5003, 5004, 5005, 5006]],
  [1, [8001, 5433, 3001, 16687, 4327, 4328, 9091, 5010, 5011, 5012, 5013]],
  [2, [8002, 5434, 3002, 16688, 4337, 4338, 9092, 5020, 5021, 5022, 5023]],
  [10, [8010, 5442, 3010, 16696, 4417, 4418, 9100, 5100, 5101, 5102, 5103]],
])("slot %i has the table's ports", (slot, ports) => {
  expect(Object.values(presetPorts(slot))).toEqual(ports);
});

test('.env.sandbox holds every variable, sorted', () => {
  const world = testWorld().enter();
  const sandbox = { ...ktrdr, slot: 1, path: world.path, createdAt: '2026-01-02T03:04:05.000Z' };
  writeEnvFile(withVariables(sandbox, DEFAULT_SETTINGS));
  const shared = `${world.ktrdrHome}/shared`;
  expect(world.read('.env.sandbox')).toBe(`COMPOSE_PROJECT_NAME=ktrdr--test-feature
CREATED_AT=2026-01-02T03:04:05.000Z
INSTANCE_ID=ktrdr--test-feature
KTRDR_API_PORT=8001
KTRDR_DATA_DIR=${shared}/data
KTRDR_DB_PORT=5433
KTRDR_GRAFANA_PORT=3001
KTRDR_JAEGER_OTLP_GRPC_PORT=4327
KTRDR_JAEGER_OTLP_HTTP_PORT=4328
KTRDR_JAEGER_UI_PORT=16687
KTRDR_MODELS_DIR=${shared}/models
KTRDR_PROMETHEUS_PORT=9091
KTRDR_SHARED_DIR=${shared}
KTRDR_STRATEGIES_DIR=${shared}/strategies
KTRDR_WORKER_PORT_1=5010
KTRDR_WORKER_PORT_2=5011
KTRDR_WORKER_PORT_3=5012
KTRDR_WORKER_PORT_4=5013
SANDBOX_VERSION=1
SLOT_NUMBER=1
`);
});

test('a port that the table lacks gets a rule that stays clear of it', async () => {
  const sandbox = await allocated(ktrdr, [request('backend', 8000), request('docs', 7999)], { slot: 2 });
  expect(numbers(sandbox)).toEqual({ KTRDR_API_PORT: 8002, DOCS_PORT: 8199 });
});

test('any bound port of the table makes its slot busy', async () => {
  expect((await allocated(ktrdr, [], { bound: [5012] })).slot).toBe(2);
  await expect(allocated(ktrdr, [], { slot: 1, bound: [8001, 9091] })).rejects.toThrow(
    'Ports in use: 8001, 9091',
  );
});

test('a slot in which the table crosses itself is refused', async () => {
  await expect(allocated(ktrdr, [], { slots: 50, slot: 48 })).rejects.toThrow('5480');
});

test('a port is free once nothing has it bound', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  const socket = createSocket('udp4').bind(0, '127.0.0.1');
  await Promise.all([once(server, 'listening'), once(socket, 'listening')]);
  const [tcp, udp] = [(server.address() as AddressInfo).port, socket.address().port];
  expect([await isPortFree(tcp), await isPortFree(udp, 'udp')]).toEqual([false, false]);
  await Promise.all([once(server.close(), 'close'), once(socket.close(), 'close')]);
  expect([await isPortFree(tcp), await isPortFree(udp, 'udp')]).toEqual([true, true]);
});
