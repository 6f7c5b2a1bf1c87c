import { expect, test } from 'vitest';
import type { ComposeService } from '../../../src/docker/model.ts';
import { replacement } from '../../../src/sandbox/files/filter/rules.ts';
import { servicesThatNeedOverlay } from '../../../src/sandbox/files/need-overlay.ts';
import { sandboxOf } from '../ports/fixtures.ts';

const sandbox = { ...sandboxOf('shop'), mainPath: '/code/shop', path: '/code/shop--a' };
const bind = (source: string) => ({ volumes: [{ type: 'bind', source, target: '/data' }] });

function causeOf(service: ComposeService, share: string[] = []) {
  const model = {
    name: sandbox.id,
    services: { db: service },
    volumes: { nas: { name: 'shop--a_nas', driver_opts: { type: 'nfs', device: ':/export' } } },
    networks: { proxy: { name: 'proxy', external: true } },
  };
  const edits = [
    replacement(0, '../pg', '/private/pg', 'mounts./code/pg'),
    replacement(9, 'caddy', 'shop--a_caddy', 'labels'),
  ];
  return servicesThatNeedOverlay({ sandbox, model, share, edits }).db;
}

test.each([
  ['/code/other', bind('/code/other'), '../other'],
  ['/code/shop/data', bind('/code/shop/data'), './data'],
  [':/export', { volumes: [{ type: 'volume', source: 'nas', target: '/data' }] }, 'nas'],
  ['network_mode: host', { network_mode: 'host' }, 'host'],
])('%s needs the overlay, unless it is shared', (cause, service, entry) => {
  expect([causeOf(service), causeOf(service, [entry])]).toEqual([cause, undefined]);
});

test.each([
  ['/code', bind('/code')],
  ['port 80-81', { ports: [{ target: 80, published: '80-81' }], scale: 2 }],
  ['VIRTUAL_HOST', { environment: { VIRTUAL_HOST: 'shop.localhost' } }],
  ['routers.web.rule', { labels: { 'traefik.http.routers.web.rule': 'Path(`/`)' } }],
  ['10.0.0.5', { networks: { proxy: { ipv4_address: '10.0.0.5' } } }],
])('%s needs it', (cause, service) => expect(causeOf(service)).toContain(cause));

test("a shared network needs it, as the service's name would lead to two stacks there", () => {
  const service = { networks: { proxy: null } };
  expect([causeOf(service), causeOf(service, ['proxy'])]).toEqual([
    undefined,
    expect.stringContaining('proxy'),
  ]);
});

test("what is rewritten, the sandbox's own, or safe for all doesn't", () => {
  const services = [
    bind('/code/pg'),
    bind('/code/shop--a/data'),
    bind('/var/run/docker.sock'),
    { labels: { caddy: 'a' } },
  ];
  for (const service of services) expect(causeOf(service)).toBeUndefined();
});
