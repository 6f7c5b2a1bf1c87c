import { once } from 'node:events';
import { lstatSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'vitest';
import { hasCgroups } from '../../../src/docker/capabilities.ts';
import { copyFolders } from '../../../src/orchestrator/workspace/scratch.ts';
import { distrustSandbox } from '../../../src/sandbox/distrust.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { basePort, httpText, idleService, testWorld } from '../../support/index.ts';
import { hourly, inspect } from '../gate/stack.ts';

test('a running untrusted stack with mounted subfolders is restored, forked and used', async ({
  expect,
  skip,
}) => {
  skip(!(await hasCgroups({}, {})), "this engine can't pause");
  const world = testWorld().enter();
  world.write({ 'home/.aws/credentials': 'dummy' });
  const services = {
    db: idleService({
      volumes: ['data:/data', 'keys:/keys:ro', './init.sql:/init.sql'],
      healthcheck: hourly('true'),
    }),
    web: idleService({
      command: ['httpd', '-f', '-h', '/src'],
      ports: [`${basePort()}:80`],
      volumes: ['./src:/src', './uploads:/uploads', './secrets:/secrets'],
      depends_on: { db: { condition: 'service_healthy' } },
    }),
  };
  const keys = { driver_opts: { type: 'none', o: 'bind', device: `${world.path}/home/.aws` } };
  const compose = { services, volumes: { data: {}, keys } };
  const project = await world.project({
    'compose.yaml': compose,
    '.gitignore': 'uploads/\nsecrets/\nnode_modules/\n',
    'init.sql': '',
    'src/index.html': 'Hello',
  });
  const a = await project.createSandbox('a');
  const sandbox = await distrustSandbox(await findSandbox({ cwd: a.path }));
  await a.ktrdrOk(['sandbox', 'up']);
  const inDb = async (line) => a.docker('exec', await a.container('db'), 'sh', '-c', line);
  expect(await inDb('ls /keys; touch /data/saved')).toBe('');
  a.write({ 'uploads/saved': '' });
  // As in a snapshot from when it was trusted.
  a.write({ 'secrets/token': 'dummy-real-1234' });
  await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'one']);
  await inDb('touch /data/later');
  a.write({ 'uploads/later': '' });

  const { stderr } = await a.ktrdrOk(['sandbox', 'snapshot', 'restore', 'one', '--force']);
  expect(stderr).not.toContain('may not be ready');
  expect([await inDb('ls /data'), a.has('uploads/later')]).toEqual(['saved', false]);
  expect(a.read('secrets/token')).toMatch(/^(?!dummy).{15}$/);
  const b = await project.createSandbox('b', '--data-from', 'a');
  expect([b.has('uploads/saved'), await httpText(a.url('web'))]).toEqual([true, 'Hello']);
  expect(await inspect(a, 'db', '{{.State.Status}}')).toBe('running');

  // A fork's packages.
  await a.sh('mkdir node_modules; touch node_modules/tea; ln -s ~/.aws node_modules/link');
  b.write({ 'node_modules/old': '' });
  await copyFolders(sandbox, await findSandbox({ cwd: b.path }), ['node_modules'], {});
  expect((await b.sh('ls node_modules')).stdout).toBe('link\ntea\n');
  const link = lstatSync(join(b.path, 'node_modules/link'));
  expect([link.isSymbolicLink(), link.uid]).toEqual([true, process.getuid()]);

  a.write({
    'compose.yaml': { ...compose, services: { ...services, db: { ...services.db, privileged: true } } },
  });
  for (const args of [['use', 'a'], ['restart']])
    expect((await a.ktrdr(['sandbox', ...args])).stderr).toContain('no one has approved');

  const requests = [];
  const server = createServer(({ url }, response) => requests.push(url) && response.writeHead(404).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  a.write({ 'compose.yaml': { include: [`http://127.0.0.1:${server.address().port}/\${TOKEN}.git`] } });
  const refused = await a.ktrdr(['sandbox', 'up'], { env: { TOKEN: 'dummy' } }).finally(() => server.close());
  expect([refused.stderr, requests]).toEqual([expect.stringContaining("can't include remote files"), []]);
});
