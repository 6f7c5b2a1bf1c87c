import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import { assertMountsCheckable } from '../../../src/sandbox/apply/start.ts';
import { agentFolder } from '../../../src/sandbox/record/agent.ts';
import type { Sandbox } from '../../../src/sandbox/record/sandbox.ts';
import { approveLinks, resolverFor } from '../../../src/sandbox/trust/links.ts';
import { testWorld } from '../../support/index.ts';

/** An adopted clone whose `data` can be pointed anywhere. */
function setUp() {
  const world = testWorld().enter();
  world.write({ 'app/.git/config': '', 'app/own/file': '', 'outside/file': '', 'private/file': '' });
  const path = join(world.path, 'app');
  const sandbox = {
    id: 'app--a',
    name: 'a',
    path,
    commonDir: join(path, '.git'),
    composeFiles: [] as string[],
  } as Sandbox;
  const data = join(path, 'data');
  return {
    data,
    sandbox,
    runAgent: () => mkdirSync(agentFolder(sandbox.id), { recursive: true }),
    link: (target: string) => {
      rmSync(data, { force: true });
      symlinkSync(target, data);
    },
    admit: (model: Partial<ComposeModel>, trusted = false) =>
      approveLinks({ sandbox, model: { name: 'app', services: {}, ...model } }, trusted),
  };
}

const mounting = (source: string) => ({
  services: { web: { volumes: [{ type: 'bind', source, target: '/www', read_only: true }] } },
});

test('a link from before the agent stays trusted, until it leads somewhere else', () => {
  const { data, runAgent, link, admit } = setUp();
  link('../outside');
  admit(mounting(data));
  runAgent();
  admit(mounting(data));

  link('../private');
  expect(() => admit(mounting(data))).toThrow(/data → .*private/);
  admit(mounting(data), true);
  admit(mounting(data));
});

test("a link within the folder is fine, unless it leads to git's own", () => {
  const { data, runAgent, link, admit } = setUp();
  runAgent();
  link('own');
  admit(mounting(data));
  admit(mounting(join(data, '../.git')));
  link('.');
  expect(() => admit(mounting(data))).toThrow(/data → /);
  link('.git');
  expect(() => admit(mounting(data))).toThrow(/data → .*\.git/);
});

test.each<[string, (data: string) => Partial<ComposeModel>]>([
  ['a mount below it', (data) => mounting(`${data}/file`)],
  ['a build context', (context) => ({ services: { web: { build: { context } } } })],
  ['a further context', (data) => ({ services: { web: { build: { additional_contexts: { data } } } } })],
  ['a secret', (data) => ({ secrets: { key: { file: `${data}/file` } } })],
  ['a config', (data) => ({ configs: { key: { file: `${data}/file` } } })],
  ["a volume's device", (device) => ({ volumes: { data: { name: 'data', driver_opts: { device } } } })],
])('a new link is refused for %s', (_, modelWith) => {
  const { data, runAgent, link, admit } = setUp();
  runAgent();
  link('../private');
  expect(() => admit(modelWith(data))).toThrow(/untrusted code may have made it/);
});

test('a link is refused where Docker would end up elsewhere than we do', () => {
  const { data, runAgent, link, admit } = setUp();
  runAgent();
  // One that only the engine's machine has, and one that differs for each process.
  for (const target of ['/only/in/the/virtual/machine', `/proc/self/root${join(data, '../own')}`]) {
    link(target);
    expect(() => admit(mounting(data)), target).toThrow(/untrusted code may have made it/);
  }
  link(join(data, '../own'));
  admit(mounting(`${data}/missing`));
  const viaProc = `/proc/self/root${data}`;
  expect(resolverFor({ path: join(data, '..') })(viaProc)).toBe(viaProc);
});

test('no stack is applied with a mount that a pause would not protect', () => {
  const { data, sandbox, runAgent } = setUp();
  runAgent();
  const check = (services: ComposeModel['services']) => () =>
    assertMountsCheckable({
      sandbox,
      settings: { ...DEFAULT_SETTINGS, share: ['../outside'] },
      model: { name: 'app', services },
    });
  const bind = (source: string, read_only = false) => ({ type: 'bind', source, target: source, read_only });
  const shared = join(data, '../../outside');
  expect(check({ a: { volumes: [bind(shared), bind(`${shared}/file`)] } })).toThrow(
    /Any sandbox that shares/,
  );
  expect(check({ a: { volumes: [bind(shared, true), bind(`${shared}/file`)] } })).not.toThrow();
  expect(check({ a: { volumes: [bind(data)], pre_start: [{}] } })).toThrow(/pre_start/);
  expect(check({ a: { volumes: [bind(data)], post_start: [{}], scale: 2 } })).toThrow(/replicas/);
  expect(check({ a: { volumes: [bind(data)], scale: 2 } })).not.toThrow();
});
