import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { ComposeModel, ComposeMount, ComposeService } from '../../../src/docker/model.ts';
import { imagesToBuildFirst } from '../../../src/sandbox/overlay/images.ts';
import { planSubnets } from '../../../src/sandbox/overlay/subnets.ts';
import { homePath } from '../../../src/system/files.ts';
import { testWorld } from '../../support/index.ts';
import { sandboxOf } from '../ports/fixtures.ts';
import { overlayOf } from './support.ts';

const bind = (source: string, read_only?: boolean): ComposeMount => ({
  type: 'bind',
  source,
  target: '/x',
  read_only,
});
const own = (path: string) => homePath('sandbox/state/shop--a/mounts') + path;

describe('mounts', () => {
  const mounted = (mount: ComposeMount, share: string[] = []) =>
    overlayOf({ services: { app: { volumes: [mount] } } }, { share }).services.app?.volumes;

  test.each<[ComposeMount, string[], ComposeMount | undefined]>([
    [bind('/code/shop--a/data'), [], undefined],
    [bind('/code/fonts', true), [], undefined],
    [bind('/var/run/docker.sock'), [], undefined],
    [bind('/dev/snd'), [], undefined],
    [bind(homePath('shared', 'data')), [], undefined],
    [bind('/code/shop--ab'), [], bind(own('/code/shop--ab'))],
    [bind('/code/shop/src', true), [], bind('/code/shop--a/src', true)],
    [bind('/code/shop'), [], bind('/code/shop--a')],
    [bind('/code/shop/.git'), [], bind('/code/shop/.git', true)],
    [bind('/lib/modules'), [], bind('/lib/modules', true)],
    [bind('/usr/share/appdata/vpn'), [], bind(own('/usr/share/appdata/vpn'))],
    [bind('/code/models/large'), ['../models'], undefined],
    [bind('/code/shop--a/models'), ['./models'], bind('/code/shop/models')],
    [bind('/code/shop--a/models'), ['models'], undefined],
    [bind('/code/pgdata'), ['..'], bind(own('/code/pgdata'))],
  ])('%j with share %j', (mount, share, expected) => {
    expect(mounted(mount, share)).toEqual(expected && [expected]);
  });

  test.each([{ use_api_socket: true }, { volumes: [bind('/var/run/docker.sock')] }])(
    '%j shares the socket',
    (app) => {
      expect(overlayOf({ services: { app } }).findings).toMatchObject([
        { kind: 'shared', code: 'socket-shared' },
      ]);
    },
  );

  test("a parent folder shows the sandbox's code, and is writable only when shared", () => {
    const checkouts = ['/x/shop', '/x/shop--a'].map((target) => ({ ...bind('/code/shop--a'), target }));
    expect(mounted(bind('/code'))).toEqual([bind('/code', true), ...checkouts]);
    expect(mounted(bind('/code'), ['..'])).toEqual(checkouts);
  });

  test('a service that only reads a private folder reads the private one', () => {
    const { services } = overlayOf({
      services: {
        app: { volumes: [bind('/srv/static')] },
        web: { volumes: [bind('/srv/static/css', true)] },
      },
    });
    expect(services.web?.volumes).toEqual([bind(own('/srv/static/css'), true)]);
  });

  test('a symlink out of a private folder stops the stack', () => {
    testWorld().enter();
    const services = {
      app: { volumes: [bind('/srv/static')] },
      web: { volumes: [bind('/srv/static/css', true)] },
    };
    mkdirSync(own('/srv/static'), { recursive: true });
    expect(overlayOf({ services }).said('blocked')).toEqual([]);
    symlinkSync(homePath(), own('/srv/static/css'));
    expect(overlayOf({ services }).said('blocked')).toEqual([expect.stringContaining('through a symlink')]);
  });

  test("a volume's folder or network share is the sandbox's own, unless it is shared or only read", () => {
    const options = {
      folder: { o: 'bind', device: '/srv/db' },
      inside: { o: 'bind', device: '/code/shop--a/db' },
      nfs: { type: 'nfs', device: ':/export' },
      read: { type: 'nfs', device: ':/read' },
      listed: { o: 'bind', device: '/srv/listed' },
    };
    const keys = Object.entries(options);
    const mounts = keys.map(([source]) => ({
      type: 'volume',
      source,
      target: `/${source}`,
      read_only: source === 'read',
    }));
    const volumes = Object.fromEntries(
      keys.map(([key, driver_opts]) => [key, { name: `shop--a_${key}`, driver_opts }]),
    );
    expect(
      overlayOf({ services: { app: { volumes: mounts } }, volumes }, { share: ['listed'] }).volumes,
    ).toEqual({
      folder: { name: 'shop--a_folder.own', driver_opts: { o: 'bind', device: own('/srv/db') } },
      nfs: { name: 'shop--a_nfs.own' },
    });
  });

  test("builds and secrets read the sandbox's files", () => {
    const { services, secrets } = overlayOf({
      services: { app: { build: { context: '/code/shop/api' } } },
      secrets: { key: { file: '/code/shop/key' } },
    });
    expect([services.app?.build?.context, secrets?.key?.file]).toEqual([
      '/code/shop--a/api',
      '/code/shop--a/key',
    ]);
  });
});

