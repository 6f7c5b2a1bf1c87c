// What goes to a host, and what comes home, through a stand-in for ssh.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkedRun } from '../../../src/remote/transfer/checked.ts';
import type { Folder, SandboxJson } from '../../support/index.ts';
import { worldWithHost } from './support.ts';

const KEY = 'sk_live_4eC39HqLyjWDarjtT1zdp7dc';

async function createOnHost(project: Folder, name: string, ...flags: string[]) {
  const { json } = await project.ktrdrOk(['sandbox', 'create', name, '--host', 'big', ...flags, '--json']);
  const info = json as SandboxJson & { trusted: boolean };
  return Object.assign(project.at(info.path), { info });
}

test('commits come home marked, forward only, and never to a checkout or to a branch that was not given', async () => {
  const { world } = worldWithHost();
  const project = await world.project({ 'a.txt': '1' });
  const main = await project.git('rev-parse', 'main');
  const remote = await createOnHost(project, 'a', '--branch', 'fix');
  const look = async () => (await project.ktrdrOk(['sandbox', 'list'])).stderr;
  const send = () => project.ktrdrOk(['sandbox', 'snapshot', 'list', '--sandbox', 'a']);
  const tips = () => Promise.all([project, remote].map((folder) => folder.git('rev-parse', 'fix')));
  expect(await tips()).toEqual([main, main]);

  // The user's own commit goes there, and so does its amended form.
  await project.git('switch', '--quiet', 'fix');
  await project.commit({ 'a.txt': '2' });
  await send();
  project.write({ 'a.txt': '3' });
  await project.git('commit', '--quiet', '--all', '--amend', '--no-edit');
  await send();
  expect(remote.read('a.txt')).toBe('3');
  const [own] = await tips();

  await remote.commit({ 'b.txt': 'theirs' });
  await remote.git('update-ref', 'refs/heads/main', 'HEAD');
  await remote.git('tag', 'v9');
  project.write({ 'a.txt': 'uncommitted' });
  const said = await look();
  expect(said).toContain('Your fix was not moved, as it is checked out');
  expect(said).toContain('Your main was not moved');
  expect([await project.git('rev-parse', 'fix'), project.read('a.txt'), project.has('b.txt')]).toEqual([
    own,
    'uncommitted',
    false,
  ]);

  await project.git('switch', '--quiet', '--discard-changes', 'main');
  await look();
  const [home, theirs] = await tips();
  expect([home, await project.git('rev-parse', 'main'), await project.git('tag')]).toEqual([
    theirs,
    main,
    '',
  ]);
  expect((await project.createSandbox('theirs', '--base', 'fix')).info).toMatchObject({ trusted: false });
  expect((await project.createSandbox('own', '--base', 'fix~')).info).toMatchObject({ trusted: true });

  await remote.git('commit', '--quiet', '--amend', '--message', 'Rewritten');
  expect(await look()).toContain('git branch --force fix refs/ktrdr/hosts/big/heads/fix');
  expect(await look()).not.toContain('not moved');
  await send();
  expect(await tips()).toEqual([home, await project.git('rev-parse', 'refs/ktrdr/hosts/big/heads/fix')]);
  expect(await remote.git('log', '-1', '--format=%s')).toBe('Rewritten');
});

test("an untrusted sandbox's secrets stay here, and a trusted one gets the files of a local one", async () => {
  const { world, machine } = worldWithHost();
  const project = await world.project({ '.gitignore': 'node_modules\n' });
  project.write({
    '.git/info/exclude': '.env\ncerts/\nnotes.txt\n',
    '.env': `STRIPE_KEY=${KEY}\nMODE=dev\n`,
    'certs/api.key': `${KEY}-of-a-file\n`,
    'notes.txt': 'private',
    'node_modules/a/index.js': '',
    'ktrdr.yaml': { copy: ['certs'] },
  });
  await project.git('switch', '--quiet', '--create', 'agents');
  await project.git('commit', '--quiet', '--allow-empty', '--message', 'Unreviewed');
  project.write({ '.git/ktrdr/untrusted-commits': `${await project.git('rev-parse', 'HEAD')}\n` });
  await project.git('switch', '--quiet', 'main');
  const before = await project.sh('git status --porcelain --ignored; cat .git/info/exclude .env; ls .git');

  const untrusted = await createOnHost(project, 'u', '--branch', 'agents');
  expect(untrusted.info.trusted).toBe(false);
  expect(untrusted.read('.env')).toMatch(/STRIPE_KEY=sk_live_\w+\nMODE=dev/);
  expect(untrusted.has('certs/api.key')).toBe(true);
  expect((await machine.sh(`grep -rl ${KEY} . ${world.home}`)).stdout).toBe('');
  expect(await project.sh('git status --porcelain --ignored; cat .git/info/exclude .env; ls .git')).toEqual(
    before,
  );

  // The run has no engine to start on, but its plan is sent again with each later command.
  project.write({ 'plan.md': '---\ndesign: .env\n---\n## Task 1: Do it\n\nNow.\n' });
  await project.ktrdr(['orchestrator', 'run', 'plan.md', '--host', 'big']);
  await project.ktrdrOk(['sandbox', 'snapshot', 'list', '--sandbox', 'u']);
  expect((await machine.sh('grep -rl "design: .env" .')).stdout).toContain('plan.md');
  expect((await machine.sh(`grep -rl ${KEY} .`)).stdout).toBe('');

  const trusted = await createOnHost(project, 't');
  expect(trusted.read('.env')).toContain(KEY);
  expect([
    trusted.has('notes.txt'),
    trusted.has('node_modules'),
    await trusted.git('status', '--porcelain'),
  ]).toEqual([false, false, '']);
  expect((await machine.sh(`grep -rl ${KEY} ${join(untrusted.path, '..')}`)).stdout).toBe('');

  // Unreviewed commits make it untrusted, and it then gets no new secret.
  await project.git('branch', '--force', trusted.info.branch, 'agents');
  project.write({ '.env': `STRIPE_KEY=${KEY}-new\n` });
  expect((await project.ktrdr(['sandbox', 'sync', '--sandbox', 't'])).stderr).toContain('no more secrets');
  expect((await machine.sh(`grep -rl ${KEY}-new .`)).stdout).toBe('');
});

