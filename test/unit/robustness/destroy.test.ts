import { cpSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Destroyed } from '../../../src/sandbox/destroy.ts';
import type { Folder } from '../../support/folder.ts';
import { testWorld } from '../../support/index.ts';
import { rescueRefs, tracesOf } from '../../support/state.ts';

const DESTROY = ['sandbox', 'destroy', '--force'];
const FILES = { '.gitignore': '.env\nlocal/\n', 'a.txt': 'a', 'b.txt': 'b', 'dir/c.txt': 'c' };

async function setUp(files = {}) {
  const world = testWorld();
  const project = await world.project({ ...FILES, ...files });
  return { world, project, sandbox: await project.createSandbox('a') };
}

async function destroy(folder: Folder, ...args: string[]): Promise<Destroyed> {
  return (await folder.ktrdrOk([...DESTROY, ...args, '--json'])).json as Destroyed;
}

describe('work', () => {
  test('the prompt lists what will go, and a no changes nothing', async () => {
    const { sandbox } = await setUp({ '.env': 'A=1\n' });
    sandbox.write({ 'a.txt': 'edited', '.env': 'A=2\n' });
    const { status, stderr } = await sandbox.ktrdr(['sandbox', 'destroy'], { input: 'n\n' });
    expect(status).toBe(1);
    for (const line of [
      `Worktree: ${sandbox.path}`,
      '1 uncommitted file (a.txt)',
      'Kept outside git: .env',
      `Kept: branch ${sandbox.id}`,
    ]) {
      expect(stderr).toContain(line);
    }
    expect(sandbox.read('a.txt')).toBe('edited');
  });

  test('a clean sandbox needs no engine and no rescue, keeps its branch, and frees its name', async () => {
    const { world, project, sandbox } = await setUp({ '.env': 'A=1\n' });
    await sandbox.commit({ 'a.txt': 'committed' });
    expect(await destroy(sandbox)).toEqual({ id: sandbox.id, name: 'a', folderKept: false });
    expect(tracesOf(world, project)).toEqual([]);
    expect((await project.createSandbox('a')).read('a.txt')).toBe('committed');
  });

  test('the printed command brings back every kind of uncommitted work', async () => {
    const { world, project, sandbox } = await setUp({ 'hidden.txt': '', 'skipped.txt': '', 'was-file': '' });
    await sandbox.git('checkout', '--quiet', '--detach');
    await sandbox.commit({ 'detached.txt': 'd' });
    sandbox.write({ 'a.txt': 'staged' });
    await sandbox.git('add', 'a.txt');
    await sandbox.git('update-index', '--assume-unchanged', 'hidden.txt');
    await sandbox.git('update-index', '--skip-worktree', 'skipped.txt');
    for (const gone of ['b.txt', 'was-file', 'dir']) rmSync(join(sandbox.path, gone), { recursive: true });
    symlinkSync('was-file', join(sandbox.path, 'dir'));
    const edits = {
      'a.txt': 'A',
      'hidden.txt': 'h',
      'skipped.txt': 's',
      'was-file/in': 'i',
      '-n ew\n$é.txt': 'n',
    };
    sandbox.write(edits);
    await sandbox.git('add', '--intent-to-add', '--', '-n ew\n$é.txt');

    const { rescued } = await destroy(sandbox);
    expect((await world.sh(rescued?.command ?? 'false')).status).toBe(0);
    const back = world.at(readdirSync(world.path).find((name) => name.includes('rescued')) ?? '');
    for (const [file, text] of Object.entries({ ...edits, 'detached.txt': 'd', 'dir/in': 'i' }))
      expect(back.read(file)).toBe(text);
    expect(back.has('b.txt')).toBe(false);
    expect(await project.git('show', `${rescued?.ref}^2:a.txt`)).toBe('staged');
  });

  test("a file whose name isn't UTF-8 is rescued", async ({ skip }) => {
    skip(process.platform !== 'linux', 'Only Linux allows such a name');
    const { project, sandbox } = await setUp();
    writeFileSync(Buffer.concat([Buffer.from(`${sandbox.path}/caf`), Buffer.of(0xe9)]), 'latin');
    const { rescued } = await destroy(sandbox);
    expect(await project.git('ls-tree', '--name-only', rescued?.ref ?? '')).toContain('"caf\\351"');
  });

  test('a stopped rebase keeps its conflict and its autostash', async () => {
    const { project, sandbox } = await setUp();
    await project.commit({ 'a.txt': 'theirs' });
    await sandbox.commit({ 'a.txt': 'ours' });
    sandbox.write({ 'b.txt': 'put aside' });
    expect((await sandbox.run('git', ['rebase', '--autostash', 'main'])).status).toBe(1);
    const { rescued } = await destroy(sandbox);
    expect(await project.git('show', `${rescued?.ref}:a.txt`)).toMatch(/theirs[\s\S]*ours/);
    expect(await project.git('show', `${rescued?.ref}^2^2:b.txt`)).toBe('put aside');
  });

  test('what a sparse checkout leaves out is no work', async () => {
    const { sandbox } = await setUp();
    await sandbox.git('sparse-checkout', 'set', 'other');
    expect(sandbox.has('dir')).toBe(false);
    expect((await destroy(sandbox)).rescued).toBeUndefined();
  });

  test('edited ignored files are kept outside git, for the user alone', async () => {
    const { world, project, sandbox } = await setUp({
      'ktrdr.yaml': { copy: ['local'] },
      '.env': 'A=1\n',
      'local/edited': '1',
      'local/untouched': '1',
    });
    sandbox.write({
      '.env': 'A=secret\n',
      'local/edited': '22',
      '.env.sandbox': `${sandbox.read('.env.sandbox')}MINE=1\n`,
    });
    const kept = world.at((await destroy(sandbox)).keptFiles ?? '');
    expect(readdirSync(kept.path, { recursive: true, encoding: 'utf8' }).sort()).toEqual([
      '.env',
      '.env.sandbox',
      'local',
      'local/edited',
    ]);
    expect(kept.read('.env')).toBe('A=secret\n');
    expect(statSync(kept.path).mode & 0o777).toBe(0o700);
    expect(await rescueRefs(project)).toEqual([]);
  });
});

