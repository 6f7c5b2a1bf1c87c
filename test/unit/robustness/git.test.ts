// Repositories as people have them: shallow, with hooks, or in the middle of a merge.
import { expect, test } from 'vitest';
import { git, gitVersion } from '../../../src/git/git.ts';
import { rescueWork } from '../../../src/git/work.ts';
import { markUntrustedCommits } from '../../../src/sandbox/trust/commits.ts';
import { isAtLeast } from '../../../src/system/text.ts';
import type { SandboxJson } from '../../support/folder.ts';
import { testWorld } from '../../support/index.ts';

test("a shallow clone takes another of the remote's branches, and can pull it", async () => {
  const world = testWorld();
  const origin = await world.project({ a: '1' });
  await world.git('clone', '--quiet', '--depth=1', `file://${origin.path}`, 'shallow');
  await origin.git('switch', '--create', 'team/theirs');
  await origin.commit({ a: '2' });
  const sandbox = await world.at('shallow').createSandbox('a', '--branch', 'team/theirs');
  expect(sandbox.read('a')).toBe('2');
  await origin.commit({ a: '3' });
  await sandbox.git('pull', '--ff-only');
  expect(sandbox.read('a')).toBe('3');
});

test('a branch that the remote has is never started anew, and a remote that is away is reported', async () => {
  const world = testWorld();
  const origin = await world.project({ a: '1' });
  await world.git('clone', '--quiet', '--depth=1', `file://${origin.path}`, 'shallow');
  await origin.git('switch', '--create', 'theirs');
  await origin.commit({ a: '2' });
  const create = (name: string) => world.at('shallow').ktrdr(['sandbox', 'create', name, '--branch', name]);

  await world.git('config', '--global', 'uploadpack.packObjectsHook', 'false');
  expect(await create('theirs')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('git fetch failed'),
  });
  expect(await create('mine')).toMatchObject({ status: 0, stderr: expect.not.stringContaining('origin') });
  await world.at('shallow').git('remote', 'set-url', 'origin', `${origin.path}-gone`);
  expect(await create('other')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("origin didn't answer"),
  });
});

test('create runs post-checkout as git worktree add does, and outlives its failure', async () => {
  const project = await testWorld().enter().project({
    'hooks/post-checkout': '#!/bin/sh\necho "$* $INSTANCE_ID" >>ran; exit 3\n',
  });
  await project.git('config', 'core.hooksPath', 'hooks');
  const { stderr, json } = await project.ktrdrOk(['sandbox', 'create', 'a', '--json']);
  const { id, path } = json as SandboxJson;
  const head = await project.git('rev-parse', 'HEAD');
  expect(project.at(path).read('ran')).toBe(`${'0'.repeat(40)} ${head} 1 ${id}\n`);
  expect(stderr).toContain("git's post-checkout hook exited with 3");

  await project.git('-c', 'core.hooksPath=none', 'switch', '--create', 'theirs');
  await project.commit({ a: '1' });
  await project.git('-c', 'core.hooksPath=none', 'switch', 'main');
  await markUntrustedCommits({ commonDir: `${project.path}/.git` }, 'theirs');
  const untrusted = await project.ktrdrOk(['sandbox', 'create', 'b', '--branch', 'theirs', '--json']);
  expect(untrusted.stderr).toContain("git's post-checkout hook was skipped");
  expect(project.at((untrusted.json as SandboxJson).path).has('ran')).toBe(false);
});

test('hooks that the config defines, which git runs since 2.54, are turned off', async () => {
  const project = await testWorld().enter().project({ a: '1' });
  for (const event of ['reference-transaction', 'post-index-change'])
    await project.git('config', '--add', 'hook.my=hook.event', event);
  await project.git('config', 'hook.my=hook.command', `touch ${project.path}/ran #`);
  project.write({ a: '2' });
  const checkout = { gitDir: `${project.path}/.git`, path: project.path };
  expect(await rescueWork(checkout, 'test')).toBeDefined();
  await project.git('config', 'alias.settings', 'config --list');
  expect(await git(checkout, ['settings'])).toContain('hook.my=hook.enabled=false');
  expect(project.has('ran')).toBe(false);
  await project.git('branch', 'by-hand');
  expect(project.has('ran')).toBe(isAtLeast(await gitVersion(), '2.54'));
});

test("a stopped merge's autostash is rescued, also where refs are not files", async () => {
  const world = testWorld().enter();
  // Older releases of git ignore this, and keep refs in files.
  await world.git('config', '--global', 'init.defaultRefFormat', 'reftable');
  const project = await world.project({ a: '1', b: '1' });
  await project.git('switch', '--create', 'other');
  await project.commit({ a: 'theirs' });
  await project.git('switch', 'main');
  await project.commit({ a: 'ours' });
  project.write({ b: 'stashed' });
  expect((await project.run('git', ['merge', '--autostash', 'other'])).status).toBe(1);
  const ref = await rescueWork({ gitDir: `${project.path}/.git`, path: project.path }, 'test');
  expect(await project.git('show', `${ref}^2^2:b`)).toBe('stashed');
});
