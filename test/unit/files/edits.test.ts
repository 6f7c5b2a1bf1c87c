// What the filter changes in each kind of file. `<old|new>` marks a change.
import { describe, expect, test } from 'vitest';
import { filterOf } from './support.ts';

const NOTE = '# ktrdr: for this sandbox, never committed';

function expectEdits(path: string, marked: string): void {
  const side = (part: string) => marked.replace(/<([^<|>]*)\|([^<|>]*)>/g, part);
  expect(filterOf().smudge(path, side('$1'))).toBe(side('$2'));
}

describe('env files', () => {
  test.each([
    'URL=postgres://localhost:<5432|5433>/app\nINNER=postgres://db:5432/app\n# OLD=localhost:5432\n',
    'export URL=postgres://localhost<|:5433>/app',
    'DB_PORT=<5432|5433>\nTIMEOUT=3000\n',
    'DB_HOST=postgres\nDB_PORT=5432\n',
    'PGHOST=localhost\nPGPORT=<5432|5433>\n',
    'HOST=0.0.0.0\nPORT=3000\nAPP_URL=http://localhost:<${PORT}|3001>\nBIND=127.0.0.1:3000\n',
    'COMPOSE_PROJECT_NAME="<anything|shop--a>"\n',
  ])('%s', (marked) => expectEdits('.env.test', marked));

  test("another project's name stays apart from the stack's", () =>
    expectEdits('tools/.env', 'COMPOSE_PROJECT_NAME=<tools|shop--a_tools>\n'));
});

