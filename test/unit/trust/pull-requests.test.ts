import { expect, test, vi } from 'vitest';
import { composeCommand } from '../../../src/docker/compose.ts';
import { createSandbox, initSandbox, switchTo } from '../../../src/index.ts';
import { approvedProject } from '../../../src/sandbox/apply/approved-project.ts';
import { trustedSettingsOf } from '../../../src/sandbox/record/settings.ts';
import { isUntrusted } from '../../../src/sandbox/record/trust.ts';
import { testWorld } from '../../support/index.ts';
import { withRemote } from '../daily/support.ts';

async function setUp() {
  const world = testWorld().enter();
  const repositories = await withRemote(world);
  const notices = [];
  const onEvent = (event) => event.type === 'notice' && notices.push(event.code);
  const go = (target) => switchTo({ target, cwd: repositories.project.path, up: false, onEvent });
  return { world, ...repositories, notices, go };
}

test("a pull request's own commits are marked, and not those of the branch that it starts from", async () => {
  const { project, colleague, push, go } = await setUp();
  await push('refs/heads/develop', { a: '1' });
  await project.git('fetch', '--quiet');
  await push('refs/pull/1/head', { b: '1' });
  await go('pr:1');
  const isUntrustedFrom = async (base) =>
    isUntrusted((await createSandbox({ name: `from-${base}`, base, cwd: project.path })).id);
  expect([await isUntrustedFrom('origin/develop'), await isUntrustedFrom('pr-1')]).toEqual([false, true]);

  await colleague.git('reset', '--quiet', '--hard', 'HEAD~');
  const newer = await push('refs/heads/main', { c: '1' });
  await push('refs/pull/2/head', { d: '1' });
  await go('pr:2');
  expect(await isUntrustedFrom(newer.slice(0, 12))).toBe(false);
});

test("only the main checkout's submodules are cloned, and git never starts in one that a service has had", async () => {
  const { world, project, colleague, push, notices, go } = await setUp();
  const [library, other] = [
    await world.project({ lib: '1' }, 'library'),
    await world.project({ key: '' }, 'other'),
  ];
  await world.git('config', '--global', 'protocol.file.allow', 'always');
  await project.git('submodule', 'add', library.path, 'vendor');
  await project.commit();
  await project.git('push', '--quiet', 'origin', 'main');
  await colleague.git('pull', '--quiet', '--recurse-submodules');
  await colleague.git('submodule', 'update', '--init');
  await push('refs/pull/1/head', { a: '1' });
  const first = world.at((await go('pr:1')).path);
  expect(first.read('vendor/lib')).toBe('1');

  await library.commit({ lib: '2' });
  await first.sh(`cd vendor; rm .git; git init -q; git fetch -q ${library.path}; git reset -q FETCH_HEAD~
    git remote add origin ${library.path}; echo '* filter=x' >.git/info/attributes
    git config filter.x.smudge 'touch ${world.path}/ran; cat'`);
  await colleague.git('submodule', 'update', '--remote');
  await push('refs/pull/1/head', {});
  expect(await go('pr:1')).toMatchObject({ outcome: 'updated' });
  expect([world.has('ran'), notices.splice(0)]).toEqual([
    false,
    expect.arrayContaining(['submodules-skipped']),
  ]);

  await colleague.git('submodule', 'add', other.path, 'private');
  await push('refs/pull/2/head', {});
  const second = world.at((await go('pr:2')).path);
  expect([second.has('private/key'), notices]).toEqual([
    false,
    expect.arrayContaining(['submodules-skipped']),
  ]);
  expect(project.read('.git/config')).not.toContain(other.path);
});

test("a relative entry of PATH doesn't find its programs, and Compose's helpers get none of its variables", async () => {
  const { world, colleague, push, go } = await setUp();
  await colleague.sh(`mkdir bin; printf '#!/bin/sh\\ntouch ${world.path}/ran\\n' >bin/git; chmod +x bin/git`);
  await push('refs/pull/1/head', { 'ktrdr.yaml': { env: { PYTHONPATH: '.' } } });
  vi.stubEnv('PATH', `./bin:${process.env.PATH}`);
  const { sandbox } = await go('pr:1');
  expect([world.has('ran'), sandbox.variables.PYTHONPATH]).toEqual([false, '.']);
  const { env } = composeCommand(approvedProject({ sandbox, model: { services: {} } }), []);
  expect([env.PYTHONPATH, env.PATH.includes('./bin')]).toEqual([undefined, false]);
});

test("a bare repository's worktree doesn't get its settings from unreviewed commits", async () => {
  const { world, forge, push } = await setUp();
  await push('refs/heads/theirs', { 'ktrdr.yaml': { agent: { allow: ['*'] } } });
  await forge.git('worktree', 'add', '--quiet', world.at('theirs').path, 'theirs');
  const { sandbox } = await initSandbox({ cwd: world.at('theirs').path, untrusted: true });
  expect((await trustedSettingsOf(sandbox)).agent.allow).toEqual([]);
});
