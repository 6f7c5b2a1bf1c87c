// Containers write as root. These faults show only for an ordinary user, but the tests hold for root too.
import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUSYBOX, idleService, testWorld } from '../../support/index.ts';
import { orchestrate, planOf, scriptedProject } from '../orchestrator/scripted.ts';

test('mount points are ours, copies keep their mode, and an unchanged build recreates nothing', async () => {
  const volumes = [
    '.:/app',
    '/app/node_modules',
    './logs/web:/logs',
    './settings.json:/app/etc/settings.json',
  ];
  const files = {
    secrets: [{ source: 'key', target: '/app/keys/key' }],
    configs: [{ source: 'site', target: '/app/site.json' }],
  };
  const web = idleService({
    image: undefined,
    build: '.',
    user: '33',
    volumes,
    tmpfs: '/app/tmp:size=1m',
    ...files,
  });
  const file = { file: './settings.json' };
  const project = await testWorld().project({
    'compose.yaml': { services: { web }, secrets: { key: file }, configs: { site: file } },
    Dockerfile: `FROM ${BUSYBOX}\nCOPY Dockerfile /\nVOLUME /app/cache\n`,
    'settings.json': '{}',
    '.gitignore': '.env*\n',
    '.env': 'A=1\n',
    '.env.local': 'B=1\n',
  });
  chmodSync(join(project.path, '.env'), 0o664);
  chmodSync(join(project.path, '.env.local'), 0o600);
  const sandbox = await project.createSandbox('a', '--up');
  const stat = (path: string) => statSync(join(sandbox.path, path));
  for (const path of [
    'node_modules',
    'logs',
    'logs/web',
    'etc',
    'etc/settings.json',
    'tmp',
    'cache',
    'keys',
    'keys/key',
    'site.json',
  ])
    expect(stat(path).uid, path).toBe(stat('.').uid);
  expect(['.env', '.env.local'].map((file) => stat(file).mode & 0o777)).toEqual([0o664, 0o600]);

  const before = await sandbox.container('web');
  expect(await sandbox.docker('exec', before, 'cat', '/app/.env')).toContain('A=1');
  await sandbox.ktrdrOk(['sandbox', 'up', '--build']);
  expect(await sandbox.container('web')).toBe(before);
});

test("a root service's files stop neither a skip nor a commit", async () => {
  const whenAsked = (file: string, work: string) => `[ ! -e ${file} ] || { ${work}; rm ${file}; }`;
  const steps = [
    whenAsked('generate', 'mkdir -p out/deep; echo 1 >out/deep/model.js; (umask 077; echo 1 >out/key)'),
    whenAsked('renew', 'rm lock; (umask 077; echo renewed >lock; echo dummy >dev.key)'),
  ];
  const command = ['sh', '-c', `while sleep 0.2; do ${steps.join('; ')}; done`];
  const ask = (file: string) => `touch ${file}; while [ -e ${file} ]; do sleep 0.2; done`;
  const project = await scriptedProject({
    'compose.yaml': { services: { web: idleService({ command, working_dir: '/app', volumes: ['.:/app'] }) } },
    lock: 'first',
    'plan.md': planOf(`${ask('generate')}; exit 1`, `${ask('renew')}; touch note`),
  });
  const sandbox = await project.createSandbox('a');
  await orchestrate(sandbox, 4, 'run', 'plan.md');
  const { stderr } = await orchestrate(sandbox, 0, 'resume', '--answer', 'skip');
  expect(sandbox.has('out')).toBe(false);
  expect(await sandbox.git('show', 'HEAD:lock')).toBe('renewed');

  // Root, and the user of a rootless engine, own the key themselves.
  const isForeign = statSync(join(sandbox.path, 'dev.key')).uid !== process.getuid?.();
  const committed = await sandbox.git('diff', '--name-only', 'main', 'HEAD');
  expect(committed).toBe(isForeign ? 'lock\nnote\nplan.md' : 'dev.key\nlock\nnote\nplan.md');
  expect(stderr.includes('dev.key is left out of commits')).toBe(isForeign);
});
