import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ENGINE } from '../../support/engine.ts';
import { idleService, type SandboxFolder, testWorld } from '../../support/index.ts';

const inService = async (sandbox: SandboxFolder, service: string, script: string) =>
  sandbox.docker('exec', await sandbox.container(service), 'sh', '-c', script);

test("outside mounts are private unless shared, and mounts of the main checkout show the sandbox's code", async () => {
  const world = testWorld();
  world.write({
    'uploads/photo': 'main',
    'settings/app.ini': 'main',
    'single.json': 'main',
    'models/weights': 'main',
    'bound/file': 'main',
  });
  const project = await world.project({ code: 'main', 'ktrdr.yaml': { share: ['../models'] } });
  const volumes = [
    ...['uploads', 'settings', 'single.json', 'models'].map((name) => `../${name}:/m/${name}`),
    'bound:/m/bound',
    `${project.path}:/absolute`,
    '..:/parent',
  ];
  const bound = { driver_opts: { type: 'none', o: 'bind', device: `${world.path}/bound` } };
  project.write({
    'compose.yaml': { services: { app: idleService({ network_mode: 'none', volumes }) }, volumes: { bound } },
  });
  await project.commit();
  const sandbox = await project.createSandbox('a', '--up');
  sandbox.write({ code: 'branch' });
  const run = (script: string) => inService(sandbox, 'app', script);

  const main = project.path.slice(world.path.length + 1);
  expect(await run(`cat /absolute/code /parent/${main}/code`)).toBe('branchbranch');
  expect(await run('ls /m/uploads; cat /m/settings/app.ini /m/single.json')).toBe('mainmain');
  await expect(run('touch /parent/new')).rejects.toThrow(/Read-only/);

  const files = ['uploads/photo', 'settings/app.ini', 'single.json', 'bound/file', 'models/weights'];
  await run(`cd /m; for file in ${files.join(' ')}; do printf own >$file; done`);
  expect(files.map((file) => world.read(file))).toEqual(['main', 'main', 'main', 'main', 'own']);
  await sandbox.ktrdrOk(['sandbox', 'down']);
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect(await run(`cd /m; cat ${files.join(' ')}`)).toBe('own'.repeat(files.length));

  // A sandbox that an earlier release started has no private mounts, and its data is in the originals.
  await sandbox.ktrdrOk(['sandbox', 'down']);
  for (const name of ['mounts', 'private-mounts.json'])
    rmSync(`${world.ktrdrHome}/sandbox/state/${sandbox.id}/${name}`, { recursive: true });
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect(await run('cat /m/uploads/photo /m/single.json; printf own >/m/uploads/photo')).toBe('mainmain');
  expect(world.read('uploads/photo')).toBe('main');
});

test("an external network is the sandbox's own, and on a shared one no service's name leads to another stack", async () => {
  const world = testWorld();
  // Docker's DNS tries a container's networks in the order of their names, and this one comes first.
  const name = `0-${world.tag}`;
  await world.docker('network', 'create', name);
  const db = idleService({ command: ['httpd', '-f', '-h', '/w'], volumes: ['.:/w:ro'], networks: ['infra'] });
  const services = { db, api: idleService({ networks: ['infra'], dns: '127.0.0.1' }) };
  const networks = { infra: { name, external: true } };
  const project = await world.project({ 'compose.yaml': { services, networks }, who: 'main' });
  const sandbox = await project.createSandbox('a', '--up');
  sandbox.write({ who: 'a' });
  project.write({ 'compose.yaml': { services: { ...services, auth: db }, networks } });
  await project.docker('compose', 'up', '--detach');

  // Docker's DNS may rotate its answers. A failure ends the loop, as it can take 10 s.
  const ask = (host: string) =>
    `for i in $(seq 12); do wget -qO- ${host}/who || { echo none; break; }; echo; done | sort -u`;
  const fromSandbox = (host: string) => inService(sandbox, 'api', ask(host));
  const fromMain = (host: string) => project.docker('compose', 'exec', '-T', 'api', 'sh', '-c', ask(host));
  expect([await fromSandbox('db'), await fromMain('db'), await fromSandbox('auth')]).toEqual([
    'a',
    'main',
    'none',
  ]);

  project.write({ 'ktrdr.yaml': { share: ['infra'] } });
  if (ENGINE.isPodman) {
    expect((await sandbox.ktrdr(['sandbox', 'up'])).stderr).toContain("Take the network out of 'share'");
    expect(await fromSandbox('db')).toBe('a');
    return;
  }
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect([await fromSandbox('db'), await fromMain('db')]).toEqual(['a', 'main']);
  expect([await fromSandbox('auth'), await fromMain(`db.${sandbox.id}`)]).toEqual(['main', 'a']);
  await sandbox.docker('stop', await sandbox.container('db'));
  expect(await fromSandbox('db')).toBe('none');

  project.write({ 'ktrdr.yaml': { share: [] } });
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect(await fromSandbox('auth')).toBe('none');
});
