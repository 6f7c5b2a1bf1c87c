import { beforeAll, expect, test } from 'vitest';
import {
  BUSYBOX,
  basePort,
  idleService,
  NODE,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';

const world = sharedWorld();
let sandbox: SandboxFolder;

beforeAll(async () => {
  const services = {
    alpha: webService(basePort(), { hostname: 'alpha-host' }),
    backend: idleService({ image: NODE, hostname: 'backend-host' }),
    bare: idleService({ image: undefined, build: '.' }),
  };
  const project = await world.project({
    'compose.yaml': { services },
    Dockerfile: `FROM ${BUSYBOX}\nRUN rm /bin/sh\n`,
  });
  sandbox = await project.createSandbox('a', '--up');
});

async function openShell(...args: string[]) {
  const shell = sandbox.terminal(['sandbox', 'shell', ...args]);
  await shell.waitFor('# ');
  return shell;
}

test('shell opens bash in backend, on a terminal', async () => {
  const shell = await openShell();
  shell.type('echo "$0 on $HOSTNAME, $(tty)"\r');
  await shell.waitFor(/bash on backend-host, \/dev\/pts/);
  shell.type('exit\r');
  expect((await shell.result).status).toBe(0);
});

test('it falls back to sh, and Ctrl-C reaches the program inside', async () => {
  const shell = await openShell('alpha');
  shell.type(`sh -c 'echo "sleeping on $(hostname)"; exec sleep 999'\r`);
  await shell.waitFor('sleeping on alpha-host');
  shell.type('\x03');
  await shell.waitFor(/sleeping on alpha-host[^]*# /);
  shell.type('exit 7\r');
  expect((await shell.result).status).toBe(7);
});

test('a shell that exits 126 is not taken for a missing one', async () => {
  const shell = await openShell();
  shell.type('exit 126\r');
  expect((await shell.result).status).toBe(126);
  expect(shell.output).not.toContain('No shell');
});

test('it says when there is no shell', async () => {
  const { status, stdout } = await sandbox.terminal(['sandbox', 'shell', 'bare']).result;
  expect(status).toBe(1);
  expect(stdout).toContain('No shell available in bare');
});

test('it reads commands from a pipe', async () => {
  expect(await sandbox.ktrdr(['sandbox', 'shell', 'alpha'], { input: 'hostname; exit 3\n' })).toMatchObject({
    status: 3,
    stdout: 'alpha-host\n',
  });
});

test('it says when the service is not running, or there is no Compose file', async () => {
  await sandbox.ktrdrOk(['sandbox', 'down']);
  expect(await sandbox.ktrdr(['sandbox', 'shell'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/not running[^]*sandbox up/),
  });

  const project = await world.project({ 'README.md': '' }, 'empty');
  const empty = await project.createSandbox(world.tag);
  for (const verb of ['shell', 'up']) {
    expect(await empty.ktrdr(['sandbox', verb])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('No docker-compose file found'),
    });
  }
});
