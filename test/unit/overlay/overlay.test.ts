import { describe, expect, test } from 'vitest';
import type { ComposeService } from '../../../src/docker/model.ts';
import { withMemberPorts } from '../../../src/sandbox/overlay/replica-set.ts';
import { sharedVolumesToCreate } from '../../../src/sandbox/overlay/volumes.ts';
import type { SandboxPort } from '../../../src/sandbox/record/sandbox.ts';
import { sandboxOf } from '../ports/fixtures.ts';
import { overlayOf } from './support.ts';

describe('container names', () => {
  test('references follow, and a stranger stops the stack', () => {
    const { services, said } = overlayOf({
      services: {
        db: { container_name: 'pg', networks: { default: null, proxy: null } },
        tool: {
          pid: 'container:pg',
          ipc: 'container:other',
          volumes_from: ['container:pg:ro'],
          external_links: ['pg:sql'],
        },
      },
      networks: { default: { name: 'shop--a_default' }, proxy: { name: 'proxy', external: true } },
    });
    expect(services).toEqual({
      db: {
        container_name: 'shop--a_pg',
        networks: { default: { aliases: ['pg'] }, proxy: { aliases: ['pg'] } },
        labels: expect.any(Object),
      },
      tool: {
        pid: 'service:db',
        ipc: 'private',
        volumes_from: ['db:ro'],
        external_links: ['shop--a_pg:sql'],
      },
    });
    expect(said('blocked')).toContain('tool uses container other (ipc), which is not part of this stack');
  });

  test("one sandbox's name never runs into another's", () => {
    const nameIn = (sandbox: string, container_name: string) =>
      overlayOf({ services: { x: { container_name } } }, { sandbox: sandboxOf('shop', sandbox) }).services.x;
    expect(nameIn('a', 'b-web')).not.toEqual(nameIn('a-b', 'web'));
  });
});

describe('volumes', () => {
  test('two keys for one volume still name one, and shared ones are external', () => {
    const volumes = {
      a: { name: 'one' },
      b: { name: 'one' },
      npm: { name: 'shop--a_npm' },
      pip: { name: 'pip-cache' },
    };
    const overlay = overlayOf({ services: {}, volumes }, { share: ['npm', 'pip-cache', 'typo'] });
    expect(overlay.volumes).toEqual({
      a: { name: 'shop--a_a' },
      b: { name: 'shop--a_a' },
      npm: { name: 'shop_shared_npm', external: true },
      pip: { name: 'pip-cache', external: true },
    });
    expect(overlay.said('changed')).toContain("'share' lists typo, but this stack has nothing of that name");
  });

  test('a shared volume with driver options is left for the user to make', () => {
    const volumes = { plain: { name: 'plain' }, nfs: { name: 'nfs', driver_opts: { type: 'nfs' } } };
    const model = { name: 'shop--a', services: {}, volumes };
    expect(sharedVolumesToCreate({ model, sandbox: sandboxOf('shop'), share: ['plain', 'nfs'] })).toEqual([
      'plain',
    ]);
  });
});

describe('images', () => {
  test('every name of a built image leads to the own tag, and other images stay', () => {
    const { services } = overlayOf({
      services: {
        api: { image: 'acme/api', build: { tags: ['api:dev'] } },
        web: { build: { additional_contexts: { api: 'docker-image://acme/api:latest' } } },
        byFullName: { image: 'docker.io/acme/api:latest' },
        byTag: { image: 'api:dev' },
        byDefaultName: { image: 'shop-web' },
        released: { image: 'acme/api:1.0' },
      },
    });
    expect(services).toMatchObject({
      api: { image: 'shop--a_api', pull_policy: 'never', build: { tags: [] } },
      web: { image: 'shop--a_web', build: { additional_contexts: { api: 'docker-image://shop--a_api' } } },
      byFullName: { image: 'shop--a_api' },
      byTag: { image: 'shop--a_api' },
      byDefaultName: { image: 'shop--a_web' },
    });
    expect(services.released).toBeUndefined();
  });

  test('a service may build on the public image whose name it takes', () => {
    const baseImages = new Map([['web', [{ image: 'nginx', written: 'nginx' }]]]);
    expect(
      overlayOf({ services: { web: { image: 'nginx', build: {} } } }, { baseImages }).services.web?.build
        ?.dockerfile,
    ).toBeUndefined();
  });
});

