import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { basePort, httpText, idleService, testWorld, webService } from '../../support/index.ts';

const at = (port) => `http://127.0.0.1:${port}/index.html`;
const isClosed = (port) => expect(httpText(at(port))).rejects.toThrow();

test('host programs, the real ports, sync, restart and stopping several', async () => {
  const [web, dev] = [basePort(), basePort()];
  const world = testWorld();
  const project = await world.project({
    'compose.yaml': {
      services: {
        web: webService(web, { environment: { ORIGIN: `http://localhost:${dev}` } }),
        job: idleService({ command: ['true'] }),
      },
    },
    'ktrdr.yaml': { ports: { PORT: dev } },
    '.gitignore': '.env\n',
    'index.html': 'main',
  });
  project.write({ '.env': `PORT=${dev}\nAPP_URL=http://localhost:${dev}\n` });
  const a = await project.createSandbox('a', '--up');
  a.write({ 'index.html': 'a' });
  const statusOf = async (name) => (await project.ktrdrOk(['status', name, '--json'])).json;

  // A program's port reaches the variables, the files and the services.
  const own = (await statusOf('a')).programPorts[0].published;
  expect(own).not.toBe(dev);
  expect(a.read('.env.sandbox')).toContain(`\nPORT=${own}\n`);
  expect(a.read('.env')).toContain(`PORT=${own}\nAPP_URL=http://localhost:${own}\n`);
  expect((await a.ktrdrOk(['sandbox', 'run', 'printenv', 'PORT'])).stdout).toBe(`${own}\n`);
  expect((await a.ktrdrOk(['exec', 'web', 'sh', '-c', 'echo $ORIGIN'])).stdout).toBe(
    `http://localhost:${own}\n`,
  );

  project.write({
    '.env': `PORT=${dev}\nAPP_URL=http://localhost:${dev}/app\nAPI=http://localhost:${web}\n`,
  });
  expect((await a.ktrdrOk(['sandbox', 'sync'])).stdout).toContain('Updated: .env (APP_URL, API)');
  expect(a.read('.env')).toContain(
    `APP_URL=http://localhost:${own}/app\nAPI=http://localhost:${a.port('web')}\n# >>> ktrdr`,
  );

  // While the main checkout's stack runs, neither init nor use takes its place.
  await project.docker('compose', 'up', '--detach', 'web');
  expect((await project.ktrdr(['sandbox', 'init', '--json'])).json).toMatchObject({
    error: { code: 'stack-running' },
  });
  expect(await project.ktrdr(['sandbox', 'use', 'a'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining(`${project.name}-web-1`),
  });
  await project.docker('compose', 'down');

  const startedAt = async (service) =>
    project.docker('inspect', '--format={{.State.StartedAt}}', await a.container(service));
  const before = [await startedAt('web'), await startedAt('job')];
  const server = createServer((_, response) => response.end('dev')).listen(own, 'localhost');
  onTestFinished(() => server.close());
  await project.ktrdrOk(['sandbox', 'use', 'a']);
  expect([await httpText(at(web)), await httpText(at(dev)), await startedAt('web')]).toEqual([
    'a',
    'dev',
    before[0],
  ]);
  expect((await project.ktrdrOk(['ls'])).stdout).toMatch(/^a +1 +running, real ports .*1 uncommitted$/m);
  expect((await project.ktrdr(['status'])).stderr).toContain('lead to sandbox a');

  await a.ktrdrOk(['sandbox', 'restart']);
  expect(await httpText(at(web))).toBe('a');
  expect([(await startedAt('web')) === before[0], await startedAt('job')]).toEqual([false, before[1]]);

  // A pull request's closed network gets them too.
  await project.git('remote', 'add', 'origin', project.path);
  await a.commit({ 'index.html': 'pull request' });
  await a.git('update-ref', 'refs/pull/1/head', 'HEAD');
  const switched = await project.ktrdrOk(['switch', 'pr:1', '--json']);
  expect(switched.json).toMatchObject({ outcome: 'created', sandbox: { status: 'running', trusted: false } });
  await project.ktrdrOk(['sandbox', 'restart', '--sandbox', 'pr-1', 'web']);
  await project.ktrdrOk(['sandbox', 'use', 'pr-1']);
  expect([(await statusOf('a')).realPorts, (await statusOf('pr-1')).realPorts]).toEqual([[], [web, dev]]);
  expect(await httpText(at(web))).toBe('pull request');

  await a.commit({ 'index.html': 'second push' });
  await a.git('update-ref', 'refs/pull/1/head', 'HEAD');
  expect((await project.ktrdrOk(['switch', 'pr:1', '--json'])).json).toMatchObject({ outcome: 'updated' });
  expect(await httpText(at(web))).toBe('second push');

  expect((await a.ktrdrOk(['down', '--others', '--json'])).json).toMatchObject([{ name: 'pr-1' }]);
  await isClosed(web);
  await a.ktrdrOk(['sandbox', 'use']);
  await project.ktrdrOk(['sandbox', 'use', '--off']);
  await isClosed(web);
  await a.ktrdrOk(['sandbox', 'use']);
  await a.ktrdrOk(['sandbox', 'destroy', '--force']);
  await isClosed(web);
  expect((await project.ktrdrOk(['down', '--all', '--json'])).json).toEqual([]);
});

test('an adopted worktree gets a copy of the data, but never over its own', async () => {
  const project = await testWorld().project({
    'compose.yaml': { services: { db: idleService({ volumes: ['./data:/data'] }) } },
    '.gitignore': 'data\n.env\n',
  });
  project.write({ 'data/rows': 'main', '.env': 'A=1\n' });
  await project.git('worktree', 'add', '--quiet', `../${project.name}-w`);
  const worktree = project.at(`../${project.name}-w`);
  worktree.write({ 'data/rows': 'own' });
  const init = ['sandbox', 'init', '--name', 'w', '--data-from', 'main', '--up', '--json'];
  expect((await worktree.ktrdr(init)).json).toMatchObject({ error: { code: 'data-exists' } });
  expect([worktree.read('data/rows'), worktree.has('.env')]).toEqual(['own', false]);

  await worktree.sh('rm -r data');
  expect((await worktree.ktrdrOk(init)).json).toMatchObject({ status: 'running' });
  expect(worktree.read('data/rows')).toBe('main');
});