describe('Compose files', () => {
  test.each([
    ['compose.yaml', 'services: { web: { image: a, ports: ["81:80"] } }\nvolumes: { data: {} }\n'],
    [
      'compose.yaml',
      'name: "<${NAME:-x}|shop--a>" # ours\nservices:\n  db:\n    container_name: <db|shop--a_db>\n',
    ],
    ['compose.yaml', 'services:\n  db:\n    container_name: <|shop--a_>${NAME:-db}\n'],
    ['compose.yaml', 'services:\n  db:\n    container_name: ${COMPOSE_PROJECT_NAME}-db\n'],
    [
      'compose.yaml',
      'services:\n  a:\n    network_mode: container:<postgres|shop--a_postgres>\n    pid: container:other\n',
    ],
    [
      'compose.yaml',
      'volumes:\n  a: { name: <pgdata|shop--a_data> }\n  b: { name: cache }\n  kept: { name: x }\n',
    ],
    ['compose.yaml', `networks:\n  proxy:\n<|    name: shop--a_proxy ${NOTE}\n>    external: true\n`],
    ['compose.yaml', `volumes:\n  models:\n<|    external: true ${NOTE}\n>    name: models\n`],
    ['compose.test.yaml', 'name: <shop-test|shop--a_shop-test>\nservices: {}\n'],
    [
      'Tools/compose.yml',
      `# Tools\n---\n<|name: shop--a_tools ${NOTE}\n>volumes:\n  data:\n    name: <x|shop--a_x>\n`,
    ],
    ['tools/compose.yml', '{<|"name": "shop--a_tools", >"services": {}}'],
    ['tools/compose.override.yml', 'services: {}\n'],
    ['ops/dev.yml', `<|name: shop--a_ops ${NOTE}\n>services:\n  db:\n    image: a\n`],
    ['config/services.yaml', 'services:\n  _defaults:\n    autowire: true\n'],
    ['.gitlab-ci.yml', 'services:\n  - postgres\ntest:\n  script: a\n'],
  ])('%s: %s', expectEdits);

  test.each([
    '["<80|8081>:80", 127.0.0.1:<5432|5433>:5432/tcp, "[::1]:<3000|3001>:${PORT:-3000}"]',
    '[5432, "127.0.0.1::5432", "81:80", "3000-3005:3000-3005", "${OTHER}:5432"]',
    '["<7000|7010>-<7002|7012>:80-82", "<7000-7002|7010>:80", "<${DB_PORT:-${PG:-5432}}|5433>:5432"]',
    '["${WEB:-<80|8081>}:80", "<${PORT}|3001>:3000"]',
    '!override [{ target: 80, published: <80|8081> }, { target: 5432, published: "${PG-<5432|5433>}" }]',
  ])('host ports: %s', (ports) => expectEdits('compose.yaml', `services:\n  web:\n    ports: ${ports}\n`));

  test.each([
    ['compose.yaml', 'services:\n  web: { image: "<app:dev|shop--a_web>" }\n  db: { image: postgres }\n'],
    [
      'compose.yaml',
      'services:\n  worker:\n    image: <app|shop--a_app>:${TAG}\n  db:\n    image: pg:${V}\n',
    ],
    [
      'compose.prod.yaml',
      'x-app:\n  build: .\n  image: <app|shop--a_app>:1\nservices:\n  b:\n    image: <app|shop--a_app>:1\n',
    ],
    ['compose.prod.yaml', 'services:\n  web:\n    image: registry.example/app:${TAG}\n'],
  ])('built images in %s: %s', expectEdits);

  test("an edited file gets main's port back, unless it has that one too", () => {
    const service = (name: string, port: number) => `  ${name}:\n    ports:\n      - "${port}:5432"\n`;
    const { smudge, clean } = filterOf();
    smudge('compose.yaml', `services:\n${service('db', 5432)}`);
    expect(clean('compose.yaml', `services:\n${service('pg', 5433)}`)).toBe(
      `services:\n${service('pg', 5432)}`,
    );
    const copied = `services:\n${service('db', 5432)}${service('test', 5433)}`;
    expect(clean('compose.yaml', copied)).toBe(copied);
  });

  test('outside mounts', () => {
    const file = (volumes: string) => `services:\n  db:\n    volumes: [${volumes}]\n`;
    const own = '/k/shop--a/h/pg';
    expectEdits(
      'compose.yaml',
      file(`"<../pg/|${own}>:/a", "<\${HOME}/pg|${own}>:/b:ro", { source: <~/pg|${own}> }`),
    );
    expectEdits('compose.yaml', file('./pg:/a, pg:/b, ../pg2:/c, /pg'));
    const { smudge, clean } = filterOf();
    const edited = smudge('compose.yaml', file('~/pg:/a')).replace(':/a', ':/b:z');
    expect(clean('compose.yaml', edited)).toBe(file('~/pg:/b:z'));
  });

  test("a proxy's labels are switched off, and stay out of a commit after an edit", () => {
    const marked = `x-routes: &routes
  <|shop--a_>traefik.http.routers.\${NAME}.rule: Host(\`shop.localhost\`)
services:
  caddy:
    depends_on: [caddy]
    labels: [traefik.enable=true, "<|shop--a_>caddy=shop.localhost", <|shop--a_>caddy.reverse_proxy=:80]
`;
    expectEdits('compose.yaml', marked);
    const { smudge, clean } = filterOf();
    const original = marked.replace(/<.*?>/g, '');
    const edit = (text: string) => text.replaceAll('shop.localhost', 'www.localhost');
    expect(clean('compose.yaml', edit(smudge('compose.yaml', original)))).toBe(edit(original));
  });

  test("a service that needs the overlay can't start from the stack's files", () => {
    const refusal = 'shop--a_needs-its-overlay_start-it-with-ktrdr-up';
    const marked = `services:\n  store:\n<|    isolation: ${refusal} ${NOTE}\n    uts: ${refusal} ${NOTE}\n>    image: a\n  web:\n    image: a\n`;
    expectEdits('compose.yaml', marked);
    expectEdits('compose.test.yaml', 'services:\n  store:\n    volumes: [./a:/a, /b]\n');
    expectEdits('compose.prod.yaml', marked.replace('image: a', 'volumes: [$DATA:/a]'));
    const { smudge, clean } = filterOf();
    const json = '{"services": {"store": {"image": "a"}}}';
    expect(JSON.parse(smudge('compose.yaml', json)).services.store).toEqual({
      isolation: refusal,
      uts: refusal,
      image: 'a',
    });
    expect(clean('compose.yaml', smudge('compose.yaml', json).replace('"a"', '"b"'))).toBe(
      json.replace('"a"', '"b"'),
    );
  });

  test('both sides of a merge conflict', () => {
    const text = (prefix: string) =>
      `services:\n  db:\n<<<<<<< HEAD\n    container_name: ${prefix}a\n=======\n    container_name: ${prefix}b\n>>>>>>> main\n`;
    expect(filterOf().smudge('compose.yaml', text(''))).toBe(text('shop--a_'));
  });
});