describe('ports and addresses in text', () => {
  const port = (service: string, original: number, target: number): SandboxPort => ({
    service,
    original,
    target,
    published: original + 1,
    protocol: 'tcp',
    variable: `${service.toUpperCase()}_PORT`,
    address: '127.0.0.1',
  });
  const sandbox = sandboxOf('shop', 'a', {
    ports: [port('web', 8080, 80), port('api', 3000, 3000)],
    subnets: [{ network: 'back', original: '172.28.0.0/16', cidr: '10.210.0.0/16' }],
  });
  const followed = (name: string, service: ComposeService) =>
    overlayOf({ services: { web: {}, api: {}, [name]: service } }, { sandbox });

  test.each([
    ['http://localhost:8080/a,ws://127.0.0.1:3000', 'http://localhost:8081/a,ws://127.0.0.1:3001'],
    ['[::1]:8080 app.localhost:8080', '[::1]:8081 app.localhost:8081'],
    ['host.docker.internal:8080', 'host.docker.internal:8081'],
    ['http://api:3001/', 'http://api:3000/'],
    ['172.28.5.4:53 172.28.0.0/16', '10.210.5.4:53 10.210.0.0/16'],
    ['localhost:80800 localhost:9 notlocalhost:8080 web:8080 my.api:3001 172.29.0.1 12:30:45', undefined],
  ])('%s', (URL, expected) => {
    expect(followed('other', { environment: { URL } }).services.other?.environment?.URL).toBe(expected);
  });

  test.each<[string, ComposeService]>([
    ['exposes it', { expose: ['8080/tcp'] }],
    ['probes it', { healthcheck: { test: ['CMD', 'curl', 'localhost:8080'] } }],
  ])('localhost stays in a container that %s', (_, service) => {
    const { services, said } = followed('other', { ...service, environment: { URL: 'localhost:8080' } });
    expect(services.other).toBeUndefined();
    expect(said('changed')).toEqual([expect.stringContaining("may mean the container's own port")]);
  });

  test("localhost stays for the port of a container whose network is joined, but a build argument is the browser's", () => {
    const URL = 'http://localhost:3000';
    const { services } = followed('other', {
      network_mode: 'service:api',
      environment: { URL },
      build: { args: { URL } },
    });
    expect(services.other?.environment).toBeUndefined();
    expect(services.other?.build?.args).toEqual({ URL: 'http://localhost:3001' });
  });

  test('a service that takes its own port from PORT goes on listening where it is published to', () => {
    expect(
      followed('api', { environment: { PORT: '3001', PUBLIC_PORT: '3001' } }).services.api?.environment,
    ).toEqual({ PORT: '3000' });
  });

  test("another value that holds the host's port follows, with a word of caution", () => {
    const { services, said } = followed('api', { command: ['serve', '--port', '3001'] });
    expect(services.api?.command).toBeUndefined();
    expect(said('changed')).toEqual([expect.stringContaining("command of api is the host's port")]);
  });

  test('what a service tells clients moves, and where it listens or probes itself stays', () => {
    const { services } = followed('api', {
      environment: {
        SITE: 'http://localhost:3000',
        KAFKA_ADVERTISED_LISTENERS: 'INSIDE://api:29092,OUTSIDE://localhost:3000',
        KAFKA_LISTENERS: 'OUTSIDE://0.0.0.0:3000',
        NEXTAUTH_URL_INTERNAL: 'http://localhost:3000',
        // These two come from an env file that was rewritten for the host.
        PGHOST: 'localhost',
        PGPORT: '3001',
      },
      healthcheck: { test: ['CMD-SHELL', 'curl localhost:3001 && probe -p 3001'] },
    });
    expect(services.api?.environment).toEqual({
      SITE: 'http://localhost:3001',
      KAFKA_ADVERTISED_LISTENERS: 'INSIDE://api:29092,OUTSIDE://localhost:3001',
      PGPORT: '3000',
    });
    expect(services.api?.healthcheck?.test).toEqual(['CMD-SHELL', 'curl localhost:3000 && probe -p 3000']);
  });

  test('hooks and inline configuration are followed like commands', () => {
    const hook = (inner: number, outer: number) => [
      { command: ['psql', '-h', 'api', '-p', `${inner}`], environment: { URL: `http://localhost:${outer}` } },
    ];
    const { services, configs } = overlayOf(
      {
        services: {
          web: {},
          api: {},
          other: { pre_start: hook(3001, 8080), post_start: hook(3001, 8080), configs: [{ source: 'c' }] },
        },
        configs: { c: { content: 'a http://localhost:8080\nb api:3001' } },
      },
      { sandbox },
    );
    expect(services.other).toEqual({ pre_start: hook(3000, 8081), post_start: hook(3000, 8081) });
    expect(configs?.c?.content).toBe('a http://localhost:8081\nb api:3000');
  });

  test("a service that takes only its host from Compose gets the container's port, not the one in .env", () => {
    const model = { services: { web: {}, api: {}, other: { environment: { DB_HOST: 'api' } } } };
    const { services } = overlayOf(model, { sandbox, dotenv: { DB_PORT: '3001' } });
    expect(services.other?.environment).toEqual({ DB_PORT: '3000' });
  });

  test("a replica set's member moves, and its server and shell with it", () => {
    const initiate = (at: number) =>
      `echo "rs.initiate({_id:'rs0',members:[{_id:0,host:'localhost:${at}'}]})"`;
    const model = {
      name: 'shop--a',
      services: {
        mongo: {
          command: ['--replSet', 'rs0'],
          healthcheck: { test: ['CMD-SHELL', `${initiate(27017)} | mongosh --quiet`] },
        },
        api: { environment: { URL: 'mongodb://mongo:27017/app' } },
      },
    };
    const ports = withMemberPorts([port('mongo', 27017, 27017)], model);
    expect(overlayOf(model, { sandbox: { ...sandbox, ports } }).services).toMatchObject({
      mongo: {
        ports: [{ target: 27018, published: '27018' }],
        command: ['--port=27018', '--replSet', 'rs0'],
        healthcheck: { test: ['CMD-SHELL', `${initiate(27018)} | mongosh --port=27018 --quiet`] },
      },
      api: { environment: { URL: 'mongodb://mongo:27018/app' } },
    });
  });

  test('no notice holds the rest of a value', () => {
    const { findings } = followed('other', { environment: { URL: 'x://me:hunter2@localhost:8080' } });
    expect(JSON.stringify(findings)).toContain('URL of other');
    expect(JSON.stringify(findings)).not.toContain('hunter2');
  });
});
