import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filterCommits, seedFilteredFiles } from '../../../src/git/private-filters.ts';
import { testWorld } from '../../support/index.ts';

// A filter is trusted by its program's name. This one has git-crypt's header, and rot13 for a cipher.
const CRYPT = `#!/bin/sh
if [ $1 = clean ]; then printf '\\0GITCRYPT\\0'; cat; else tail -c +11; fi | { [ $1 = smudge ] || dd bs=10 count=1 2>/dev/null; tr a-z n-za-m; }
`;

test("an agent's commits are stored through the trusted filters, once, and through no other", async () => {
  const world = testWorld().enter();
  world.write({ 'bin/git-crypt': CRYPT });
  const project = await world.project({ '.gitattributes': '*.secret filter=crypt\n*.txt filter=tidy\n' });
  for (const verb of ['clean', 'smudge']) {
    await project.git('config', `filter.crypt.${verb}`, `${world.path}/bin/git-crypt ${verb}`);
    await project.git('config', `filter.tidy.${verb}`, `touch ${world.path}/sprung; cat`);
  }
  await project.commit({ 'old [1].secret': 'old' });
  const [gitDir, base] = [join(project.path, '.git'), await project.git('rev-parse', 'HEAD')];
  const made = await project.sh(`set -e; git checkout -q --detach
    agent() { git -c filter.crypt.clean= -c filter.tidy.clean= "$@"; }
    printf new > 'né.secret'; echo a > a.txt; agent add né.secret a.txt; agent commit -qm One
    printf newer > 'né.secret'; agent rm -q .gitattributes; agent add né.secret; agent commit -qm Two`);
  expect(made.status, made.stderr).toBe(0);

  const raw = await project.git('rev-parse', 'HEAD');
  const tip = await filterCommits(gitDir, base, raw, String);
  expect(await project.git('log', '--format=%s', `${base}..${tip}`)).toBe('Two\nOne');
  expect(await project.git('cat-file', 'blob', `${tip}^:né.secret`)).toBe('\0GITCRYPT\0arj');
  expect(await project.git('cat-file', 'blob', `${tip}:né.secret`)).toBe('\0GITCRYPT\0arjre');
  expect([
    await filterCommits(gitDir, base, raw, String),
    await filterCommits(gitDir, base, tip, String),
  ]).toEqual([tip, tip]);

  await seedFilteredFiles(gitDir, `${tip}^`, join(world.path, 'seed'), []);
  expect([world.read('seed/filtered/old [1].secret'), world.read('seed/filtered/né.secret')]).toEqual([
    'old',
    'new',
  ]);
  expect(world.has('sprung')).toBe(false);
});

test('a message is masked in a repository with no filter too', async () => {
  const project = await testWorld().enter().project({ a: '' });
  await project.sh('git checkout -q --detach; git commit -q --allow-empty -m "Use hunter2"');
  const [gitDir, raw] = [join(project.path, '.git'), await project.git('rev-parse', 'HEAD')];
  const tip = await filterCommits(gitDir, 'main', raw, (message) => message.replace('hunter2', 'it'));
  expect(await project.git('log', '-1', '--format=%s', tip)).toBe('Use it');
});