describe('what stops it', () => {
  test('a nested repository, wherever it is', async () => {
    const { sandbox } = await setUp();
    const places = ['untracked/deep', 'local/tools/clone', 'dir'];
    for (const place of places) await sandbox.git('init', '--quiet', place);
    const { status, stderr } = await sandbox.ktrdr(DESTROY);
    expect(status).toBe(1);
    for (const place of places)
      expect(stderr).toContain(`${join(sandbox.path, place)} is a nested repository`);
    await sandbox.ktrdrOk(['sandbox', 'env']);
    expect(await destroy(sandbox, '--keep-worktree')).toMatchObject({ folderKept: true });
    expect(sandbox.has('dir/.git')).toBe(true);
  });

  test("a submodule's changes or commits, but not a clean one", async () => {
    const world = testWorld();
    const library = await world.project({ 'lib.txt': 'lib' }, 'library');
    const project = await world.project(FILES);
    await project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.path, 'vendor/lib');
    await project.commit();
    const sandbox = await project.createSandbox('a');
    const submodule = sandbox.at('vendor/lib');
    expect(submodule.read('lib.txt')).toBe('lib');

    submodule.write({ 'lib.txt': 'edited' });
    expect((await sandbox.ktrdr(DESTROY)).stderr).toContain('is a submodule with uncommitted changes');
    await submodule.commit();
    expect((await sandbox.ktrdr(DESTROY)).stderr).toContain('vendor/lib has commits that no remote has');
    await submodule.git('push', '--quiet', 'origin', 'HEAD:refs/heads/saved');
    const commit = await submodule.git('rev-parse', 'HEAD');
    expect(await project.git('rev-parse', `${(await destroy(sandbox)).rescued?.ref}:vendor/lib`)).toBe(
      commit,
    );
    expect(tracesOf(world, project)).toEqual([]);
  });

  test('a worktree that the user locked, even while its folder is away', async () => {
    const { world, project, sandbox } = await setUp();
    await project.git('worktree', 'lock', sandbox.path);
    expect((await sandbox.ktrdr(DESTROY)).stderr).toContain(`worktree unlock ${sandbox.path}`);
    await world.sh(`mkdir drive && mv ${sandbox.id} drive`);
    expect((await project.ktrdrOk(['sandbox', 'prune', '--force'])).stderr).toContain('is locked');
    expect((await project.ktrdr(['sandbox', 'create', 'a'])).stderr).toContain('is locked');
    await world.sh(`mv drive/${sandbox.id} .`);
    expect(await sandbox.git('status', '--porcelain')).toBe('');
  });
});

describe("folders that aren't ours", () => {
  test('an adopted clone or worktree stays, with its files as they were', async () => {
    const { world, project } = await setUp({ '.env': 'A=1\n' });
    await project.git('worktree', 'add', '--quiet', '../ktrdr--mine');
    for (const folder of [world.at('ktrdr--mine'), project]) {
      await folder.ktrdrOk(['sandbox', 'init']);
      expect(await destroy(folder)).toMatchObject({ folderKept: true });
      expect([folder.has('a.txt'), folder.has('.env.sandbox')]).toEqual([true, false]);
    }
    expect(project.read('.env')).toBe('A=1\n');
  });

  test("another repository, or a symlink, in a deleted sandbox's place", async () => {
    const { world, project, sandbox } = await setUp();
    rmSync(sandbox.path, { recursive: true });
    await world.git('clone', '--quiet', project.path, sandbox.path);
    expect((await sandbox.ktrdr(['sandbox', 'env'])).stderr).toContain('no longer holds sandbox a');
    expect(await destroy(sandbox)).toMatchObject({ folderKept: true });

    const second = await project.createSandbox('b');
    cpSync(second.path, join(world.path, 'backup'), { recursive: true });
    rmSync(second.path, { recursive: true });
    symlinkSync('backup', second.path);
    expect(await destroy(project, 'b')).toMatchObject({ folderKept: true });
    expect([sandbox.has('a.txt'), world.has('backup/a.txt')]).toEqual([true, true]);
  });

  test('what a symlink inside it points to', async () => {
    const { project, sandbox } = await setUp();
    mkdirSync(join(sandbox.path, 'local'));
    symlinkSync(project.path, join(sandbox.path, 'local', 'link'));
    await destroy(sandbox);
    expect([sandbox.has(), project.has('a.txt')]).toEqual([false, true]);
  });
});
