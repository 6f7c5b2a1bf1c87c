import { expect, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import {
  fingerprintStack,
  type StackDefinition,
  stackChanges,
} from '../../../src/sandbox/trust/fingerprint.ts';

const KEY = 'sk-dummy-1234567890';
const mount = { type: 'bind', source: '/shop/src', target: '/app' };

function facts(api: object = {}, rest: Partial<StackDefinition> = {}, top: Partial<ComposeModel> = {}) {
  const service = { build: { context: '/shop/api', dockerfile: 'Dockerfile' }, volumes: [mount], ...api };
  const model = { name: 'shop', services: { api: service }, secrets: { tls: { file: '/shop/tls' } }, ...top };
  return fingerprintStack({
    model,
    settings: DEFAULT_SETTINGS,
    variables: { MY_API_KEY: KEY },
    realPath: (path) => path,
    ...rest,
  });
}

const changes = (...args: Parameters<typeof facts>) => stackChanges(facts(), facts(...args));

test('the same stack has no changes', () => expect(changes()).toEqual([]));

test('a new mount or privilege is shown, and nothing else', () => {
  expect(
    changes({ privileged: true, volumes: [{ type: 'bind', source: '/data', target: '/d' }, mount] }),
  ).toEqual([
    '+ services.api.privileged: true',
    '+ services.api.volumes."/d".source: "/data"',
    '+ services.api.volumes."/d".target: "/d"',
    '+ services.api.volumes."/d".type: "bind"',
  ]);
});

test.each(['/shop/src', '/shop/api', '/shop/api/Dockerfile', '/shop/tls'])(
  '%s becoming a symlink is a change',
  (link) => {
    expect(changes({}, { realPath: (path) => (path === link ? '/elsewhere' : path) })).toEqual([
      expect.stringContaining(`"${link}" → "/elsewhere"`),
    ]);
  },
);

test("the sandbox's own settings count", () => {
  const settings = { ...DEFAULT_SETTINGS, bind: '0.0.0.0', ready: [{ service: 'api', exec: 'true' }] };
  expect(changes({}, { settings })).toEqual(
    expect.arrayContaining([
      '~ ktrdr.yaml.bind: "127.0.0.1" → "0.0.0.0"',
      '+ ktrdr.yaml.ready.0.exec: "true"',
    ]),
  );
});

test('secrets are neither shown nor stored, and a known one is named', () => {
  const api = {
    environment: { INNOCENT: KEY, OTHER: 'hunter2-a', PIN_SECRET: '4321', WORKERS: '4' },
    build: { args: { NPM: 'hunter2-b' } },
    command: ['serve', '--password', 'hunter2-c', '--token=hunter2-d', 'postgres://u:hunter2-e@db', KEY],
    healthcheck: { test: ['CMD-SHELL', 'curl -H "Authorization: Bearer hunter2-f" localhost'] },
    labels: { 'auth.users': 'hunter2-g' },
  };
  const top = { configs: { app: { content: 'hunter2-h' } } };
  expect(JSON.stringify(facts(api, {}, top))).not.toMatch(/hunter2|sk-dummy|4321/);
  expect(changes(api, {}, top)).toEqual(
    expect.arrayContaining([
      '+ services.api.environment.INNOCENT: (hidden; holds MY_API_KEY)',
      '+ services.api.environment.WORKERS: "4"',
      expect.stringMatching(/command: \["serve".*\(MY_API_KEY\)/),
    ]),
  );
});

test('a change between two hidden values is still a change', () => {
  const [before, after] = [
    facts({ environment: { URL: 'a-value' } }),
    facts({ environment: { URL: 'b-value' } }),
  ];
  expect(stackChanges(before, after)).toEqual(['~ services.api.environment.URL: (hidden) → (hidden)']);
});
