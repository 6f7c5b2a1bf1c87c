import { expect, test } from 'vitest';
import { basePort, eventually, testWorld, webService } from '../../support/index.ts';
import { orchestrate, promptOf, scriptedProject } from './scripted.ts';

// The service applies each migration once, as it starts, and serves the list of those that its volume has had.
const SERVE =
  'for m in $$(ls /src | grep sql); do grep -qs $$m /www/log || echo $$m >> /www/log; done; exec httpd -f -p 80 -h /www';
const WRITE_BY_HAND = "stack exec web -- sh -c 'echo by-hand >> /www/log'";
const WAIT = 'touch begun.tmp; until test -e go.tmp || test -e tea; do sleep 0.2; done';

test('tasks on forks of the data survive kill -9, join in turn, and leave no sandbox behind', async () => {
  const world = testWorld();
  const tasks = [1, 2].map((id) => {
    const work = `test -e saw-${id} || curl -fsS $KTRDR_API_URL/log > saw-${id}; ${WRITE_BY_HAND}; ${WAIT}`;
    const files = `touch m${id}.sql kept-${id}.tmp; git add -f kept-${id}.tmp; git commit -qm Own; echo ${id} > tea`;
    return `if grep -qs '<<<' tea; then echo both > tea; else ${work}; ${files}; fi`;
  });
  const plan = [...tasks, 'touch half; exit 1']
    .map((line, index) => `## Task ${index + 1}: Part\n\n**Depends on:** none\n\n$ ${line}\n`)
    .join('\n');
  const web = webService(basePort(), { command: ['sh', '-c', SERVE], volumes: ['.:/src:ro', 'data:/www'] });
  const project = await scriptedProject(
    {
      'compose.yaml': { services: { web }, volumes: { data: {} } },
      '.gitignore': '*.tmp\n',
      'm0.sql': '',
      'plan.md': plan,
    },
    {},
    world,
  );
  const sandbox = await project.createSandbox('own', '--up');
  await world.docker('exec', await sandbox.container('web'), 'sh', '-c', 'echo mine >> /www/log');
  const listed = async () =>
    (await project.ktrdrOk(['sandbox', 'list', '--json'])).json as { path: string; trusted: boolean }[];

  const first = sandbox.spawnKtrdr(['orchestrator', 'run', 'plan.md', '--parallel', '2', '--unattended']);
  const forks = [1, 2].map((number) => () => world.sh(`ls *--fork-*-${number}/begun.tmp`));
  for (const look of forks)
    await eventually(async () => expect((await look()).status, first.output).toBe(0), 240_000);
  await first.kill('SIGKILL');
  expect((await listed()).map(({ trusted }) => trusted)).toEqual([false, false, false]);
  await world.sh('for fork in *--fork-*; do touch $fork/go.tmp; done');

  const run = await orchestrate(sandbox, 4, 'resume');
  expect(
    run.tasks.map(({ status }) => status),
    run.stderr,
  ).toEqual(['completed', 'completed', 'parked']);
  const later = run.tasks.find(({ failures }) => failures[0]?.includes('conflicts'));
  expect(promptOf(run, later?.id ?? '', 3)).toContain('<other-side>');
  expect((await sandbox.git('log', '--format=%s', 'main..')).split('\n').sort()).toEqual([
    'Task 1: Part',
    'Task 2: Part',
  ]);
  expect(await sandbox.git('ls-files', '*.tmp', 'half')).toBe('kept-1.tmp\nkept-2.tmp');
  expect(['saw-1', 'saw-2', 'tea'].map((file) => sandbox.read(file))).toEqual([
    'm0.sql\nmine\n',
    'm0.sql\nmine\n',
    'both\n',
  ]);
  const data = await world.docker('exec', await sandbox.container('web'), 'sort', '/www/log');
  expect(data.split('\n')).toEqual(['m0.sql', 'm1.sql', 'm2.sql', 'mine']);
  expect(await listed()).toHaveLength(1);
  expect(await world.docker('volume', 'ls', '-q', `--filter=name=${world.tag}--fork`)).toBe('');
  expect(
    await project.git('for-each-ref', 'refs/heads/*fork*', 'refs/ktrdr/agent/*fork*', 'refs/ktrdr/rescue'),
  ).toBe('');
});
