import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mergeTrees } from '../../../src/git/merge.ts';
import { testWorld } from '../../support/index.ts';

const LINES = 'a\nb\nc\nd\ne\n';

async function merged(ourEdit: string, theirEdit: string, except: string[] = []) {
  const world = testWorld().enter();
  const project = await world.project({ text: LINES, other: 'x\n', '.gitattributes': '* merge=own\n' });
  await project.git('config', 'merge.own.driver', 'touch ~/driver-ran');
  const base = await project.git('rev-parse', 'HEAD');
  const side = async (edit: string) =>
    (await project.sh(`${edit}; git add -A; git write-tree; git reset -q --hard`)).stdout.trim();
  const [ours, theirs] = [await side(ourEdit), await side(theirEdit)];
  const { tree, conflicts } = await mergeTrees(join(project.path, '.git'), { base, ours, theirs, except });
  expect(world.has('home/driver-ran')).toBe(false);
  expect(await project.git('status', '--porcelain')).toBe('');
  const files = await project.git('-c', 'core.quotePath=false', 'ls-tree', '-r', '--name-only', tree);
  return {
    conflicts,
    files: files.split('\n').slice(1),
    read: (path: string) => project.git('show', `${tree}:${path}`),
    entry: (path: string) => project.git('ls-tree', tree, path),
  };
}

test('changes to different files and lines are combined, and so are equal ones', async () => {
  const merge = await merged(
    'sed -i.bak s/a/A/ text; rm text.bak other; chmod +x text; echo 1 > same; echo 1 > plan',
    'sed -i.bak s/e/E/ text; rm text.bak other; echo 1 > same; echo 1 > "thé 1"; echo 2 > plan',
    ['plan'],
  );
  expect(merge).toMatchObject({ conflicts: [], files: ['plan', 'same', 'text', 'thé 1'] });
  expect([await merge.read('text'), await merge.read('plan')]).toEqual(['A\nb\nc\nd\nE', '1']);
  expect(await merge.entry('text')).toMatch(/^100755/);
});

const [EDIT, MOVE] = ['sed -i s/a/A/ text', 'mv text "thé"; sed -i s/e/E/ "thé"'];

test.each([
  ['we move', MOVE, EDIT],
  ['they move', EDIT, MOVE],
  ['both move', `${EDIT}; mv text "thé"`, MOVE],
])('an edit follows a file that %s', async (_, ours, theirs) => {
  const merge = await merged(ours, theirs);
  expect(merge).toMatchObject({ conflicts: [], files: ['other', 'thé'] });
  expect(await merge.read('thé')).toBe('A\nb\nc\nd\nE');
});

test('a file that is moved to two places is a conflict', async () => {
  expect((await merged('mv text here', 'mv text there')).conflicts).toContain('here');
});

test.each([
  [
    'one line',
    'echo 1 > other',
    'echo 2 > other',
    'other',
    /^<{7} ours\n1\n\|{7} .*\nx\n={7}\n2\n>{7} theirs$/,
  ],
  ['a new file', 'echo 1 > new', 'echo 2 > new', 'new', /ours\n1\n[^]*\n2\n/],
  ['a file that they delete', 'echo 1 > other', 'rm other', 'other', /^1$/],
  ['a file that we move and they delete', 'mv other moved', 'rm other', 'moved', /^x$/],
  ['a file that they move and we delete', 'rm other', 'mv other moved', 'moved', /^x$/],
  ['a binary file', "printf '1\\0' > other", "printf '2\\0' > other", 'other', /^2/],
  ['a link', 'ln -s 1 link', 'ln -s 2 link', 'link', /^2$/],
  ['our folder', 'mkdir new; echo 1 > new/file', 'echo 2 > new', 'new', /^2$/],
  ['their folder', 'echo 1 > new', 'mkdir new; echo 2 > new/file', 'new/file', /^2$/],
])('two changes to %s are a conflict', async (_, ours, theirs, path, content) => {
  const merge = await merged(ours, theirs);
  expect(merge.conflicts).toEqual([path]);
  expect(await merge.read(path)).toMatch(content);
});