test('host remove refuses uncommitted work, which destroy brings home', async () => {
  const { world, machine } = worldWithHost();
  const origin = await world.project({ 'a.txt': '1' }, 'origin');
  await origin.commit({ 'a.txt': '2' });
  await origin.git('branch', 'theirs');
  await world.git('clone', '--quiet', '--depth=1', '--no-single-branch', `file://${origin.path}`, 'shallow');
  const project = world.at('shallow');
  const [edited, committed] = [
    await createOnHost(project, 'a', '--branch', 'theirs'),
    await createOnHost(project, 'b', '--base', 'origin/main'),
  ];
  edited.write({ 'new.txt': 'only there' });
  await committed.commit({ 'b.txt': 'b' });

  const refused = await project.ktrdr(['host', 'remove', 'big', '--force', '--json']);
  expect(refused.json).toMatchObject({
    error: { code: 'host-has-work', message: expect.stringContaining('Sandbox a has uncommitted work') },
  });
  const destroyed = await project.ktrdrOk(['sandbox', 'destroy', 'a'], { input: 'y\n' });
  const [ref] = /refs\/ktrdr\/hosts\/big\/rescue\/\S+/.exec(destroyed.stderr) ?? [];
  expect(await project.git('show', `${ref}:new.txt`)).toBe('only there');

  expect((await project.ktrdr(['host', 'remove', 'big'], { input: 'n\n' })).stderr).toContain(
    '1 sandbox (b)',
  );
  await project.ktrdrOk(['host', 'remove', 'big', '--force']);
  expect(await project.git('show', `${committed.info.branch}:b.txt`)).toBe('b');
  expect([
    readdirSync(join(machine.path, '.ktrdr/projects')),
    readdirSync(join(world.ktrdrHome, 'hosts')),
  ]).toEqual([[], []]);
});

test('host remove leaves no commit behind, and deletes no folder that destroy has kept', async () => {
  const { world } = worldWithHost();
  const project = await world.project({ 'a.txt': '1' });
  const remote = await createOnHost(project, 'a');
  const commit = (subject: string) => remote.git('commit-tree', '-p', 'HEAD', '-m', subject, 'HEAD^{tree}');
  const setRef = async (ref: string, subject: string) => remote.git('update-ref', ref, await commit(subject));

  await setRef('refs/heads/idea', 'Deleted');
  await setRef('refs/heads/draft', 'Rewritten');
  await project.ktrdrOk(['sandbox', 'list']);
  await remote.git('branch', '--delete', '--force', 'idea');
  await setRef('refs/heads/idea/two', 'In the way of a deleted branch');
  await setRef('refs/heads/draft', 'Its replacement');
  await setRef('refs/ktrdr/shelved/plan-1/2', 'Shelved');
  for (const text of ['Older stash', 'Newer stash']) {
    remote.write({ 'a.txt': text });
    await remote.git('stash', 'push', '--message', text);
  }

  remote.write({ 'new.txt': 'only there' });
  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force', '--keep-worktree']);
  expect((await project.ktrdr(['host', 'remove', 'big', '--force'])).stderr).toContain(
    `The folder ${remote.path} there belongs to no sandbox`,
  );
  rmSync(remote.path, { recursive: true });
  await project.ktrdrOk(['host', 'remove', 'big', '--force']);
  const subjects = await project.git('for-each-ref', '--format=%(subject)', 'refs/ktrdr/hosts/big');
  expect(subjects.replace(/^On \S+ /gm, '').split('\n')).toEqual(
    expect.arrayContaining([
      'Deleted',
      'Rewritten',
      'Its replacement',
      'In the way of a deleted branch',
      'Shelved',
      'Older stash',
      'Newer stash',
    ]),
  );
});

test('files that git keeps elsewhere stop a project from going to a host', async () => {
  const { world, machine } = worldWithHost();
  const project = await world.project({ '.gitattributes': '*.psd filter=lfs -text\n' });
  const { json } = await project.ktrdr(['sandbox', 'create', 'a', '--host', 'big', '--json']);
  expect(json).toMatchObject({
    error: { code: 'not-for-hosts', message: expect.stringContaining('Git LFS') },
  });
  expect(machine.read('ssh.log')).toBe('');
});

test("a run's id can't name a path here, and its text can't control a terminal", () => {
  const run = {
    id: 'plan-1',
    sandbox: 'a',
    sandboxId: 'shop--a',
    report: '/etc/passwd',
    host: null,
    title: '\x1b[2JHi',
  };
  expect(checkedRun({ host: 'big' }, run)).toMatchObject({
    host: 'big',
    title: '[2JHi',
    report: expect.stringMatching(/reports\/big\/plan-1\.md$/),
  });
  expect(() => checkedRun({ host: 'big' }, { ...run, id: '../../x' })).toThrow('sent a name');
});
