import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFolder } from '../../../src/sandbox/record/agent.ts';
import { markUntrustedCommits } from '../../../src/sandbox/trust/commits.ts';
import { shellWord } from '../../../src/system/text.ts';
import { CLI, type Folder, idleService, testWorld } from '../../support/index.ts';
import { scriptedProject } from '../orchestrator/scripted.ts';

const errorOf = async (folder: Folder, args: string[], env = {}) =>
  (
    (await folder.ktrdr([...args, '--json'], { env })).json as {
      error?: { code: string; message: string; hint: string };
    }
  ).error;
const asAgent = (sandbox: Folder, script: string) =>
  sandbox.ktrdrOk(['agent', 'exec', '--', 'sh', '-c', script]);
const compose = (web: object = {}, others: object = {}) => ({
  'compose.yaml': { services: { web: idleService(web), ...others } },
});

test("a host hook needs a yes on a terminal, also in a new sandbox with the agent's commits, until they are merged", async () => {
  const world = testWorld();
  const hooks = { create: 'sh hook.sh', up: 'sh hook.sh', destroy: 'sh hook.sh' };
  const project = await scriptedProject({ ...compose(), 'hook.sh': 'true' }, { hooks }, world);
  const a = await project.createSandbox('a');
  await asAgent(
    a,
    `echo 'echo ran >> "$HOME/ran"' > hook.sh; git commit -qam Hook; echo PYTHONPATH=. >> .env.sandbox`,
  );
  expect((await a.ktrdrOk(['sandbox', 'status'])).stdout).toContain('Trust: untrusted');

  const create = ['sandbox', 'create', 'b', '--base', a.id];
  for (const args of [['sandbox', 'up'], ['sandbox', 'destroy', '--force'], create]) {
    expect(await errorOf(a, args)).toMatchObject({
      code: 'hook-untrusted',
      hint: expect.stringMatching(/(?=.*sandbox trust)(?=.*--no-hooks)(?=.*service: NAME)/s),
    });
  }
  expect((await a.ktrdr(['sandbox', 'up'], { input: 'y\n' })).status).toBe(1);
  expect((await a.ktrdrOk(['sandbox', 'list', '--json'])).json).toMatchObject([
    { status: 'stopped', trusted: false },
  ]);
  expect((await a.ktrdrOk(['sandbox', 'up', '--no-hooks'])).stderr).toContain(
    "hook 'sh hook.sh' was skipped",
  );
  const run = ['sandbox', 'run', '--', 'sh', 'hook.sh'];
  expect((await a.ktrdr(run, { input: 'y\n' })).stderr).toContain('sh could run unreviewed files');
  expect(world.has('home/ran')).toBe(false);
  expect((await a.ktrdrOk(['sandbox', 'env'])).stdout).not.toContain('PYTHONPATH');

  for (const args of [['sandbox', 'up'], run]) {
    const asked = a.terminal(args);
    await asked.waitFor('? [y/N]');
    asked.type('y\n');
    expect((await asked.result).status).toBe(0);
  }
  expect(world.read('home/ran')).toBe('ran\nran\n');

  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force', '--no-hooks']);
  expect((await project.ktrdrOk([...create, '--no-hooks', '--json'])).json).toMatchObject({ trusted: false });
  await project.git('merge', '--quiet', a.id);
  expect((await project.createSandbox('c', '--base', a.id)).info).toMatchObject({ trusted: true });
});

test('the stack may change in harmless ways, and reaches no further without approval', async () => {
  const world = testWorld();
  world.write({ 'private/keys.env': 'PLAIN=from-outside\n' });
  const outside = join(world.path, 'private');
  const a = await (await scriptedProject(compose(), {}, world)).createSandbox('a');
  // As with an active virtual environment, or `npx`.
  const plant = `mkdir bin; for name in git docker; do echo 'touch "$HOME/ran"' >bin/$name; done; chmod +x bin/*`;
  const planted = await a.ktrdrOk(['agent', 'exec', '--', 'sh', '-c', plant], {
    env: { PATH: `${a.path}/bin:./bin:${world.env.PATH}` },
  });
  expect([world.has('home/ran'), planted.stderr]).toEqual([
    false,
    expect.stringContaining('/bin, ./bin, where'),
  ]);
  await a.sh(`mkdir node_modules; cp -r ${shellWord(dirname(CLI))} node_modules/ktrdr`);
  const own = await a.run(process.execPath, ['node_modules/ktrdr/cli.js', 'agent', 'exec', '--', 'true']);
  expect(own.stderr).toContain(`The agent could change ${a.path}/node_modules/ktrdr`);
  const env = { GREETING: 'hello' };

  a.write({
    ...compose({ environment: { MODE: 'v${LEVEL:-2}' }, env_file: 'own.conf' }, { cache: idleService() }),
    'own.conf': 'B=c',
  });
  await a.ktrdrOk(['sandbox', 'up'], { env });
  for (const [change, shown] of [
    [{ volumes: [`${outside}:/p`] }, outside],
    [{ env_file: join(outside, 'keys.env') }, 'environment.PLAIN'],
    [{ environment: ['GREETING'] }, 'shell.GREETING'],
    [{ hostname: '${GREETING}' }, 'shell.GREETING'],
  ] as const) {
    a.write(compose(change));
    expect(await errorOf(a, ['sandbox', 'up'], env)).toMatchObject({
      code: 'stack-unapproved',
      message: expect.stringContaining(shown),
    });
  }
  expect((await a.ktrdr(['sandbox', 'compose', '--', 'up', '-d'], { env })).stderr).toContain(
    'no one has approved',
  );
  expect((await a.ktrdrOk(['sandbox', 'up', '--trust-stack-changes', '--json'], { env })).json).toMatchObject(
    { trusted: false },
  );
  a.write(compose({}, { cloud: { provider: { type: './tool' } } }));
  // The oldest Compose that we support has no providers, and refuses the key itself.
  expect((await a.ktrdr(['sandbox', 'compose', '--', 'down'])).stderr).toMatch(
    /would run its \.\/tool|provider is not allowed/,
  );
  a.write(compose({ hostname: '${GREETING}', cap_add: ['NET_ADMIN'] }));
  expect((await errorOf(a, ['sandbox', 'up'], env))?.message).toMatch(
    /approved:\n {2}\+ services.web.cap_add: \["NET_ADMIN"\]$/,
  );
});

