// A sandbox's files name the sandbox on disk, and git never sees that.
import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { privateMountsOf } from '../../../src/sandbox/record/private-mounts.ts';
import { BUSYBOX, basePort, idleService, sharedWorld } from '../../support/index.ts';
import { inside, scriptedProject, startAgent } from '../agent/support.ts';
import { created, modelOf } from './support.ts';

const world = sharedWorld().enter();

const stackFile = (port: number, tag: string) => `name: shop-${tag}
services:
  db:
    image: ${BUSYBOX}
    container_name: db-${tag}
    init: true
    command: sleep 999
    ports: ["${port}:5432"]
    volumes: ["data:/data"]
volumes:
  data:
    name: data-${tag}
`;

test("plain commands in a sandbox leave main's running stack alone, and keep-worktree brings the files back", async () => {
  const [port, { tag }] = [basePort(), world];
  const files = {
    'compose.yaml': `${stackFile(port, tag).replace('"data:/data"', '$&, "models:/models"')}  models:\n    name: models-${tag}\n`,
    '.env.test': `URL=postgres://localhost:${port}/app\r\nOTHER=localhost:${port + 1}`,
    'who.sh': `docker exec db-${tag} cat /data/who\n`,
    'client.js': `fetch('http://localhost:${port}');\n`,
    'chosen.js': `fetch('http://localhost:${port}');\n`,
    'ktrdr.yaml': 'rewrite: [chosen.js]\nshare: [models]\n',
    '.gitignore': '.env.local\n',
  };
  const project = await world.project(files, 'plain');
  project.write({ '.env.local': `URL=localhost:${port}\n` });
  await project.docker('compose', 'up', '-d');
  await project.docker('exec', `db-${tag}`, 'sh', '-c', 'echo main >/data/who');

  const { sandbox, notices } = await created(project, 'a');
  expect(notices).toContain(`client.js:1 names port ${port}`);
  expect(notices).not.toContain('chosen.js:1');
  expect((await project.ktrdr(['doctor'])).stdout).toContain('client.js:1');
  for (const file of ['.env.test', '.env.local', 'chosen.js'])
    expect(sandbox.read(file)).not.toContain(`:${port}`);
  const { stderr: trace } = await sandbox.sh('GIT_TRACE=1 git --no-optional-locks status');
  expect(trace).not.toContain('filter.cjs');
  expect(await sandbox.git('diff-index', 'HEAD')).toBe('');
  expect(await sandbox.git('status', '--porcelain')).toBe('');

  await sandbox.ktrdrOk(['sandbox', 'up', '--no-wait']);
  await sandbox.ktrdrOk(['sandbox', 'exec', 'db', '--', 'sh', '-c', 'echo sandbox >/data/who']);
  expect((await sandbox.sh('sh who.sh')).stdout).toBe('sandbox\n');
  await sandbox.docker('compose', '-f', 'compose.yaml', '--env-file', '.env.test', 'down', '-v', '-t0');
  expect(await sandbox.docker('volume', 'ls', '-q', `--filter=name=${tag}`)).toBe(
    `data-${tag}\nmodels-${tag}`,
  );
  expect((await project.sh('sh who.sh')).stdout).toBe('main\n');

  sandbox.write({ 'who.sh': `${sandbox.read('who.sh')}# mine\n` });
  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force', '--keep-worktree']);
  for (const [file, text] of Object.entries({ ...files, 'who.sh': `${files['who.sh']}# mine\n` }))
    expect(sandbox.read(file)).toBe(text);
  expect(sandbox.read('.env.local')).toBe(project.read('.env.local'));
  expect(await sandbox.git('status', '--porcelain')).toMatch(/^ ?M who\.sh$/);
  expect(project.read('.git/config')).not.toContain('includeIf');
});

