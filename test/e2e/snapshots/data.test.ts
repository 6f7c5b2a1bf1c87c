import { beforeAll, describe, expect, test } from 'vitest';
import type { Destroyed } from '../../../src/sandbox/destroy.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { emptyDataFolders } from '../../../src/sandbox/snapshots/empty-folders.ts';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { BUSYBOX, type Project, type SandboxFolder, sharedWorld } from '../../support/index.ts';
import { inService, readyService } from './support.ts';

describe('data in folders and anonymous volumes, beside installed packages', NEEDS_CGROUPS, () => {
  const world = sharedWorld();
  const volumes = [
    '/app/node_modules',
    'cache:/app/cache',
    'gems:/gems',
    './data/db:/db',
    './uploads:/uploads',
    './src:/src',
    '../outside-data:/outside',
    './alone.db:/alone.db',
  ];
  const installed = 'cat /app/node_modules/version /app/cache/version';
  const files = '/db/row /uploads/row /state/row /outside/row /src/dev.sqlite3 /src/instance/app.db';
  const data = `{ cat ${files}; tail -c +20 /alone.db; } | uniq`;
  // SQLite's header has 1 for a rollback journal, and 2 for a write-ahead log.
  const header = (mode: number) => `printf 'SQLite format 3\\0..\\${mode}'`;
  const write = (text: string) =>
    `mkdir -p /src/instance; echo ${text} | tee ${files} >/dev/null; { ${header(1)}; echo ${text}; } > /alone.db`;
  const inApp = async ({ id }: { id: string }, script: string) =>
    (await inService(world, id, 'app', script)).split('\n');
  let project: Project;
  let a: SandboxFolder;

  beforeAll(async () => {
    project = await world.project({
      'compose.yaml': {
        services: { app: readyService({ image: undefined, build: '.', volumes }) },
        volumes: { cache: {}, gems: {} },
      },
      Dockerfile: `FROM ${BUSYBOX}\nVOLUME /state\nCOPY version /app/node_modules/\nCOPY version /app/cache/\n`,
      'ktrdr.yaml': { dependencies: ['/app/cache', '/gems'] },
      '.gitignore': 'data/\nuploads/*\n!.gitkeep\n*.sqlite3*\n*.db\ninstance/\n',
      '.dockerignore': 'data\nuploads\nsrc\n',
      'uploads/.gitkeep': '',
      'src/code': '',
      version: 'old\n',
    });
    project.write({ 'alone.db': '' });
    await project.docker('compose', 'up', '--detach');
    await inApp({ id: project.name }, write('main'));
    await project.commit({ version: 'branch\n' });
  });

  test("a fork gets main's data, and its own image's packages", async () => {
    a = await project.createSandbox('a', '--data-from', 'main', '--up');
    expect(await inApp(a, `${data}; ${installed}`)).toEqual(['main', 'branch', 'branch']);
    expect(await a.git('status', '--porcelain')).toBe('');
  });

  test('a snapshot brings back the data, and leaves code and packages', async () => {
    await inApp(a, `${write('saved')}; echo log > /src/dev.sqlite3-wal`);
    const { json } = await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'one', '--json']);
    expect(json).toMatchObject({
      copied: [
        'app:/db',
        'app:/outside',
        'app:/state',
        'app:/uploads',
        './alone.db',
        './src/dev.sqlite3',
        './src/instance/app.db',
      ],
      held: ['app'],
      leftOut: [],
    });
    await inApp(
      a,
      `${write('later')}; echo later | tee /src/code /gems/added /db/added /src/dev.sqlite3-journal; rm /src/instance/app.db`,
    );
    await a.ktrdrOk(['sandbox', 'snapshot', 'restore', 'one', '--force']);
    expect(await inApp(a, `${data}; cat /src/code /gems/added; ls -A /db; ls -A /src`)).toEqual([
      'saved',
      'later',
      'later',
      'row',
      'code',
      'dev.sqlite3',
      'dev.sqlite3-wal',
      'instance',
    ]);
    expect(await inApp({ id: project.name }, data)).toEqual(['main']);
  });

  test('a database file whose journal is in the container is never copied as though complete', async () => {
    await inApp(a, 'echo pages > /alone.db-journal');
    const refused = await a.ktrdr(['sandbox', 'snapshot', 'save', 'two']);
    expect(refused).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('/alone.db-journal is in its container'),
    });
    await inApp(a, `rm /alone.db-journal; { ${header(2)}; echo saved; } > /alone.db`);
    const { status, json } = await a.ktrdr(['sandbox', 'snapshot', 'save', 'two', '--json']);
    expect(status).toBe(1);
    expect(json).toMatchObject({ leftOut: [`${a.path}/alone.db`] });
    await inApp(a, write('saved'));
  });

  test('down and up keep the anonymous volumes, also with a volume prune or a failed build between them', async () => {
    const state = await world.docker(
      'inspect',
      '--format={{range .Mounts}}{{if eq .Destination "/state"}}{{.Name}}{{end}}{{end}}',
      await a.container('app'),
    );
    await a.ktrdrOk(['sandbox', 'down']);
    expect(await world.docker('volume', 'ls', '--quiet', '--filter=dangling=true')).not.toContain(state);
    a.write({ Dockerfile: `FROM ${BUSYBOX}\nCOPY missing /\n` });
    expect((await a.ktrdr(['sandbox', 'up', '--build'])).status).toBe(1);
    await a.git('restore', 'Dockerfile');
    await a.ktrdrOk(['sandbox', 'down']);
    expect((await a.ktrdr(['sandbox', 'snapshot', 'save', 'down', '--json'])).json).toMatchObject({
      copied: { length: 7 },
    });
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await inApp(a, data)).toEqual(['saved']);
    const container = await a.container('app');
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await a.container('app')).toBe(container);
  });

  test("a new image renews the packages that it has, and keeps the data and those that it doesn't have", async () => {
    a.write({ version: 'new\n' });
    await a.ktrdrOk(['sandbox', 'up', '--build']);
    expect(await inApp(a, `${installed}; cat /gems/added /state/row`)).toEqual([
      'new',
      'new',
      'later',
      'saved',
    ]);
  });

  test('down -v drops the anonymous volumes, also after a down, and folders can be emptied too', async () => {
    await a.ktrdrOk(['sandbox', 'down']);
    await a.ktrdrOk(['sandbox', 'down', '-v']);
    world.enter();
    await emptyDataFolders(await findSandbox({ cwd: a.path }), {});
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await inApp(a, 'cat /alone.db; find /state /db /uploads /outside /src -type f')).toEqual([
      '/uploads/.gitkeep',
      '/src/code',
    ]);
  });

  test("destroy rescues the folders' data, whoever owns it, and leaves no container", async () => {
    await inApp(a, `${write('last')}; chmod 700 /db /outside; chown -R 70 /db /outside`);
    await a.ktrdrOk(['sandbox', 'down']);
    const { json } = await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force', '--json']);
    const rescue = world.at((json as Destroyed).keptFiles ?? '');
    const files = ['data/db/row', 'uploads/row', `.outside-mounts${world.path}/outside-data/row`];
    expect(files.map((file) => rescue.read(file))).toEqual(['last\n', 'last\n', 'last\n']);
    expect(await world.docker('ps', '--all', '--quiet', `--filter=name=${a.id}`)).toBe('');
  });
});
