import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSandbox, destroy, distrustSandbox, syncFiles, trustSandbox } from '../../../src/index.ts';
import { envBaseOf, mergeEnv } from '../../../src/sandbox/files/merge-env.ts';
import { dotenvEntries, parseDotenv } from '../../../src/system/dotenv.ts';
import { testWorld } from '../../support/index.ts';

const merge = (base, ours, theirs) => mergeEnv({ base: envBaseOf(base), ours, theirs });

test.each([
  ['both add', 'A=1\n', 'A=1\nMINE=1\n', 'A=1\nB=2\n', 'A=1\nB=2\nMINE=1\n'],
  ['a new variable precedes its use', 'U=a\n', '# mine\nU=a\n', 'H=b\nU=${H}\n', 'H=b\n# mine\nU=${H}\n'],
  ['line ends stay', 'A=1\nB=1\n', 'A=1\r\n\r\nB=1\r\n', 'A=2\nC=3\nB=1\n', 'A=2\r\nC=3\r\n\r\nB=1\r\n'],
  ['several lines', 'K="a\nb" # c\nZ=1', 'K="a\nb" # c\nZ=2', 'K="x\ny"\nZ=1', 'K="x\ny"\nZ=2'],
  ['removals', 'A=1\nB=1\nC=1\n', 'A=1\nC=1\n', 'B=1\nC=1\n', 'C=1\n'],
  ['a variable set twice', 'A=1\nA=2\n', 'A=1\nA=2\n', 'A=3\n', 'A=3\n'],
  ['an empty file', '', '', 'A=1\nB=2\n', 'A=1\nB=2\n'],
])('merging: %s', (_, base, ours, theirs, expected) => {
  expect(merge(base, ours, theirs)).toMatchObject({ text: expected, conflicts: [] });
});

test("each variable is the sandbox's if it changed there, and otherwise main's", () => {
  const variables = fc.dictionary(fc.constantFrom('A', 'B', 'C', 'D'), fc.constantFrom('1', '2', ''));
  const text = (values) =>
    Object.entries(values)
      .map((entry) => `${entry.join('=')}\n`)
      .join('');
  const property = fc.property(variables, variables, variables, (base, ours, theirs) => {
    const merged = parseDotenv(merge(text(base), text(ours), text(theirs)).text);
    for (const name of 'ABCD')
      expect(merged[name]).toBe(ours[name] === base[name] ? theirs[name] : ours[name]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('splitting a file into entries loses no character', () => {
  const text = fc
    .array(fc.constantFrom('A', '=', '"', "'", '#', ' ', '\n', '\r\n', '\\'))
    .map((parts) => parts.join(''));
  const joined = (written) =>
    dotenvEntries(written)
      .map(({ lead, definition }) => lead + definition)
      .join('');
  fc.assert(
    fc.property(text, (written) => joined(written) === written),
    { seed: 1, numRuns: 1000 },
  );
});

async function setUp(ignored) {
  const world = testWorld().enter();
  const project = await world.project({ '.gitignore': '.env*\nlocal\n', 'ktrdr.yaml': { copy: ['local'] } });
  project.write(ignored);
  const sandbox = await createSandbox({ name: 'a', cwd: project.path });
  return { project, sandbox, folder: world.at(sandbox.path) };
}

test("sync brings main's changes, and keeps the sandbox's edits, deletions and data", async () => {
  const files = (text) =>
    Object.fromEntries(['a', 'both', 'mine', 'deleted', 'app.db'].map((name) => [`local/${name}`, text]));
  const { project, sandbox, folder } = await setUp({ '.env': 'A=1\nB=1\nC=1\n', ...files('old') });
  expect(await syncFiles(sandbox)).toEqual([]);

  folder.write({ '.env': 'A=1\nB=mine\nC=mine\n', 'local/both': 'mine!', 'local/mine': 'mine!' });
  rmSync(folder.at('local/deleted').path);
  const { 'local/mine': _, ...changed } = files('newer');
  project.write({ '.env': 'A=2\nB=2\nC=1\nD=2\n', '.env.test': 'T=1\n', 'local/app.db-wal': '', ...changed });
  expect(await syncFiles(sandbox)).toEqual([
    { path: '.env.test', outcome: 'added' },
    { path: '.env', outcome: 'updated', variables: ['A', 'D'] },
    { path: '.env', outcome: 'conflict', variables: ['B'] },
    { path: 'local/a', outcome: 'updated' },
    { path: 'local/both', outcome: 'conflict' },
  ]);
  expect(folder.read('.env')).toBe('A=2\nB=mine\nC=mine\nD=2\n');
  const contents = ['a', 'both', 'mine', 'app.db'].map((name) => folder.read(`local/${name}`));
  expect(contents).toEqual(['newer', 'mine!', 'mine!', 'old']);
  expect(folder.has('local/deleted') || folder.has('local/app.db-wal')).toBe(false);
  expect(await syncFiles(sandbox)).toEqual([]);

  // What was edited is still rescued, and what was only synced is not.
  const kept = folder.at((await destroy(sandbox)).keptFiles);
  expect([kept.has('.env'), kept.has('local/both'), kept.has('local/a')]).toEqual([true, true, false]);
});

test('an untrusted sandbox gets no secret until it is trusted', async () => {
  const { project, sandbox, folder } = await setUp({
    '.env': 'API_KEY=dummy-real-old\nMODE=a\n',
    'local/x': 'old',
  });
  await distrustSandbox(sandbox);
  project.write({
    '.env': 'API_KEY=dummy-real-new\nMODE=b\nNOTE="uses dummy-real-new"\n',
    '.env.test': 'LEVEL=1\nGITHUB_TOKEN=dummy-real-token\n',
    'local/x': 'dummy-real-file',
    'local/new.key': 'dummy-real-key',
  });
  const files = await syncFiles(sandbox);
  expect(files).toContainEqual({ path: '.env', outcome: 'withheld', variables: ['API_KEY', 'NOTE'] });
  expect((await folder.sh('grep -rl dummy-real .')).stdout).toBe('');
  expect([folder.read('.env'), folder.read('.env.test')]).toEqual([
    expect.stringContaining('MODE=b'),
    'LEVEL=1\n',
  ]);

  await trustSandbox(sandbox);
  await syncFiles(sandbox);
  for (const file of ['.env', '.env.test', 'local/x', 'local/new.key'])
    expect(folder.read(file)).toBe(project.read(file));
});