describe("what can't be isolated", () => {
  const lan = { name: 'shop--a_lan', driver: 'macvlan', ipam: { config: [{ subnet: '192.168.1.0/24' }] } };

  test.each<[string, ComposeService]>([
    ['host', { network_mode: 'host' }],
    ['infra', { network_mode: 'infra' }],
    ['vpn', { network_mode: 'container:vpn' }],
    ['store', { volumes_from: ['container:store'] }],
    ['lan', { networks: { lan: null } }],
    ['..', { build: { context: '/code' } }],
  ])('stops the stack until share has %s', (entry, app) => {
    const blocked = (service: ComposeService, share: string[]) =>
      overlayOf({ services: { app: service }, networks: { lan } }, { share }).findings.filter(
        ({ kind, code }) => kind === 'blocked' || code === 'share-unknown',
      );
    expect(blocked(app, [])).toMatchObject([{ hint: expect.stringContaining(`'share: [${entry}]'`) }]);
    expect(blocked(app, [entry])).toEqual([]);
    expect(blocked({ ...app, profiles: ['off'] }, [])).toEqual([]);
  });

  test("plain Compose doesn't get the host's network either", () => {
    expect(overlayOf({ services: { app: { network_mode: 'host' } } }).services.app?.network_mode).toBe(
      'none',
    );
  });
});

test('a fixed address on an external network keeps its place in a subnet of the same size', () => {
  const model: ComposeModel = {
    name: 'shop--a',
    services: { dns: { networks: { infra: { ipv4_address: '172.30.4.53' } } } },
    networks: { infra: { name: 'infra', external: true } },
  };
  const subnets = planSubnets(sandboxOf('shop'), model, () => []);
  const { services, networks } = overlayOf(model, { sandbox: sandboxOf('shop', 'a', { subnets }) });
  const subnet = subnets[0]?.cidr ?? '';
  expect(networks?.infra).toEqual({ name: 'shop--a_infra', ipam: { config: [{ subnet }] } });
  expect(services.dns?.networks?.infra?.ipv4_address).toBe(subnet.replace('.0/24', '.53'));
});

describe('reverse proxies', () => {
  const networks = { proxy: { name: 'proxy', external: true } };
  const routed = (web: ComposeService, share: string[] = []) =>
    overlayOf({ services: { web }, networks }, { share }).services.web;

  test.each([
    ['Host(`shop.localhost`)', 'Host(`a.shop.localhost`)'],
    ['Host(`x.test`, `y.test`) && Path(`/a`)', '(Host(`a.x.test`) || Host(`a.y.test`)) && Path(`/a`)'],
    ['PathPrefix(`/`)', 'Host(`shop--a.localhost`) && (PathPrefix(`/`))'],
    ['Host(`x.test`) || Path(`/a`)', 'Host(`a.x.test`) && (Host(`a.x.test`) || Path(`/a`))'],
    ['HostRegexp(`^(.+)\\.test$`)', 'Host(`shop--a.localhost`)'],
  ])('the rule %s', (rule, expected) => {
    expect(routed({ labels: { 'traefik.http.routers.web.rule': rule } })?.labels).toEqual({
      'traefik.http.routers.web-shop--a.rule': expected,
    });
  });

  test("names that the stack defines are the sandbox's, and others stay", () => {
    const labels = {
      'traefik.http.routers.web.middlewares': 'auth@docker, auth@file,sso',
      'traefik.http.routers.web.service': 'web',
      'traefik.http.middlewares.auth.basicauth.realm': 'web',
    };
    expect(routed({ labels, networks: { proxy: null } }, ['proxy'])?.labels).toMatchObject({
      'traefik.http.routers.web-shop--a.middlewares': 'auth-shop--a@docker, auth@file,sso',
      'traefik.http.routers.web-shop--a.service': 'web-shop--a',
      'traefik.http.middlewares.auth-shop--a.basicauth.realm': 'web',
      'traefik.docker.network': 'proxy',
    });
  });

  test("a network's name, Caddy's sites and nginx-proxy's hosts follow", () => {
    const labels = { 'traefik.docker.network': 'proxy', caddy: 'http://x.test:80, y.test' };
    expect(routed({ labels, environment: { VIRTUAL_HOST: 'x.test,y.test' } })).toEqual({
      labels: { 'traefik.docker.network': 'shop--a_proxy', caddy: 'http://a.x.test:80, a.y.test' },
      environment: { VIRTUAL_HOST: 'a.x.test,a.y.test' },
    });
  });
});

test("images that a service mounts, runs first or builds on are the sandbox's, and are built in order", () => {
  const built = (image: string) => ({ image, build: {}, profiles: ['build'] });
  const app = {
    pre_start: [{ image: 'migrate' }, { image: 'busybox' }],
    volumes: [{ type: 'image', source: 'assets', target: '/assets' }],
  };
  const model = {
    name: 'shop--a',
    services: { app, m: built('migrate'), s: built('assets'), b: built('base') },
  };
  const baseImages = new Map([['s', [{ image: 'base', written: 'base' }]]]);
  expect(overlayOf(model, { baseImages }).services).toMatchObject({
    app: { pre_start: [{ image: 'shop--a_m' }, { image: 'busybox' }], volumes: [{ source: 'shop--a_s' }] },
    s: { build: { dockerfile: expect.stringMatching(/s\.Dockerfile$/) } },
  });
  expect(imagesToBuildFirst({ model, sandbox: sandboxOf('shop'), baseImages })).toEqual(['b', 's', 'm']);
});
