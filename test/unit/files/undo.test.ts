// What git gets back from a rewritten file.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clean, smudge } from '../../../src/sandbox/files/filter/filter.ts';
import { filterOf } from './support.ts';

const SEEDED = { seed: 15, numRuns: 300 };

const PIECES = [
  'A=localhost:5432',
  'A=localhost:5433',
  'B=postgres://localhost/a',
  'B=postgres://localhost:5433/a',
  'DB_HOST=localhost',
  'DB_PORT=5432',
  'DB_PORT=5433',
  'COMPOSE_PROJECT_NAME=shop',
  'COMPOSE_PROJECT_NAME=shop--a',
  'name: shop',
  'name: shop--a',
  'services:',
  'volumes:',
  '  db:',
  '    container_name: db',
  '    external: true',
  '    container_name: shop--a_db',
  '    name: pgdata',
  'docker exec postgres a',
  'docker exec shop--a_postgres a',
  './.env.sandbox',
  '# >>> ktrdr: block',
  '=======',
  '{',
  '"',
  'é',
  '',
];
const path = fc.constantFrom(
  '.env',
  '.env.test',
  'compose.yaml',
  'a/compose.yaml',
  'Makefile',
  '.dockerignore',
  'client.js',
);
const text = fc
  .array(
    fc.tuple(
      fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...PIECES) }, fc.string()),
      fc.constantFrom('\n', '\n', '\n', '\r\n', ' ', ''),
    ),
    { maxLength: 14 },
  )
  .map((pieces) => pieces.flat().join(''));
const ENCODINGS = [
  (plain: string) => Buffer.from(plain),
  (plain: string) => Buffer.from(plain, 'latin1'),
  (plain: string) => Buffer.from(`\uFEFF${plain}`),
  (plain: string) => Buffer.from(`\uFEFF${plain}`, 'utf16le'),
  (plain: string) => Buffer.from(`\uFEFF${plain}`, 'utf16le').swap16(),
];
const content = fc.oneof(
  {
    weight: 9,
    arbitrary: fc.tuple(text, fc.constantFrom(...ENCODINGS)).map(([plain, encode]) => encode(plain)),
  },
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
);

test('clean undoes smudge for any bytes, whatever was checked out before', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(path, content), { minLength: 1, maxLength: 4 }), (checkouts) => {
      const { filter } = filterOf();
      for (const [name, original] of checkouts) {
        expect(clean(name, smudge(name, original, filter), filter)).toEqual(original);
        expect(clean(name, original, filter)).toEqual(original);
      }
    }),
    SEEDED,
  );
});

test('every encoding gets the same changes', () => {
  for (const encode of ENCODINGS) {
    const rewritten = smudge('.env.test', encode('DB_PORT=5432\r\nA=é localhost:5432'), filterOf().filter);
    expect(rewritten).toEqual(encode('DB_PORT=5433\r\nA=é localhost:5433'));
  }
});

test('lines that are added, removed, moved or extended come back as the same edit of the original', () => {
  const values = [
    'localhost:5432',
    'localhost:5433',
    'postgres://localhost/a',
    'http://localhost:3001',
    'db:5432',
    '3001',
  ];
  const line = fc.record({
    value: fc.constantFrom(...values),
    rank: fc.nat(3),
    edit: fc.constantFrom<(line: string) => string>(
      (same) => same,
      () => '',
      (old) => `# ${old}`,
      (old) => `export ${old}`,
      (old) => old.replace('\n', '?x=1\n'),
      (old) => `NEW=5433\n${old}`,
    ),
  });
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 8 }), (lines) => {
      const original = lines.map(({ value }, index) => `K${index}=${value}\n`).join('');
      const edited = (whole: string) =>
        whole
          .split(/(?<=\n)/)
          .map((old, index) => ({ text: lines[index]?.edit(old), rank: lines[index]?.rank ?? 0 }))
          .sort((a, b) => a.rank - b.rank)
          .map((result) => result.text)
          .join('');
      const git = filterOf();
      expect(git.clean('.env.test', edited(git.smudge('.env.test', original)))).toBe(edited(original));
    }),
    SEEDED,
  );
});

