// A real OpenSSH server, behind a proxy that can cut its connections.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EXAMPLE_PLAN, expectAtHome, runStatus, SCRIPTED_SETTINGS } from '../../support/example-plan.ts';
import {
  basePort,
  eventually,
  httpText,
  type Project,
  quote,
  ROOT,
  testWorld,
  webService,
} from '../../support/index.ts';
import { DUMMY_API_KEY, startMessagesApi } from '../../support/messages-api.ts';
import { orchestrate, planOf, scriptedProject } from '../orchestrator/scripted.ts';

const SECRET = 'sk_live_4eC39HqLyjWDarjtT1zdp7dc';

async function worldWithSshd() {
  const world = testWorld();
  const port = basePort(2);
  await world
    .spawn(join(ROOT, 'scripts', 'sshd'), [join(world.path, 'sshd'), String(port)])
    .waitFor('Server listening');
  world.write({ 'home/bin/ssh': `#!/bin/sh\nexec ${quote(join(world.path, 'sshd/bin/ssh'))} "$@"\n` });

  const sockets: Socket[] = [];
  const proxy = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    for (const socket of [client, server]) sockets.push(socket.on('error', () => {}));
    client.pipe(server).pipe(client);
  });
  const network = {
    connect: () => once(proxy.listen(port + 1, '127.0.0.1'), 'listening'),
    cut() {
      proxy.close();
      for (const socket of sockets.splice(0)) socket.destroy();
    },
  };
  onTestFinished(() => network.cut());
  await network.connect();
  const added = await world.ktrdrOk(['host', 'add', 'big', `ssh://127.0.0.1:${port + 1}`, '--json']);
  expect(added.json).toMatchObject({ name: 'big', status: 'ready' });
  return { world, network, machine: world.at('sshd/home') };
}

test('the example plan becomes commits on the local branch, through a cut connection', async () => {
  const { world, network, machine } = await worldWithSshd();
  const shop = await world.shop();
  shop.write({ 'ktrdr.yaml': SCRIPTED_SETTINGS, '.env': `STRIPE_KEY=${SECRET}\n` });

  const running = shop.spawnKtrdr(['orchestrator', 'run', EXAMPLE_PLAN, '--host', 'big'], {
    env: { ANTHROPIC_API_KEY: DUMMY_API_KEY },
  });
  await running.waitFor('[scripted agent]', 300_000);
  network.cut();
  expect(await running.result).toMatchObject({
    status: 255,
    stderr: expect.stringContaining('The work continues there'),
  });
  expect(await runStatus(shop)).toMatchObject({
    host: 'big',
    status: 'running',
    problem: expect.stringContaining("doesn't answer"),
  });

  await network.connect();
  const followed = await shop.ktrdrOk(['orchestrator', 'logs', '--follow']);
  expect(followed.stdout + followed.stderr).toContain('Added GET /sales.');
  const run = await runStatus(shop);
  await expectAtHome(shop, run);
  expect(run).toMatchObject({ sandbox: 'orchestrator-big-1', path: expect.stringContaining(machine.path) });
  expect((await shop.ktrdrOk(['orchestrator', 'diff', '--task', '1'])).stdout).toContain('src/pricing.js');
  expect((await shop.ktrdrOk(['orchestrator', 'history', '--json'])).json).toMatchObject([
    { id: run.id, host: 'big' },
  ]);
  expect(shop.at(run.path).read('.env')).toContain('STRIPE_KEY=sk_live_');
  expect((await machine.sh(`grep -rl -e ${SECRET} -e ${DUMMY_API_KEY} .`)).stdout).toBe('');

  await shop.ktrdrOk(['host', 'remove', 'big', '--force']);
  expect(await shop.docker('ps', '--all', '--quiet', `--filter=name=${run.sandboxId}`)).toBe('');
  await expectAtHome(shop, run);
}, 900_000);

