import { mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readText, writeAtomic } from '../../../src/system/files.ts';
import { run } from '../../../src/system/process.ts';
import { readState, writeState } from '../../../src/system/state-file.ts';
import { CLI, testWorld } from '../../support/index.ts';

const TEXT = 'é=1\nb=2\n';

test.each([
  ['CRLF', Buffer.from(TEXT.replaceAll('\n', '\r\n'))],
  ['CR', Buffer.from(TEXT.replaceAll('\n', '\r'))],
  ['a BOM', Buffer.from(`\uFEFF${TEXT}`)],
  ['UTF-16LE', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${TEXT}`, 'utf16le').swap16()],
])('text with %s reads as the clean file does', (_, bytes) => {
  const file = join(testWorld().path, 'file');
  writeFileSync(file, bytes);
  expect(readText(file)).toBe(TEXT);
});

test('a file past the limit, or one that would never end, is refused unread', async () => {
  const world = testWorld();
  world.write({ large: 'x'.repeat(1024 * 1024 + 1) });
  await world.run('mkfifo', ['fifo']);
  expect(() => readText(join(world.path, 'large'))).toThrow('larger than the limit of 1 MiB');
  expect(() => readText(join(world.path, 'fifo'))).toThrow('not a regular file');
});

test('an atomic write is private, replaces a symlink, and leaves no draft when it fails', () => {
  const world = testWorld();
  world.write({ 'in/target': 'kept' });
  const at = (name: string) => join(world.path, 'in', name);
  symlinkSync('target', at('link'));
  writeAtomic(at('link'), 'new');
  expect([world.read('in/target'), world.read('in/link'), statSync(at('link')).mode & 0o777]).toEqual([
    'kept',
    'new',
    0o600,
  ]);
  mkdirSync(at('folder'));
  expect(() => writeAtomic(at('folder'), '')).toThrow('EISDIR');
  expect(readdirSync(at('.')).sort()).toEqual(['folder', 'link', 'target']);
});

test('a state file carries its format, and a newer one is refused', () => {
  const file = join(testWorld().path, 'state.json');
  writeState(file, 2, { a: 1 });
  expect(readState(file, 2)).toEqual({ a: 1 });
  expect(() => readState(file, 1)).toThrow('has format version 2');
});

test('a missing program and a missing folder are told apart', async () => {
  await expect(run({ program: 'no-such-program', args: [] })).rejects.toThrow(
    'no-such-program was not found',
  );
  await expect(run({ program: 'true', args: [], cwd: '/no/such' })).rejects.toThrow(
    '/no/such does not exist',
  );
});

test.each([
  ['Windows-1252', Buffer.from(TEXT, 'latin1')],
  ['cut in a UTF-16 character', Buffer.from(`\uFEFF${TEXT}`, 'utf16le').subarray(0, -1)],
])('text that is %s is refused by name', (_, bytes) => {
  const file = join(testWorld().path, 'file');
  writeFileSync(file, bytes);
  expect(() => readText(file)).toThrow(`${file} is not valid UTF-8`);
});

test.each(['$PWD', ''])('a command works in a deleted folder, with PWD=%s', async (value) => {
  const script = `mkdir gone; cd gone; rmdir "$PWD"; PWD=${value} "$0" "$1" sandbox list`;
  const { stdout, stderr } = await testWorld().run('bash', ['-c', script, process.execPath, CLI]);
  expect(stdout, stderr).toContain('No sandbox instances found');
});
