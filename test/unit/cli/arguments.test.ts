import { beforeAll, expect, test } from 'vitest';
import { sharedWorld } from '../../support/index.ts';

const world = sharedWorld();
let project;

beforeAll(async () => {
  project = await world.project({ 'README.md': '' });
  await project.createSandbox('a');
});

test.each([
  [['--sandbox', 'a', 'printf', '%s,', '-h', '--json', '--sandbox', 'b'], '-h,--json,--sandbox,b,'],
  [['--sandbox=a', 'printf', '%s,', 'test', '--', '--watch'], 'test,--,--watch,'],
  [['--sandbox', 'a', '--', 'printf', '%s,', '--help'], '--help,'],
])('run %j passes on all that follows the command', async (words, printed) => {
  expect((await project.ktrdrOk(['sandbox', 'run', ...words])).stdout).toBe(printed);
});

test.each([
  [['exec', '--sandbox', 'a', 'db', 'pg_dump', '-h', 'localhost']],
  [['exec', 'db', '--sandbox', 'a', '--', 'pg_dump', '-h', 'localhost']],
  [['sandbox', 'exec', 'db', '--sandbox', 'a', 'pg_dump', '--help']],
  [['exec', '--sandbox', 'a', 'db', 'report', '--json']],
])('%j looks for the service, and prints nothing of ours to stdout', async (words) => {
  expect(await project.ktrdr(words)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('No docker-compose file found'),
  });
});

test('short verbs, and a sandbox as an argument', async () => {
  expect((await project.ktrdrOk(['ls', '--json'])).json).toMatchObject([{ name: 'a' }]);
  expect((await project.ktrdrOk(['status', 'a', '--json'])).json).toMatchObject({ name: 'a' });
  expect((await project.ktrdr(['status', 'a', '--sandbox', 'b'])).stderr).toContain('Two sandboxes');
  expect((await project.ktrdrOk(['exec', '--help'])).stdout).toContain('Usage: ktrdr sandbox exec');
  expect((await project.ktrdrOk(['__complete', '--', 'up', ''])).stdout).toMatch(/^a\t/);
});