test("a pull request's commits are checked out with no filter, get no secret, and are compared with main's stack", async () => {
  const world = testWorld();
  const mounts = { volumes: ['./www:/www', '/etc/hostname:/name:ro'] };
  const project = await scriptedProject({ ...compose(mounts), '.gitignore': '.env' }, {}, world);
  await project.git('switch', '--quiet', '--create', 'pr');
  const db = idleService({ environment: ['POSTGRES_PASSWORD=${API_KEY}'], cap_add: ['NET_ADMIN'] });
  project.write({
    ...compose(mounts, { db }),
    '.gitignore': '!.env',
    '.gitattributes': 'z.txt filter=tidy',
    'tidy.sh': 'touch "$HOME/ran"; cat',
    'z.txt': 'z',
  });
  await project.commit();
  await project.git('switch', '--quiet', 'main');
  await project.git('config', 'filter.tidy.smudge', 'sh tidy.sh');
  project.write({ '.env': 'API_KEY=dummy-1234\n' });
  await markUntrustedCommits({ commonDir: join(project.path, '.git') }, 'pr');

  const review = await project.createSandbox('review', '--branch', 'pr');
  expect(review.info).toMatchObject({ trusted: false });
  expect(world.has('home/ran')).toBe(false);
  const refusal = await errorOf(review, ['sandbox', 'up']);
  expect(refusal?.message).toContain('services.db.cap_add');
  expect(refusal?.message).not.toContain('services.web');
  expect(review.read('.env')).not.toContain('dummy');
});

test('a sandbox in which an agent of an earlier release worked is untrusted', async () => {
  const world = testWorld().enter();
  const a = await (await scriptedProject(compose(), {}, world)).createSandbox('a');
  await a.sh('rm "$KTRDR_HOME"/sandbox/state/*/trust.json');
  mkdirSync(agentFolder(a.id));
  a.write(compose({ pid: 'host' }));
  expect(await errorOf(a, ['sandbox', 'up'])).toMatchObject({ code: 'stack-unapproved' });
  expect((await a.ktrdrOk(['sandbox', 'trust', '--force'])).stderr).toContain('+ services.web.pid: "host"');
  expect((await a.ktrdrOk(['sandbox', 'status', '--json'])).json).toMatchObject({ trusted: true });
});

test.each([
  ['is privileged', { privileged: true }],
  ['has the Docker socket', { volumes: ['/var/run/docker.sock:/var/run/docker.sock'] }],
])('no agent starts beside a service that %s, unless share lists it', async (cause, web) => {
  const project = await scriptedProject(compose(web));
  const a = await project.createSandbox('a');
  expect((await a.ktrdr(['agent', 'exec', '--', 'true'])).stderr).toContain(`Service web ${cause}`);
  expect((await a.ktrdrOk(['sandbox', 'status', '--json'])).json).toMatchObject({ trusted: true });
  project.write({ 'ktrdr.yaml': `${project.read('ktrdr.yaml')}\nshare: [web]\n` });
  await asAgent(a, 'true');
});

test("an untrusted clone's services can't write its git folder, and a sandbox made from it is untrusted too", async () => {
  const project = await scriptedProject({ ...compose({ volumes: ['.:/app'] }), '.gitignore': '.env' });
  project.write({ '.env': 'API_KEY=dummy-1234\n' });
  await project.ktrdrOk(['sandbox', 'init']);
  await asAgent(project, 'true');
  await project.ktrdrOk(['sandbox', 'up']);
  const write = await project.ktrdr(['sandbox', 'exec', 'web', '--', 'touch', '/app/.git/config']);
  expect(write.stderr).toContain('Read-only');

  expect((await project.ktrdrOk(['sandbox', 'init'])).stderr).toContain('keeps its earlier settings');

  const b = await project.createSandbox('b');
  expect(b.info).toMatchObject({ trusted: false });
  await b.ktrdrOk(['sandbox', 'trust', '--force']);
  expect(b.read('.env')).toContain('API_KEY=dummy-1234');
});
