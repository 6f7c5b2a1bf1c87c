// The commands that look into a running sandbox. They share one.
import { beforeAll, describe, expect, test } from 'vitest';
import { PASSING_HEALTH } from '../../support/engine.ts';
import {
  basePort,
  eventually,
  idleService,
  type Project,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';

const world = sharedWorld();
const AWKWARD = `it's "a" \`b\` c`;
let project: Project;
let sandbox: SandboxFolder;

const stdoutOf = async (...args: string[]) => (await sandbox.ktrdrOk(['sandbox', ...args])).stdout;

beforeAll(async () => {
  const services = {
    admin: webService(basePort()),
    web: webService(basePort(), { healthcheck: { test: 'true', interval: '2s' } }),
    talker: idleService({ command: ['sh', '-c', 'seq -w 101 105; exec sleep 86400'] }),
    seed: idleService({ command: ['echo', 'seeded'] }),
  };
  const settings = { shell: 'web', env: { AWKWARD, SITE: 'http://localhost:${WEB_PORT}' } };
  project = await world.project({ 'compose.yaml': { services }, 'ktrdr.yaml': settings, 'sub/file': '' });
  sandbox = await project.createSandbox('a', '--up');
});

describe('--sandbox', () => {
  test('takes a name or an id, from any folder; without it, any parent folder counts', async () => {
    const results = [
      await world.ktrdrOk(['sandbox', 'status', '--sandbox', 'a', '--json']),
      await project.ktrdrOk(['sandbox', 'status', '--sandbox', sandbox.id, '--json']),
      await sandbox.at('sub').ktrdrOk(['sandbox', 'status', '--json']),
    ];
    for (const { json } of results)
      expect(json).toMatchObject({ id: sandbox.id, status: 'running', ports: sandbox.info.ports });
  });

  test("prefers the current project's, and elsewhere asks for the id of a name that two projects use", async () => {
    const other = await world.project({ 'compose.yaml': { services: { idle: idleService() } } }, 'other');
    const twin = await other.createSandbox('a');
    const args = ['sandbox', 'status', '--sandbox', 'a', '--json'];
    expect((await other.ktrdrOk(args)).json).toMatchObject({ id: twin.id });
    expect(await world.ktrdr(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(twin.id) });
  });
});

describe('logs', () => {
  test('shows every service, or the last lines of some', async () => {
    expect(await stdoutOf('logs')).toMatch(/^(?=[^]*seed.*seeded)(?=[^]*talker.*101)/);
    expect((await stdoutOf('logs', 'talker', '-n', '2')).match(/\d{3}$|seeded/gm)).toEqual(['104', '105']);
  });

  test('follows until Ctrl-C', async () => {
    const logs = sandbox.terminal(['sandbox', 'logs', '-f', 'talker']);
    await logs.waitFor('105');
    await stdoutOf('exec', 'talker', '--', 'sh', '-c', 'echo later >/proc/1/fd/1');
    await logs.waitFor('later');
    logs.type('\x03');
    expect((await logs.result).status).toBe(130);
  });

  test('names the services when given an unknown one', async () => {
    expect(await sandbox.ktrdr(['sandbox', 'logs', 'wbe'])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/wbe[^]*web/),
    });
  });
});

describe('exec, run and compose', () => {
  test('exec passes words, input, both streams and the status through', async () => {
    const command = ['sh', '-c', 'cat; echo "$0" >&2; exit 42', `${AWKWARD} --json`];
    const result = await sandbox.ktrdr(['sandbox', 'exec', 'web', '--', ...command], { input: 'in\n' });
    expect(result).toEqual({ status: 42, stdout: 'in\n', stderr: `${AWKWARD} --json\n` });
  });

  test("run starts a host program in the current folder, with the sandbox's variables", async () => {
    const command = ['sh', '-c', 'echo "$PWD $SITE"; exit 5'];
    const result = await sandbox.at('sub').ktrdr(['sandbox', 'run', '--', ...command]);
    expect(result).toMatchObject({
      status: 5,
      stdout: `${sandbox.path}/sub http://localhost:${sandbox.port('web')}\n`,
    });
  });

  test("run with --sandbox starts in that sandbox's folder", async () => {
    const { stdout } = await project.ktrdrOk(['sandbox', 'run', '--sandbox', 'a', '--', 'pwd', '-P']);
    expect(stdout).toBe(`${sandbox.path}\n`);
  });

  test('compose acts on the sandbox', async () => {
    expect(await stdoutOf('compose', '--', 'port', 'web', '80')).toBe(`127.0.0.1:${sandbox.port('web')}\n`);
    expect(
      (await sandbox.ktrdr(['sandbox', 'compose', '--', 'exec', '-T', 'web', 'sh', '-c', 'exit 6'])).status,
    ).toBe(6);
  });
});

describe('env and open', () => {
  test('env is for eval, after which plain docker compose acts on the sandbox from any folder', async () => {
    const { stdout } = await sandbox.sh(
      'eval "$(ktrdr sandbox env)"; cd /; printenv AWKWARD; docker compose port web 80',
    );
    expect(stdout).toBe(`${AWKWARD}\n127.0.0.1:${sandbox.port('web')}\n`);
    expect(JSON.parse(await stdoutOf('env', '--json'))).toMatchObject({
      AWKWARD,
      WEB_PORT: String(sandbox.port('web')),
    });
  });

  test("open gives the browser the main service's URL, or another's", async () => {
    const browser = `#!/bin/sh\necho "$1" >>"$HOME/opened"\n`;
    world.write({ 'home/bin/xdg-open': browser, 'home/bin/open': browser, 'home/opened': '' });
    const urls = ['web', 'admin'].map((service) => `http://localhost:${sandbox.port(service)}`);
    expect(await stdoutOf('open')).toContain(urls[0]);
    await stdoutOf('open', 'admin');
    await eventually(() =>
      expect(world.read('home/opened').trim().split('\n').sort()).toEqual(urls.toSorted()),
    );
    expect(await sandbox.ktrdr(['sandbox', 'open', 'talker'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('talker'),
    });
  });
});

describe('status', () => {
  test("shows each service's state, health and URL", async () => {
    const healthy = new RegExp(`web +running +${PASSING_HEALTH} +http://localhost:${sandbox.port('web')}`);
    await eventually(async () => expect(await stdoutOf('status')).toMatch(healthy));
    expect(await stdoutOf('status')).toMatch(/seed +completed/);
  });

  test('names a dead service, and exec refuses it', async () => {
    await world.docker('kill', await sandbox.container('talker'));
    expect(await stdoutOf('status')).toMatch(/partial[^]*talker +exited \(137\)/);
    const refused = await sandbox.ktrdr(['sandbox', 'exec', 'talker', '--', 'true']);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/talker.*not running/) });
  });
});