test('edits, stashes, merges, rebases, a new slot and a rescue all carry the original text', async () => {
  const port = basePort();
  const env = (at: number, first = 'A=1', last = 'Z=1') =>
    `${first}\n\nURL=localhost:${at}\nOWN=localhost:${port + 1}\n\n${last}\n`;
  const project = await world.project(
    { 'compose.yaml': stackFile(port, 'git'), '.env.test': env(port) },
    'git',
  );
  const { sandbox, id } = await created(project, 'a');
  const edit = (from: string, to: string) =>
    sandbox.write({ '.env.test': sandbox.read('.env.test').replace(from, to) });
  const committed = async (revision: string) => `${await sandbox.git('show', `${revision}:.env.test`)}\n`;

  edit('A=1', 'A=2');
  await sandbox.git('stash');
  expect(sandbox.read('.env.test')).toBe(env(port + 1));
  await sandbox.git('stash', 'pop');
  await sandbox.git('commit', '-am', 'Edit');
  expect(await committed('HEAD')).toBe(env(port, 'A=2'));

  project.write({
    '.env.test': env(port, 'A=1', 'Z=2'),
    'tools/compose.yaml': stackFile(port, 'tools').replace(/.*\n/, ''),
  });
  await project.commit('Add tools');
  await sandbox.git('rebase', 'main');
  expect(sandbox.read('.env.test')).toBe(env(port + 1, 'A=2', 'Z=2'));
  const tools = JSON.parse(
    await sandbox.at('tools').docker('compose', 'config', '--format=json'),
  ) as ComposeModel;
  expect([tools.name, tools.services.db?.container_name, tools.volumes?.data?.name]).toEqual(
    ['tools', 'db-tools', 'data-tools'].map((name) => `${id}_${name}`),
  );

  project.write({ '.env.test': env(port, 'A=3', 'Z=2') });
  await project.commit('Conflict');
  expect((await sandbox.sh('git merge main')).stdout).toContain('CONFLICT');
  sandbox.write({ '.env.test': sandbox.read('.env.test').replace(/<{7}[^]*>{7}.*/, 'A=4') });
  await sandbox.git('commit', '-am', 'Merge');
  expect(await committed('HEAD')).toBe(env(port, 'A=4', 'Z=2'));

  edit('A=4', 'A=staged');
  await sandbox.git('add', '.');
  edit('Z=2', 'Z=unstaged');
  await sandbox.ktrdrOk(['sandbox', 'init', '--slot', '2']);
  expect(sandbox.read('.env.test')).toBe(env(port + 2, 'A=staged', 'Z=unstaged'));
  expect(await sandbox.git('status', '--porcelain')).toBe('MM .env.test');
  expect(await committed('')).toBe(env(port, 'A=staged', 'Z=2'));

  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);
  const rescue = await project.git('for-each-ref', '--format=%(refname)', 'refs/ktrdr/rescue');
  expect(`${await project.git('show', `${rescue}:.env.test`)}\n`).toBe(env(port, 'A=staged', 'Z=unstaged'));
  expect(await project.git('diff', '--name-only', 'main', rescue)).toBe('.env.test');
  expect(project.read('.git/config')).not.toContain('includeIf');
});

test("Compose without the overlay has the sandbox's ports, image tags and mounts, through a rename and a merge", async () => {
  const port = basePort();
  const services = {
    db: idleService({ ports: [`${port}:5432`], volumes: ['../pgdata:/data'] }),
    web: { build: '.', image: `app-${world.tag}` },
  };
  const project = await world.project(
    { 'compose.yaml': { services }, Dockerfile: `FROM ${BUSYBOX}\n` },
    'ports',
  );
  const { sandbox, id } = await created(project, 'a');
  const claimed = async (...options: string[]) => {
    const model = JSON.parse(
      await sandbox.docker('compose', ...options, 'config', '--format=json'),
    ) as ComposeModel;
    const sources = Object.values(model.services).flatMap(({ volumes = [] }) =>
      volumes.map(({ source }) => source),
    );
    expect(sources).toEqual([privateMountsOf(id)[0]?.path]);
    return Object.values(model.services).map(({ image, ports }) => ports?.[0]?.published ?? image);
  };
  const afterRefresh = async () => {
    await sandbox.ktrdrOk(['sandbox', 'compose', '--', 'config', '-q']);
    const plain = await claimed('-f', 'compose.yaml');
    expect(plain).toEqual(await claimed());
    return plain;
  };
  expect(await claimed('-f', 'compose.yaml')).toEqual([`${port + 1}`, `${id}_web`]);

  sandbox.write({ 'compose.yaml': sandbox.read('compose.yaml').replace(/\bdb\b/, 'pg') });
  expect(await afterRefresh()).toEqual([`${port + 1}`, `${id}_web`]);
  await sandbox.git('checkout', 'compose.yaml');

  // The project starts to use the number that the sandbox has for `db`.
  project.write({
    'compose.yaml': { services: { ...services, test: idleService({ ports: [`${port + 1}:5432`] }) } },
  });
  await project.commit('Add a test database');
  await sandbox.git('merge', 'main');
  const [db, added] = await afterRefresh();
  expect([db, added === db]).toEqual([`${port + 1}`, false]);
  expect(await sandbox.git('status', '--porcelain')).toBe('');
});

