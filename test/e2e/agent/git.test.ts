import { rmSync, statSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import { dropRescuedWork, switchBranch } from '../../../src/git/checkout.ts';
import { rescueWork } from '../../../src/git/work.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { ENGINE } from '../../support/engine.ts';
import {
  BUSYBOX,
  eventually,
  type Folder,
  type Project,
  type SandboxFolder,
  sharedWorld,
} from '../../support/index.ts';
import { inside, scriptedProject, startAgent } from './support.ts';

const world = sharedWorld().enter();
let project: Project;

const subjects = (folder: Folder, range: string) => folder.git('log', '--format=%s', range);

async function agentFor(sandbox: Folder): Promise<CodingAgentContainer> {
  const agent = await startAgent(sandbox);
  onTestFinished(() => agent.stop());
  return agent;
}

beforeAll(async () => {
  project = await scriptedProject(world, 'app');
  await project.git('config', 'user.name', 'Zoë "Z" Test');
});

describe('in a worktree', () => {
  let sandbox: SandboxFolder;
  let agent: CodingAgentContainer;

  beforeAll(async () => {
    sandbox = await project.createSandbox('one');
    agent = await startAgent(sandbox);
    return () => agent.stop();
  });

  test('git sees a clean checkout, its branch and the others', async () => {
    expect(await inside(agent, 'git status --porcelain --branch; git log --format=%s main')).toBe(
      `## ${sandbox.id}\nStart`,
    );
    expect(await agent.git.tree()).toBe(await sandbox.git('rev-parse', 'HEAD^{tree}'));
    expect(await agent.git.commit('Nothing')).toBeUndefined();
  });

  test('the branch advances only when told, with the rest of the work on top', async () => {
    const before = await agent.git.tree();
    await inside(
      agent,
      'echo a >a.txt; git add a.txt; git commit -qm Own; echo b >"b ü.txt"; rm index.html; touch /git/index.lock',
    );
    const tree = await agent.git.tree();
    expect(tree).not.toBe(before);
    expect(await subjects(sandbox, 'main..')).toBe('');

    const commit = await agent.git.commit('Task $(1)\n\nWhy');
    expect(await sandbox.git('rev-parse', 'HEAD', 'HEAD^{tree}')).toBe(`${commit}\n${tree}`);
    expect(await sandbox.git('log', '--format=%s by %an', 'main..')).toBe(
      'Task $(1) by Zoë "Z" Test\nOwn by Zoë "Z" Test',
    );
    expect(await sandbox.git('status', '--porcelain')).toBe('');
    expect(await inside(agent, 'git status --porcelain')).toBe('');
  });

  test('a commit of a tree leaves out what changed after that tree', async () => {
    await inside(agent, 'echo checked >c.txt');
    const tree = await agent.git.tree();
    await inside(agent, 'echo later >c.txt');
    await agent.git.commit('Checked', tree);
    expect(await sandbox.git('rev-parse', 'HEAD^{tree}')).toBe(tree);
    expect(await inside(agent, 'git diff --name-only; git checkout -q c.txt')).toBe('c.txt');
  });

  test('what the user has staged stays staged, and an editor may hold the index for a moment', async () => {
    sandbox.write({ 'staged.txt': 'Mine' });
    await sandbox.git('add', 'staged.txt');
    await inside(agent, 'echo more >>a.txt; git commit -qm More a.txt');
    const lock = await sandbox.git('rev-parse', '--git-path', 'index.lock');
    writeFileSync(lock, '');
    const advancing = agent.git.advance();
    await eventually(async () =>
      expect(await sandbox.git('log', '-1', '--format=%s', `refs/ktrdr/agent/${sandbox.id}`)).toBe('More'),
    );
    rmSync(lock);
    await advancing;
    expect(await sandbox.git('status', '--porcelain')).toBe('A  staged.txt');
  });

  test('a branch that moved is left alone, and sync keeps what was waiting', async () => {
    await sandbox.commit({}, 'By the user');
    await inside(agent, 'git commit -q --allow-empty -m Late');
    await expect(agent.git.advance()).rejects.toMatchObject({ code: 'branch-moved' });
    expect(await subjects(sandbox, '-1')).toBe('By the user');

    await agent.git.sync();
    expect(await inside(agent, 'git status --porcelain; git log -1 --format=%s')).toBe('By the user');
    expect(await sandbox.git('for-each-ref', '--format=%(subject)', 'refs/ktrdr/rescue')).toBe('Late');
  });

  test('rewritten history never replaces the branch: it becomes one commit on top', async () => {
    await inside(
      agent,
      'git checkout -qb side; echo c >c.txt; git add c.txt; git commit -q --amend -m Amended',
    );
    await expect(agent.git.advance()).rejects.toMatchObject({ code: 'history-rewritten' });
    await agent.git.commit('Squashed');
    expect(await subjects(sandbox, '-2')).toBe('Squashed\nBy the user');
    expect(await inside(agent, 'git branch --show-current')).toBe(sandbox.id);
  });

  test("it can't change the project's config, hooks, objects or other branches", async () => {
    const state = async () => [
      project.read('.git/config'),
      await project.git('for-each-ref', 'refs/heads/main', 'refs/tags'),
    ];
    const before = await state();
    await inside(
      agent,
      'git config alias.x y; git branch -f main HEAD; git tag v1; touch /git/hooks/pre-commit',
    );
    for (const write of ['echo x >.git', 'rm .git', 'touch /git-objects/x', 'touch /ktrdr/x']) {
      expect((await agent.exec(write)).status).not.toBe(0);
    }
    await agent.git.advance();
    expect(await state()).toEqual(before);
    expect(project.has('.git/hooks/pre-commit')).toBe(false);
  });

  test('a commit with a path inside .git is refused', async () => {
    const blob = '$(echo x | git hash-object -w --stdin)';
    await inside(
      agent,
      `git update-ref HEAD $(git commit-tree -p HEAD -m Bad $(printf "100644 blob ${blob}\\t.git" | git mktree))`,
    );
    await expect(agent.git.advance()).rejects.toThrow(/hasDotgit/);
    await agent.git.sync();
    expect(await inside(agent, 'git log -1 --format=%s')).toBe('Squashed');
  });
});

test('no git command of ours on the host runs what the agent wrote', async () => {
  const risky = await scriptedProject(world, 'risky');
  const sandbox = await risky.createSandbox('one');
  // Settings that a user may well have, and that name programs in the work tree.
  await risky.git('config', 'filter.tidy.clean', `${sandbox.path}/trap`);
  await risky.git('config', 'filter.tidy.smudge', `${sandbox.path}/trap`);
  await risky.git('config', 'core.hooksPath', `${sandbox.path}/hooks`);
  const agent = await agentFor(sandbox);
  const trap = `${sandbox.path}/trap`;
  await inside(
    agent,
    `printf '#!/bin/sh\\ntouch ${world.path}/sprung\\ncat\\n' >trap; chmod +x trap
    mkdir hooks; for hook in reference-transaction post-index-change; do cp trap hooks/$hook; done
    echo '* filter=tidy' >.gitattributes
    git config core.fsmonitor ${trap}
    for nested in linked 'un tracked' linked/ünder; do
      git init -q "$nested"; echo x >"$nested/file"; git -C "$nested" config core.fsmonitor ${trap}
    done
    git -C linked -c user.name=A -c user.email=a@example.invalid commit -q --allow-empty -m Nested
    git add linked; git commit -qm Link`,
  );
  await expect(agent.git.advance()).rejects.toMatchObject({ code: 'nested-repository' });
  await agent.git.commit('Everything');
  await agent.git.sync();
  await agent.stop();
  expect(await sandbox.git('ls-tree', '-r', '-z', '--name-only', 'HEAD')).toContain(
    'linked/file\0linked/ünder/file\0trap\0un tracked/file',
  );
  expect(world.has('sprung')).toBe(false);

  await sandbox.git('status');
  expect(world.has('sprung'), 'the trap works on an ordinary git command').toBe(true);
  rmSync(`${world.path}/sprung`);

  await sandbox.ktrdrOk(['agent', 'exec', '--', 'sh', '-c', 'echo uncommitted >>index.html']);
  const record = await findSandbox({ cwd: sandbox.path });
  await dropRescuedWork(record, (await rescueWork(record, 'test')) ?? '', []);
  await switchBranch(record, 'other', await sandbox.git('rev-parse', 'HEAD'));
  expect([sandbox.read('index.html'), world.has('sprung')]).toEqual(['Hello', false]);

  const refused = await sandbox.ktrdr(['sandbox', 'destroy', '--force']);
  expect([refused.stderr, world.has('sprung')]).toEqual([
    expect.stringContaining('nested repository'),
    false,
  ]);
  for (const nested of ['linked', 'un tracked', 'linked/ünder']) {
    rmSync(`${sandbox.path}/${nested}/.git`, { recursive: true });
  }
  sandbox.write({ 'index.html': 'To be rescued' });
  for (const args of [['up'], ['status'], ['list'], ['destroy', '--force']]) {
    await sandbox.ktrdrOk(['sandbox', ...args]);
    expect(world.has('sprung'), `after ${args[0]}`).toBe(false);
  }
});

test('a new container carries on from waiting commits, repairs .git, and outlives a ruined private folder', async () => {
  const sandbox = await project.createSandbox('two');
  const dotGit = sandbox.read('.git');
  const first = await agentFor(sandbox);
  await inside(first, 'git commit -q --allow-empty -m Waiting');
  await first.stop();
  expect(await subjects(sandbox, `main..refs/ktrdr/agent/${sandbox.id}`)).toBe('Waiting');
  expect(await subjects(sandbox, 'main..')).toBe('');

  sandbox.write({ '.git': 'gitdir: /elsewhere\n' });
  const second = await agentFor(sandbox);
  expect(sandbox.read('.git')).toBe(dotGit);
  await second.git.advance();
  await inside(second, 'rm -rf /git/*');
  await second.stop();
  rmSync(`${sandbox.path}/.git`);
  await sandbox.git('init', '--quiet');

  const third = await agentFor(sandbox);
  expect(sandbox.read('.git')).toBe(dotGit);
  expect(await inside(third, 'git status --porcelain; git log -1 --format=%s')).toBe('Waiting');
});

test('in an adopted shallow clone with a submodule, owned by an ordinary user', async () => {
  const library = await world.project({ 'lib.txt': 'Library' }, 'library');
  const origin = await scriptedProject(world, 'origin');
  const local = ['-c', 'protocol.file.allow=always'];
  await origin.git(...local, 'submodule', 'add', library.path, 'lib');
  await origin.commit({}, 'Add a submodule');
  // Podman's server can't parse a mount whose path has a quote or a comma.
  const clone = world.at(`${ENGINE.isPodman ? 'a clone' : 'clone, "quoted"'} ${world.tag}`);
  await world.git(
    ...local,
    'clone',
    '--depth=1',
    '--recurse-submodules',
    `file://${origin.path}`,
    clone.path,
  );
  await clone.ktrdrOk(['sandbox', 'init', '--name', 'clone']);
  const owner = process.getuid?.() || 4321;
  await world.git('config', '--global', 'safe.directory', '*');
  await world.run('chown', ['-R', `${owner}`, clone.path]);
  const config = clone.read('.git/config');
  // A clone has no main checkout beside it. Its trusted settings are those that `init` saw.
  clone.write({ 'ktrdr.yaml': { agent: { image: BUSYBOX } } });

  const script =
    'git checkout -q ktrdr.yaml; git status --porcelain; git config x.y z; echo new >new.txt; git add -A; git commit -qm Cloned; git log --format=%s; whoami';
  const { stdout } = await clone.ktrdrOk(['agent', 'exec', '--', 'sh', '-ec', script]);
  expect(stdout).toMatch(/^Cloned\nAdd a submodule\n(agent|root)\n$/);
  expect(statSync(`${clone.path}/new.txt`).uid).toBe(owner);
  expect(await clone.git('show', '--name-only', '--format=%s')).toBe('Cloned\n\nnew.txt');
  expect(await clone.git('status', '--porcelain')).toBe('');
  expect(clone.read('.git/config')).toBe(config);
});

test("a filtered file is on disk as the agent's git checks it out, and in history as the host stores it", async () => {
  const secretive = await scriptedProject(world, 'secretive');
  // A filter is trusted by its program's name.
  world.write({
    'bin/git-crypt': '#!/bin/sh\nif [ $1 = clean ]; then sed s/plain/stored/; else sed s/stored/plain/; fi\n',
  });
  for (const verb of ['clean', 'smudge'])
    await secretive.git('config', `filter.crypt.${verb}`, `${world.path}/bin/git-crypt ${verb}`);
  await secretive.commit({
    '.gitattributes': '*.secret filter=crypt',
    'a [1].secret': 'plain a\n',
    'b.secret': 'plain b\n',
  });
  const sandbox = await secretive.createSandbox('one');
  const agent = await agentFor(sandbox);

  const undo =
    'touch *.secret; git status --porcelain; echo x | tee *.secret; git checkout -q .; cat *.secret';
  expect(await inside(agent, undo)).toBe('x\nplain a\nplain b');
  await inside(agent, 'echo plain own >b.secret; git commit -qam Own; echo plain new >c.secret');
  await agent.git.commit('Rest');
  expect(await sandbox.git('cat-file', 'blob', 'HEAD^:b.secret')).toBe('stored own');
  expect(await sandbox.git('cat-file', 'blob', 'HEAD:c.secret')).toBe('stored new');
  expect([await sandbox.git('status', '--porcelain'), await inside(agent, 'git status --porcelain')]).toEqual(
    ['', ''],
  );
});
