import { expect, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { registriesFor } from '../../../src/project/registries.ts';
import { sharedNetworksOf } from '../../../src/sandbox/overlay/network-plan.ts';
import { startCommands } from '../../../src/sandbox/stack/start-commands.ts';
import { parseAllowList, usableAddresses } from '../../../src/system/egress/allow.ts';
import { testWorld } from '../../support/index.ts';
import { sandboxOf } from '../ports/fixtures.ts';
import { closed, overlayOf } from './support.ts';

test("nothing in the user's file opens a network, or puts a service on the router's", () => {
  const model: ComposeModel = {
    name: 'shop--a',
    services: {
      app: { networks: { lan: null, proxy: null, 'ktrdr-router': null } },
      byMode: { network_mode: 'shop--a_ktrdr-router' },
      byContainer: { network_mode: 'container:shop--a_ktrdr-router' },
    },
    networks: {
      lan: { name: 'shop--a_lan', driver: 'macvlan', internal: false, driver_opts: { parent: 'eth0' } },
      proxy: { name: 'proxy', external: true },
      'ktrdr-router': { name: 'shop--a_ktrdr-router' },
    },
  };
  const { services, networks = {}, said } = overlayOf(model, { closed, share: ['proxy'] });
  const { 'ktrdr-router_': open, ...others } = networks;
  expect(open).toEqual({ name: 'shop--a_ktrdr-router' });
  expect(Object.keys(others)).toEqual(['default', 'lan', 'proxy', 'ktrdr-router']);
  for (const [key, network] of Object.entries(others)) {
    expect(network).toEqual({
      name: `shop--a_${key}-closed`,
      internal: true,
      enable_ipv6: false,
      driver_opts: { 'com.docker.network.bridge.inhibit_ipv4': 'true' },
    });
  }
  expect(services.byMode).toMatchObject({ network_mode: '', networks: { default: {} } });
  expect(services.byContainer?.network_mode).toBe('none');
  expect(said('blocked')).toEqual([expect.stringContaining('byContainer')]);
  expect(sharedNetworksOf('app', { model, sandbox: sandboxOf('shop'), share: ['proxy'], closed })).toEqual(
    [],
  );
});

test("a service that takes the name of the user's proxy doesn't get its password", () => {
  const proxyVariables = { HTTPS_PROXY: 'me:dummy@proxy.example.test:3128' };
  const routerBeside = (alias: string) =>
    overlayOf(
      { services: { app: { networks: { default: { aliases: [alias] } } } } },
      { closed: { ...closed, proxyVariables } },
    ).services['ktrdr-router']?.environment;
  expect(routerBeside('shop')).toMatchObject(proxyVariables);
  expect(Object.keys(routerBeside('Proxy.example.test') ?? {})).toEqual(['ROUTER_CONFIG']);
});

test('a stack with no network gets no router', () => {
  expect(overlayOf({ services: { job: { network_mode: 'none' } } }, { closed }).services).toEqual({});
});

test('"*" covers public addresses, except those of the subnets that the host is on', () => {
  const resolved = ['11.1.1.1', '11.2.2.9', '192.168.1.1', '127.0.0.1'];
  const destination = { host: 'example.com', port: 80 };
  expect(usableAddresses(parseAllowList(['*']), destination, resolved, ['11.2.2.2/24'])).toEqual([
    '11.1.1.1',
  ]);
});

test.each([
  ['sh -c npm ci && npm start', 'registry.npmjs.org'],
  ['yarn && yarn dev', 'registry.yarnpkg.com'],
  ['CMD ["uv", "run", "app.py"]', 'pypi.org'],
  ['python -m pip install -r requirements.txt', 'files.pythonhosted.org'],
  ['bundle check || bundle install', 'rubygems.org'],
  ['apt-get -y install curl', 'deb.debian.org:80'],
  ['npm run dev', undefined],
  ['yarn dev', undefined],
  ['# npm install\nbundle exec puma', undefined],
])('%j needs the registry %s', (command, host) => {
  expect(registriesFor(command)).toEqual(host ? expect.arrayContaining([host]) : []);
});

test("installers are found in the scripts that services start with, and not in a build's steps", () => {
  const world = testWorld();
  world.write({
    'web/bin/start': 'npm install\n',
    'api/Dockerfile': 'FROM base\nRUN bundle install\nCOPY docker/entry.sh /bin/\nENTRYPOINT ["entry.sh"]\n',
    'api/docker/entry.sh': 'pip install -e .\n',
  });
  const services = {
    web: {
      command: ['/app/bin/start'],
      volumes: [{ type: 'bind', source: `${world.path}/web`, target: '/app' }],
    },
    api: { build: { context: `${world.path}/api` } },
    tool: { command: ['cargo', 'run'], profiles: ['off'] },
  };
  const commands = startCommands({ name: 'shop--a', services }, sandboxOf('shop', 'a', { path: world.path }));
  expect(registriesFor(commands)).toEqual(['registry.npmjs.org', 'pypi.org', 'files.pythonhosted.org']);
});
