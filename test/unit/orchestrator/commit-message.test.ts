import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitTree, signsCommits } from '../../../src/git/commits.ts';
import {
  type CommitStyle,
  commitMessage,
  commitStyle,
} from '../../../src/orchestrator/decide/commit-message.ts';
import { parseSettings } from '../../../src/project/parse-settings.ts';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';
import { currentTask, runWith } from './fixtures.ts';

function messageFor(style: CommitStyle, title: string, summary?: string): string {
  const run = runWith([]);
  return commitMessage(style, run, { ...currentTask(run), title }, summary);
}

test.each([
  [['Initial commit', 'feat(api)!: drop v1', 'Task 1: One', 'Task 2: Two'], 'conventional'],
  [['fix: a', 'Add b'], 'plain'],
  [['net: fix a leak', 'mm: add b'], 'plain'],
  [[], 'plain'],
])('the history %j is %s', (subjects, style) => {
  expect(commitStyle(undefined, subjects)).toBe(style);
});

test.each([
  ['plain', 'Add a basket', 'Task 1: Add a basket'],
  ['conventional', 'Add a basket.', 'feat: add a basket'],
  ['conventional', 'fix(cart): round down', 'fix(cart): round down'],
  ['conventional', 'Write unit tests for the cart', 'test: write unit tests for the cart'],
  ['conventional', 'GitHub login', 'feat: GitHub login'],
  [{ template: '{type}: {title} [{plan} {id}]' }, 'Fix $& and {id}', 'fix: Fix $& and {id} [Shop 1]'],
] as const)('in the style %j, "%s" becomes "%s"', (style, title, subject) => {
  expect(messageFor(style, title).split('\n')[0]).toBe(subject);
});

test("a conventional message keeps to commitlint's line length, and loses no word of the summary", () => {
  const summary = 'Some words here. '.repeat(40).trim();
  const message = messageFor('conventional', 'long '.repeat(40), summary);
  expect(message.split('\n').filter((line) => line.length > 100)).toEqual([]);
  expect(message.replaceAll('\n', ' ')).toContain(summary);
  expect(() => parseSettings('commit: {message: "{titel}"}', 'ktrdr.yaml')).toThrow('{title}');
});

test("a template words the commit, and the agent's own commits are folded into it", async () => {
  const own =
    'touch one; git add one; git update-ref refs/own $(git commit-tree -p HEAD -m wip $(git write-tree))';
  const fake = await fakeRun(ONE_TASK, [own], [], {
    'ktrdr.yaml': { commit: { message: 'SHOP-1 {title}' } },
  });
  await fake.start();
  expect(await fake.commits()).toEqual(['SHOP-1 One']);
});

test('a key that cannot sign stops a run before its first agent, and one that can signs', async () => {
  const fake = await fakeRun(ONE_TASK, []);
  const { project, sandbox, world } = fake;
  await project.git('config', 'commit.gpgSign', 'yes');
  await project.git('config', 'gpg.program', 'false');
  await expect(fake.start()).rejects.toMatchObject({ code: 'signing-failed' });

  await world.sh(
    `printf '#!/bin/sh\\ncat >/dev/null; printf "\\\\n[GNUPG:] SIG_CREATED \\\\n" >&2; echo signed\\n' > gpg; chmod +x gpg`,
  );
  await project.git('config', 'gpg.program', join(world.path, 'gpg'));
  const sign = await signsCommits(sandbox.gitDir);
  const commit = await commitTree(sandbox.gitDir, {
    tree: 'HEAD^{tree}',
    parent: 'HEAD',
    message: 'A',
    sign,
  });
  expect(await project.git('cat-file', 'commit', commit)).toContain('gpgsig signed');
});