test("a sandbox on a host answers to its name, and an agent there never sees the model's key", async () => {
  const { world, machine } = await worldWithSshd();
  const api = await startMessagesApi();
  onTestFinished(() => api.close());
  const web = webService(basePort(), { command: ['httpd', '-f', '-v', '-p', '80', '-h', '/www'] });
  const project = await scriptedProject({ 'compose.yaml': { services: { web } } }, {}, world);

  const body = '{"model":"claude-sonnet-4-5","messages":[{"role":"user","content":"Hi"}]}';
  const prompt = `$ curl -s "$ANTHROPIC_BASE_URL/v1/messages" -d '${body}'; env >index.html; git commit -qam "Show the variables"`;
  await project.ktrdrOk(['agent', 'run', '--host', 'big', '--sandbox', 'a', '-'], {
    input: prompt,
    env: api.env,
  });
  expect(api.requests).toMatchObject([{ headers: { 'x-api-key': DUMMY_API_KEY } }]);
  const variables = await project.git('show', `${project.name}--a:index.html`);
  expect(variables).toContain('ANTHROPIC_BASE_URL');
  expect((await machine.sh(`grep -rl ${DUMMY_API_KEY} .`)).stdout).toBe('');

  const opened = project.spawnKtrdr(['open', '--sandbox', 'a'], { env: { BROWSER: 'true' } });
  await opened.waitFor('Forwarding');
  expect((await httpText(opened.stdout.trim().replace('localhost', '127.0.0.1'))).trim()).toBe(variables);
  expect((await opened.killGroup('SIGINT')).status).toBe(0);
  expect((await project.ktrdrOk(['logs', '--sandbox', 'a'])).stdout).toContain('response:200');

  const shell = project.terminal(['shell', '--sandbox', 'a']);
  await shell.waitFor(/[#$] /, 60_000);
  shell.type('stty size; exit 3\n');
  expect((await shell.result).status).toBe(3);
  expect(shell.output).toContain('40 120');

  await reviewRunOnHost(project);

  expect((await project.ktrdrOk(['ls', '--json'])).json).toMatchObject([
    { name: 'a', host: 'big', status: 'running', trusted: false },
  ]);
  await project.ktrdrOk(['host', 'stop', 'big']);
  await eventually(async () =>
    expect((await project.ktrdrOk(['status', 'a', '--json'])).json).toMatchObject({ status: 'stopped' }),
  );
});

/** Starts a run from `--base` in the sandbox `a`, redoes its task, and finishes it. */
async function reviewRunOnHost(project: Project): Promise<void> {
  const filesOf = (ref: string) => project.git('ls-tree', '--name-only', ref, 'base.txt', 'later.txt');
  await project.git('switch', '--quiet', '--create', 'side');
  await project.commit({ 'base.txt': 'on side' });
  await project.git('switch', '--quiet', 'main');
  project.write({ '../plan.md': planOf('echo again >>log.txt') });

  const started = await orchestrate(
    project,
    0,
    'run',
    '../plan.md',
    '--sandbox=a',
    '--base=side',
    '--detach',
  );
  expect(started).toMatchObject({ status: 'running', host: 'big', branch: 'ktrdr/plan' });
  await project.ktrdrOk(['orchestrator', 'logs', '--follow']);
  expect(await project.git('rev-parse', 'ktrdr/plan~')).toBe(await project.git('rev-parse', 'side'));

  expect(await orchestrate(project, 0, 'redo', '--task', '1')).toMatchObject({
    status: 'completed',
    host: 'big',
  });
  expect(await project.git('show', 'ktrdr/plan:log.txt')).toBe('again\nagain');

  // A rebase is no step forward, so the local branch stays until the user moves it.
  await project.commit({ 'later.txt': 'on main' });
  const rebased = await orchestrate(project, 0, 'finish', '--onto', 'main');
  const kept = 'refs/ktrdr/hosts/big/heads/ktrdr/plan';
  expect(rebased).toMatchObject({
    push: null,
    stderr: expect.stringContaining(`git branch --force ktrdr/plan ${kept}`),
  });
  expect([await filesOf('ktrdr/plan'), await filesOf(kept)]).toEqual(['base.txt', 'base.txt\nlater.txt']);

  await project.git('branch', '--force', 'ktrdr/plan', kept);
  expect(await orchestrate(project, 0, 'finish')).toMatchObject({
    commit: await project.git('rev-parse', kept),
    push: expect.stringContaining(`git -C ${project.path} push`),
  });
}
