import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseSettings } from '../../../src/project/parse-settings.ts';
import { readSettingsText } from '../../../src/project/settings.ts';
import { claimedId } from '../../../src/sandbox/worktree/ownership.ts';
import { formatDotenv, parseDotenv } from '../../../src/system/dotenv.ts';
import { testWorld } from '../../support/index.ts';

const settings = (text: string) => parseSettings(text, 'ktrdr.yaml');

describe('.env and .env.sandbox', () => {
  test.each([
    ['\uFEFFA=1\r\nB=2\r\n', { A: '1', B: '2' }],
    ['  export A = "1" # note\n  # B=2\n\n', { A: '1' }],
    ["A='x # $y\\n'\nB=x # note\nC= # note\nD=", { A: 'x # $y\\n', B: 'x', C: '# note', D: '' }],
    ['A=pass#word\nB=#fff', { A: 'pass#word', B: '#fff' }],
    ['A="say \\"hi\\" for \\$5\\n"', { A: 'say "hi" for $5\n' }],
    ['A="one\r\nB=two"\r\nC=\'three\nfour\'', { A: 'one\nB=two', C: 'three\nfour' }],
    ['A=1\nA=2', { A: '2' }],
  ])('%j', (text, variables) => {
    expect(parseDotenv(text)).toEqual(variables);
  });

  test('what we write reads back the same', () => {
    const value = fc.string({ unit: fc.constantFrom(...'an $#"\'\\`=\né'.split('')) });
    fc.assert(
      fc.property(value, value, (A, B) => {
        expect(parseDotenv(formatDotenv({ A, B }))).toEqual({ A, B });
      }),
      { numRuns: 1000 },
    );
  });

  test("a line inside another value doesn't name the sandbox", () => {
    const world = testWorld();
    world.write({
      '.env.sandbox': '\uFEFFNOTE="was\r\nINSTANCE_ID=other"\r\nexport INSTANCE_ID="shop--a" # mine\r\n',
    });
    expect(claimedId(world.path)).toBe('shop--a');
  });
});

describe('ktrdr.yaml', () => {
  test('a BOM, CRLF, quotes, comments and a value of several lines read as the clean file does', () => {
    const world = testWorld();
    world.write({
      'ktrdr.yaml': '\uFEFF---\r\n"slots": "20" # more\r\nchecks:\r\n  - |-\r\n    a\r\n    b\r\n',
    });
    expect(settings(readSettingsText(join(world.path, 'ktrdr.yaml')) ?? '')).toEqual(
      settings('slots: 20\nchecks: ["a\\nb"]'),
    );
  });

  test('a variable that looks like a number stays as typed', () => {
    expect(settings('env: { A: 1.10, B: 007, C: 1e3 }').env).toEqual({ A: '1.10', B: '007', C: '1e3' });
  });

  test.each([
    ['project:\u00a0shop\nslots: 2', 'ktrdr.yaml:1: a no-break space'],
    ['env:\n\tA: b', 'ktrdr.yaml:2: Tabs'],
    [`# ${'x'.repeat(128 * 1024)}`, 'limit of 128 KiB'],
    [
      [
        'a: &a [x]',
        ...'bcdefghij'.split('').map((key, n) => `${key}: &${key} [${`*${'abcdefghi'[n]},`.repeat(9)}]`),
      ].join('\n'),
      'limit is 100 aliases',
    ],
    [
      `checks: ${'['.repeat(5000)}${']'.repeat(5000)}`,
      'ktrdr.yaml:1: lists or mappings are nested too deeply',
    ],
    [`checks:\n${'- '.repeat(5000)}`, 'nested too deeply'],
    ['copy: [../secret]', 'inside the repository'],
    ['copy: [/etc/hostname]', 'inside the repository'],
  ])('%#: a refusal names the cause', (text, cause) => {
    expect(() => settings(text)).toThrow(cause);
  });
});

test("copy can't follow a symlink out of the repository, or out of the sandbox", async () => {
  const world = testWorld();
  world.write({ 'outside/secret': 'secret' });
  const project = await world.project({
    '.gitignore': '*.local\n.env\n',
    'ktrdr.yaml': { copy: ['**/*.local', 'folder.local/*'] },
  });
  await project.git('checkout', '--quiet', '-b', 'hostile');
  symlinkSync('../outside', join(project.path, 'config'));
  await project.commit();
  await project.git('checkout', '--quiet', 'main');
  project.write({ 'config/db.local': 'mine', 'plain.local': 'mine' });
  for (const link of ['.env', 'file.local']) symlinkSync('../outside/secret', join(project.path, link));
  symlinkSync('../outside', join(project.path, 'folder.local'));

  const sandbox = await project.createSandbox('a', '--branch', 'hostile');
  expect(['plain.local', '.env', 'file.local', 'folder.local'].filter((file) => sandbox.has(file))).toEqual([
    'plain.local',
  ]);
  expect(world.has('outside/db.local')).toBe(false);
});

test('a ktrdr.yaml of any size past the limit is told that limit', async () => {
  const project = await testWorld().project({ 'ktrdr.yaml': `# ${'x'.repeat(2 * 1024 * 1024)}` });
  expect((await project.ktrdr(['sandbox', 'create', 'a'])).stderr).toContain('limit of 128 KiB');
});

test('a .env that is not UTF-8 is named, and binary files beside it are no obstacle', async () => {
  const project = await testWorld().project({ '.gitignore': '*.env*\n' });
  const latin1 = Buffer.from('A=caf\xe9\n', 'latin1');
  for (const file of ['.env', '.env.swp', '._.env', '.git/info/exclude'])
    writeFileSync(join(project.path, file), latin1);
  const { json } = await project.ktrdr(['sandbox', 'create', 'a', '--json']);
  expect(json).toMatchObject({
    error: { code: 'not-text', message: `${project.path}/.env is not valid UTF-8` },
  });
  project.write({ '.env': 'A=café\n' });
  expect((await project.createSandbox('a')).read('.env')).toContain('A=café');
});

test.each([
  ['too large', Buffer.alloc(2 * 1024 * 1024, '#')],
  ['not text', Buffer.of(0xe9, 0xff)],
])('destroy keeps a .env and a .env.sandbox that are %s, and finishes', async (_, bytes) => {
  const world = testWorld();
  const project = await world.project({ '.gitignore': '.env\n' });
  const sandbox = await project.createSandbox('a');
  for (const file of ['.env', '.env.sandbox']) writeFileSync(join(sandbox.path, file), bytes);
  const { json } = await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force', '--json']);
  const sizes = await world.at(json.keptFiles).sh('wc -c <.env; wc -c <.env.sandbox');
  expect([sandbox.has(), sizes.stdout.trim().split(/\s+/).map(Number)]).toEqual([
    false,
    [bytes.length, bytes.length],
  ]);
});