describe('after an edit', () => {
  const afterEdit = (name: string, original: string, edit: (onDisk: string) => string) => {
    const git = filterOf();
    return git.clean(name, edit(git.smudge(name, original)));
  };

  test("a new line with the sandbox's address gets main's, but only in a file where we wrote that port", () => {
    const add = (onDisk: string) => `${onDisk}B=127.0.0.1:5433\nC=localhost:3001\n`;
    expect(afterEdit('.env.test', 'A=postgres://localhost/a\n', add)).toBe(
      'A=postgres://localhost/a\nB=127.0.0.1:5432\nC=localhost:3001\n',
    );
  });

  test('a new line keeps a port that the stack itself has begun to publish', () => {
    const git = filterOf();
    const onDisk = git.smudge('.env.test', 'A=localhost:5432\n');
    git.filter.rules.ports = { 5432: 5433, 5433: 5443 };
    expect(git.clean('.env.test', `${onDisk}B=localhost:5433\n`)).toBe(
      'A=localhost:5432\nB=localhost:5433\n',
    );
  });

  test('equal lines are told apart by their neighbours', () => {
    const original = '[a]\nA=localhost:5432\n\n[b]\nA=localhost:5433\n';
    expect(afterEdit('.env.test', original, (onDisk) => `# note\n${onDisk}`)).toBe(`# note\n${original}`);
  });

  test("a port of the user's own choice stays", () => {
    expect(afterEdit('.env.test', 'A=localhost:5432', (onDisk) => onDisk.replace('5433', '6000'))).toBe(
      'A=localhost:6000',
    );
  });

  test('lines after the block of a file that had no last newline stay lines', () => {
    expect(afterEdit('.env', 'DB_PORT=5432', (onDisk) => `${onDisk}B=1\n`)).toBe('DB_PORT=5432\nB=1\n');
  });

  test('new line ends change nothing else', () => {
    expect(afterEdit('.env', 'A=localhost:5432\n', (onDisk) => onDisk.replaceAll('\n', '\r\n'))).toBe(
      'A=localhost:5432\r\n',
    );
  });

  test('a renamed container and a reformatted Compose file lose our names', () => {
    const original = 'services:\n  db:\n    container_name: db\nvolumes:\n  a:\n    name: pgdata\n';
    const edit = (onDisk: string) =>
      onDisk
        .replace('_db', '_database')
        .replace(
          / ?name: (shop--a_(?:a|data))\b.*/g,
          (line, name) => `${line.startsWith(' ') ? ' ' : ''}name: "${name}"`,
        );
    expect(afterEdit('a/compose.yaml', original, edit)).toBe(
      original.replace('name: db', 'name: database').replace('pgdata', '"pgdata"'),
    );
  });

  test("a new script that names the sandbox's container gets main's name", () => {
    const git = filterOf();
    git.smudge('compose.yaml', 'services:\n  db:\n    container_name: postgres\n');
    expect(git.clean('new.sh', 'docker exec shop--a_postgres psql\n')).toBe('docker exec postgres psql\n');
  });

  test('a copy of a rewritten file is cleaned like it, and an unrelated new file is left', () => {
    const git = filterOf();
    const onDisk = git.smudge('.env.test', 'A=localhost:5432\nB=localhost:3001\n');
    expect(git.clean('.env.ci', `${onDisk}C=1\n`)).toBe('A=localhost:5432\nB=localhost:3001\nC=1\n');
    expect(git.clean('.env.new', 'X=localhost:5433\n')).toBe('X=localhost:5433\n');
  });

  test('the index stands in for a lost history', () => {
    const git = filterOf({}, { '.env.test': 'A=postgres://localhost/a\nB=localhost:3001\n' });
    expect(git.clean('.env.test', 'A=postgres://localhost:5433/b\nB=localhost:3001\n')).toBe(
      'A=postgres://localhost/b\nB=localhost:3001\n',
    );
  });
});