test("Compose without the overlay has none of main's routes, and can't start what would use main's data", async () => {
  const port = basePort();
  const rule = 'traefik.http.routers.web.rule';
  const services = {
    web: idleService({ ports: [`${port}:80`], labels: [`${rule}=Host(\`\${DOMAIN:-shop.localhost}\`)`] }),
    db: idleService({ volumes: ['${DATA:-../needs-data}:/data'] }),
    files: idleService({ volumes: ['bound:/data'] }),
  };
  const bound = { driver_opts: { type: 'none', o: 'bind', device: join(world.path, 'needs-data') } };
  world.write({ 'needs-data/row': 'main' });
  const address = `postgres://localhost:${port}/app`;
  const project = await world.project(
    {
      'compose.yaml': { services, volumes: { bound } },
      Makefile: `URL=${address}\n`,
      'start.sh': 'docker run -d --name pg -v pgdata:/data postgres\n',
      'drop.sh': 'docker exec pg dropdb app\n',
      run: `#!/bin/sh\npsql ${address}\n`,
      'src/application.properties': `url=jdbc:${address}\n`,
    },
    'needs',
  );
  const { sandbox, notices, id } = await created(project, 'a');
  expect(notices.match(/(?<=can't start )\w+/g)).toEqual(['db', 'files']);
  expect(notices).not.toContain('names port');
  for (const file of ['Makefile', 'run', 'src/application.properties'])
    expect(sandbox.read(file)).toContain(`localhost:${port + 1}/`);
  expect(sandbox.read('start.sh') + sandbox.read('drop.sh')).toBe(
    `docker run -d --name ${id}_pg -v ${id}_pgdata:/data postgres\ndocker exec ${id}_pg dropdb app\n`,
  );
  const plain = (args: string) => sandbox.sh(`docker compose -f compose.yaml ${args}`);
  const { services: asWritten } = JSON.parse((await plain('config --format=json')).stdout) as ComposeModel;
  expect(asWritten.web?.labels?.[rule]).toBeUndefined();
  for (const service of ['db', 'files']) {
    const { status, stderr } = await plain(`run --rm ${service} rm /data/row`);
    expect([status, stderr]).toEqual([1, expect.stringContaining('start-it-with-ktrdr-up')]);
  }

  await sandbox.docker('compose', 'run', '--rm', 'db', 'touch', '/data/own');
  await sandbox.ktrdrOk(['sandbox', 'up', '--no-wait']);
  expect(await sandbox.docker('compose', 'exec', '-T', 'files', 'ls', '/data')).toBe('own');
  expect((await modelOf(sandbox)).services.web?.labels).toEqual({
    [rule.replace('web', `web-${id}`)]: 'Host(`a.shop.localhost`)',
  });
  expect((await plain('down -t0')).status).toBe(0);
  expect([world.read('needs-data/row'), await sandbox.git('status', '--porcelain')]).toEqual(['main', '']);
});

test("a script that any Dockerfile starts with keeps the app's own port", async () => {
  const port = basePort();
  const script = `wait-for localhost:${port}\n`;
  const project = await world.project(
    {
      'compose.yaml': { services: { api: { build: '.', ports: [`${port}:${port}`] } } },
      Dockerfile: `FROM ${BUSYBOX}\n`,
      'e2e.Dockerfile': `FROM ${BUSYBOX}\nCMD ["/opt/in-image.sh"]\n`,
      'in-image.sh': script,
      'on-host.sh': script,
    },
    'scripts',
  );
  const { sandbox } = await created(project, 'a');
  expect([sandbox.read('in-image.sh'), sandbox.read('on-host.sh')]).toEqual([
    script,
    `wait-for localhost:${port + 1}\n`,
  ]);
});

test("another filter and the user's own attributes stay, and a sandbox without the filter gets it", async () => {
  const port = basePort();
  const url = `URL=localhost:${port}\n`;
  const project = await world.project(
    {
      'compose.yaml': {
        services: { web: idleService({ ports: [`${port}:80`], volumes: ['./conf/app.ini:/app.ini'] }) },
      },
      'conf/app.ini': `root_url = http://localhost:${port}\n`,
      '.env.secret': url,
      '.env.test': '',
      '.gitattributes': '.env.secret filter=secret\n',
      '.gitignore': '.env.local\n',
    },
    'others',
  );
  writeFileSync(join(project.path, '.env.test'), `\uFEFF${url}`, 'utf16le');
  await project.commit('UTF-16');
  world.write({ attributes: '*.bin -diff\n' });
  await project.git('config', 'core.attributesFile', join(world.path, 'attributes'));

  const { sandbox, notices } = await created(project, 'a');
  expect(notices).toContain('.env.secret has another git filter');
  expect(sandbox.read('.env.secret')).toBe(url);
  expect(await sandbox.git('check-attr', 'diff', 'a.bin')).toBe('a.bin: diff: unset');
  expect(await project.git('check-attr', 'filter', '.env.test')).toContain('unspecified');

  // As an earlier release left it, with a link that a hook made.
  rmSync(join(await sandbox.git('rev-parse', '--absolute-git-dir'), 'ktrdr'), { recursive: true });
  await sandbox.git('checkout', 'HEAD', '--', '.');
  await sandbox.sh('rm .env.test compose.yaml conf/app.ini && git checkout .');
  project.write({ '.env.local': url });
  symlinkSync(join(project.path, '.env.local'), join(sandbox.path, '.env.local'));
  expect(sandbox.read('conf/app.ini')).toContain(`:${port}`);

  await modelOf(sandbox);
  const moved = `URL=localhost:${port + 1}\n`;
  expect(readFileSync(join(sandbox.path, '.env.test'), 'utf16le')).toBe(`\uFEFF${moved}`);
  expect([sandbox.read('.env.local'), project.read('.env.local')]).toEqual([moved, url]);
  expect(sandbox.read('conf/app.ini')).toContain(`:${port + 1}`);
  expect(await sandbox.git('status', '--porcelain')).toBe('');
});

test("the agent's git sees no change either, and its commits reach the branch with the original text", async () => {
  const port = basePort();
  const compose = stackFile(port, `${world.tag}-agent`);
  const files = { 'compose.yaml': compose, '.env.test': `URL=localhost:${port}/a\n` };
  const sandbox = await (await scriptedProject(world, 'agent', {}, files)).createSandbox('a');
  const agent = await startAgent(sandbox);
  onTestFinished(() => agent.stop());

  const undo =
    'touch compose.yaml; git status --porcelain; echo x >.env.test; git checkout -q .; cat .env.test';
  expect(await inside(agent, undo)).toBe(`URL=localhost:${port + 1}/a`);
  await inside(agent, "sed -i s,/a,/b, .env.test; git commit -qam Own; echo '# note' >>compose.yaml");
  await agent.git.commit('Rest');
  expect(await sandbox.git('show', 'HEAD^:.env.test')).toBe(`URL=localhost:${port}/b`);
  expect(await sandbox.git('show', 'HEAD:compose.yaml')).toBe(`${compose}# note`);
  expect([await sandbox.git('status', '--porcelain'), await inside(agent, 'git status --porcelain')]).toEqual(
    ['', ''],
  );
});
