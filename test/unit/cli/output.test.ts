import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Terminal } from '../../../src/cli/terminal.ts';
import { testWorld } from '../../support/index.ts';
import { ROOT } from '../../support/paths.ts';

const ESCAPE = '\x1b[';

test("--version prints the package's", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await testWorld().ktrdr(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n` });
});

test('colour is for terminals, unless NO_COLOR is set', async () => {
  const world = testWorld();
  const args = ['sandbox', 'status'];
  expect((await world.terminal(args).result).stdout).toContain(ESCAPE);
  expect((await world.terminal(args, { env: { NO_COLOR: '1' } }).result).stdout).not.toContain(ESCAPE);
  expect((await world.ktrdr(args)).stderr).not.toContain(ESCAPE);
});

test('a closed pipe is no error, and the work is finished', async () => {
  const project = await testWorld().project({ 'README.md': '' });
  const creating = project.spawnKtrdr(['sandbox', 'create', 'a']);
  creating.child.stdout.destroy();
  creating.child.stderr.destroy();
  expect((await creating.result).status).toBe(0);
  expect((await project.ktrdr(['sandbox', 'list', '--json'])).json).toMatchObject([{ name: 'a' }]);
});

test('a misused command prints one JSON error with a next step', async () => {
  const result = await testWorld().ktrdr(['sandbox', 'create', '--json']);
  expect(result.status).toBe(1);
  expect(result.json).toEqual({
    error: {
      code: 'usage',
      message: expect.stringContaining('name'),
      hint: expect.stringContaining('--help'),
    },
  });
});

test('a verb without its group is pointed to it', async () => {
  expect((await testWorld().ktrdr(['create'])).stderr).toContain("Did you mean 'ktrdr sandbox create'?");
});

test('a notice is printed once, and the same notice about another subject is printed too', () => {
  const terminal = new Terminal({});
  const log = vi.spyOn(terminal, 'log').mockImplementation(() => {});
  for (const subject of ['db', 'api', 'db']) {
    terminal.show({ type: 'notice', code: 'shared', subject, message: `${subject} is shared` });
  }
  expect(log.mock.calls.map(([line]) => line)).toEqual(['Notice: db is shared', 'Notice: api is shared']);
});
