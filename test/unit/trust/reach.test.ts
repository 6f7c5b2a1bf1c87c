import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { DEFAULT_SETTINGS, type Settings } from '../../../src/project/settings.ts';
import { blankSandbox } from '../../../src/sandbox/record/sandbox.ts';
import { saveTrust } from '../../../src/sandbox/record/trust.ts';
import type { Stack } from '../../../src/sandbox/stack/stack.ts';
import { currentFingerprint, unapprovedChanges } from '../../../src/sandbox/trust/approval.ts';
import { testWorld } from '../../support/index.ts';

const path = '/projects/shop--a';
const gitDir = join(path, '.git');
const sandbox = blankSandbox({
  id: 'shop--a',
  name: 'a',
  project: 'shop',
  origin: 'adopted',
  path,
  gitDir,
  commonDir: gitDir,
});
const bind = (source: string, more = {}) => ({ volumes: [{ type: 'bind', source, target: '/m', ...more }] });

interface Change {
  api?: object;
  services?: object;
  top?: object;
  settings?: Partial<Settings>;
  /** The files' text, where that isn't the model itself. */
  source?: string;
}

function stackWith({ api, services, top, settings, source }: Change): Stack {
  const proxy = { image: 'proxy', ...bind('/var/run/docker.sock') };
  const all = {
    api: { image: 'api', ...bind('/etc/localtime', { read_only: true }), ...api },
    proxy,
    ...services,
  };
  const model = { name: 'shop--a', services: all, ...top };
  return {
    sandbox,
    model,
    settings: { ...DEFAULT_SETTINGS, share: ['cache'], ...settings },
    source: source ?? JSON.stringify(model),
  };
}

const changes = (change: Change) =>
  unapprovedChanges(stackWith(change), currentFingerprint(stackWith({}))).join('\n');

beforeEach(() => {
  testWorld().enter();
  saveTrust(sandbox.id, { trusted: false });
});

test.each<[string, Change]>([
  ['a literal variable', { api: { environment: { SHOP_MODE: 'test' } } }],
  [
    'a command, an image and a build',
    { api: { image: 'api:2', command: ['serve'], build: { context: `${path}/api` } } },
  ],
  ['a mount of its own folder', { api: bind(`${path}/src`) }],
  ['a port on loopback', { api: { ports: [{ target: 80, published: '8080', host_ip: '127.0.0.1' }] } }],
  ['dropping a service', { services: { proxy: { image: 'proxy' } } }],
  [
    'a new database',
    {
      services: {
        db: {
          image: 'postgres',
          environment: { POSTGRES_PASSWORD: 'dev' },
          volumes: [{ type: 'volume', source: 'data', target: '/d' }],
          networks: { default: null },
        },
      },
      top: {
        volumes: { data: { name: 'shop--a_data' } },
        networks: { default: { name: 'shop--a_default', ipam: {} } },
      },
    },
  ],
])('%s is harmless', (_, change) => expect(changes(change)).toBe(''));

test.each<[string, Change]>([
  ['/home', { api: bind('/home') }],
  ['.git', { api: bind(gitDir) }],
  ['read_only', { api: bind('/etc/localtime') }],
  ['privileged', { api: { privileged: true } }],
  ['devices', { api: { devices: ['/dev/sda'] } }],
  ['network_mode', { api: { network_mode: 'host' } }],
  ['volumes_from', { api: { volumes_from: ['proxy'] } }],
  ['security_opt', { api: { security_opt: ['seccomp=unconfined'] } }],
  // The runtime passes these on to systemd.
  ['annotations', { api: { annotations: { 'org.systemd.property.DevicePolicy': "'auto'" } } }],
  ['host_ip', { api: { ports: [{ target: 80, host_ip: '0.0.0.0' }] } }],
  ['build.context', { api: { build: { context: '/projects' } } }],
  ['build.ssh', { api: { build: { context: path, ssh: ['default'] } } }],
  ['next_years_key', { api: { next_years_key: 1 } }],
  [
    'proxy.command',
    { services: { proxy: { image: 'proxy', ...bind('/var/run/docker.sock'), command: ['sh'] } } },
  ],
  ['driver_opts', { top: { volumes: { data: { name: 'data', driver_opts: { device: '/home' } } } } }],
  ['volumes.cache.name', { top: { volumes: { cache: { name: 'shop_database' } } } }],
  ['networks.lan.driver', { top: { networks: { lan: { name: 'lan', driver: 'macvlan' } } } }],
  ['secrets.key.file', { top: { secrets: { key: { file: '/home/key' } } } }],
  ['secrets.key.environment', { top: { secrets: { key: { environment: 'TOKEN' } } } }],
  ['ktrdr.yaml.bind', { settings: { bind: '0.0.0.0' } }],
  ['shell.GREETING', { api: { hostname: 'hello' }, source: '"hostname": "${GREETING}"' }],
  // As Compose 2.26 prints `environment: [GREETING]` before interpolation.
  [
    'shell.GREETING',
    { api: { environment: { GREETING: 'hello' } }, source: '"environment": ["GREETING=hello"]' },
  ],
  [
    'services.api.environment.A',
    { api: { environment: { A: 'elsewhere' } }, source: '"env_file": ["/home/.env"]' },
  ],
])('a change to %s needs approval', (shown, change) => {
  vi.stubEnv('GREETING', 'hello');
  expect(changes(change)).toContain(shown);
});

test('a trusted sandbox needs none', () => {
  saveTrust(sandbox.id, { trusted: true });
  expect(changes({ api: { privileged: true } })).toBe('');
});