describe('scripts', () => {
  test.each([
    'docker exec -it -u postgres <postgres|shop--a_postgres> psql -U postgres',
    'docker compose exec postgres psql; docker run --rm postgres; echo postgres',
    '\t@$(DOCKER) container logs -f \\\n\t  "<postgres|shop--a_postgres>" <shop-web-1|shop--a-web-1> other',
    'docker cp postgres <postgres|shop--a_postgres>:/tmp',
    'docker volume rm -f <pgdata|shop--a_data> cache && docker network rm <back|shop--a_back>',
    'docker run -v <pgdata|shop--a_data>:/d --network=<back|shop--a_back> postgres',
    'DB ?= <postgres|shop--a_postgres>\nUSER = postgres\nsql:\n\tdocker exec $(DB) psql -U $(USER)\n',
    'docker exec "${DB:-<postgres|shop--a_postgres>}" psql',
    'docker compose -f a.yml -p <shop|shop--a> down -v; docker-compose --project-name=<e2e|shop--a_e2e> up',
    'docker compose run -p <80|8081>:80 -p 127.0.0.1:<5432|5433>:5432 web; docker compose exec db mkdir -p shop',
    'export COMPOSE_PROJECT_NAME := <shop|shop--a>',
  ])('%s', (marked) => expectEdits('Makefile', marked));

  test('in package.json', () =>
    expectEdits(
      'package.json',
      '{"scripts": {"sql": "docker exec <postgres|shop--a_postgres>", "b": "postgres"}}',
    ));
});

test.each([
  ['Makefile', 'DB_URL=postgresql://root:secret@localhost:<5432|5433>/bank\n# localhost:5432\n'],
  ['Makefile', 'DB_HOST ?= localhost\nDB_PORT ?= <5432|5433>\n'],
  ['Makefile', 'PG := <5432|5433>\nWAIT = 5432\nURL = postgres://localhost:$(PG)/a\n'],
  ['reset.sh', 'curl -X POST localhost:${PORT:-<3000|3001>}/reset; psql -h 127.0.0.1 -p <5432|5433>'],
  [
    'reset.sh',
    'docker compose exec db \\\n sh -c "true; psql -h localhost -p 5432" && curl localhost:<80|8081>',
  ],
  ['reset.sh', 'docker run --network host migrate postgres://localhost<|:5433>/a'],
  [
    'package.json',
    '{"a": "docker exec db nc localhost:5432", "b": "migrate postgres://localhost:<5432|5433>"}',
  ],
  ['package.json', '{"dev": "serve -l tcp://0.0.0.0:3000", "testURL": "http://localhost/"}'],
  ['src/application.properties', 'url=${PG_URL:jdbc:postgresql://localhost<|:5433>/pets}\n'],
  [
    'config/database.yml',
    'db:\n  host: localhost\n  port: <5432|5433>\n\nweb:\n  host: localhost\n  port: 3000\n',
  ],
  ['phpunit.xml.dist', '<env name="URL" value="pgsql://127.0.0.1:<5432|5433>/a"/>'],
  [
    'api/app.toml',
    'host = "localhost"\nport = 5432\na = "${DB:localhost}:5432"\nb = "localhost:<5432|5433>"',
  ],
  ['run', '#!/bin/sh\ndocker exec <postgres|shop--a_postgres> true; psql postgres://localhost<|:5433>'],
  ['NOTES', 'psql postgres://localhost'],
  ['compose.test.yaml', 'services:\n  a:\n    command: [localhost:5432, host.docker.internal:<5432|5433>]\n'],
  ['k8s/app.yaml', 'apiVersion: v1\nurl: localhost:5432\n'],
  ['.github/workflows/ci.yml', 'url: localhost:5432\n'],
  ['ktrdr.yaml', 'env: { URL: "localhost:5432" }\n'],
  ['scripts/README.md', 'localhost:5432\n'],
])('addresses in %s: %s', expectEdits);

test("mounted configuration keeps its container's own ports, except where it tells clients", () =>
  expectEdits(
    'nginx.conf',
    'listen 127.0.0.1:80;\nproxy_pass http://localhost/a;\nroot_url http://localhost<|:8081>;\nreturn 302 http://localhost:<3000|3001>;\n',
  ));

test('source code changes only when it is chosen', () => {
  expectEdits('client.js', 'fetch("http://localhost:<3000|3001>")');
  expectEdits('other.js', 'fetch("http://localhost:3000")');
});

test('.dockerignore gets our files, unless it has them', () => {
  expectEdits('.dockerignore', '<|# ktrdr: files of this sandbox, never committed\n./.env.sandbox\n>.git');
  expectEdits('.dockerignore', '**/.env*\n');
});
