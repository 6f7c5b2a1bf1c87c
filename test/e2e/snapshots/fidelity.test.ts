import { beforeAll, describe, expect, test } from 'vitest';
import COPY from '../../../src/docker/copy/copy.sh?raw';
import { type CopyRequest, copyVolumes } from '../../../src/docker/copy/copy.ts';
import { finishCopy } from '../../../src/docker/copy/guard.ts';
import { findTools, type Tools } from '../../../src/docker/copy/tools.ts';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { BUSYBOX, NODE, sharedWorld } from '../../support/index.ts';

const FILL = `
echo text > file; ln file hard; ln -s file link; ln -s /nowhere dangling; mkfifo fifo
mkdir -m 2750 'a folder'; echo odd > "a folder/-line
break"; echo hidden > .hidden
truncate -s 24M 'a folder/sparse'; printf '\\n' | dd of='a folder/sparse' bs=1 seek=9000000 conv=notrunc status=none
echo end >> 'a folder/sparse'; ln 'a folder/sparse' sparse-link; truncate -s 2M hollow
chown 999:998 file 'a folder' sparse-link; chown -h 12:13 link; touch setuid; chown 5:5 setuid; chmod 4755 setuid; chmod 640 sparse-link
chown 70:71 .; chmod 700 .; find . -type f -exec touch -d 2020-01-01 {} +`;

const OLD = `
mkdir old .old file; touch old/file; chmod 2777 .
for name in large '.old/-a "large"
one' 'file/*'; do head -c 1000000 /dev/urandom > "$name"; done; ln large old/large`;

const DESCRIBE = `
{ find . -type f -printf '%p %U:%G %m %n %s %TF\\n'; find . ! -type f -printf '%p %y %U:%G %m %l\\n'
  find . -type f -exec md5sum {} +; } | sort; du -sk .`;

describe('a copy between volumes', NEEDS_CGROUPS, () => {
  const world = sharedWorld();
  const from = `${world.tag}-source`;
  const inVolume = (volume: string, script: string) =>
    world.docker(
      'run',
      '--rm',
      '--network=none',
      `--volume=${volume}:/v`,
      '--workdir=/v',
      NODE,
      'sh',
      '-ec',
      script,
    );
  const contentOf = async (volume: string, before = '') => {
    const rows = (await inVolume(volume, before + DESCRIBE)).split('\n');
    return { kib: Number.parseInt(rows.pop() ?? '', 10), rows };
  };
  const copy = (to: string, tools: Tools, more?: Partial<CopyRequest>) =>
    copyVolumes({ engine: {}, pairs: [{ from, to }], tools, sandboxId: world.tag, ...more }, {});
  const startUser = (volume: string) =>
    world.docker(
      'run',
      '--detach',
      '--init',
      '--network=none',
      `--name=${volume}`,
      `--volume=${volume}:/v`,
      BUSYBOX,
      'sleep',
      'inf',
    );
  const gnuWith = async (name: string, change: string): Promise<Tools> => {
    const image = `${world.tag}-${name}`;
    world.write({ [`${name}/Dockerfile`]: `FROM ${NODE}\nRUN ${change}\n` });
    await world.docker('build', '--quiet', '--tag', image, name);
    return { image, kind: 'gnu' };
  };
  let original: string[];

  beforeAll(async () => {
    world.enter();
    original = (await contentOf(from, FILL)).rows;
  });

  describe.each([
    ['gnu', [BUSYBOX, NODE]],
    ['busybox', [BUSYBOX]],
  ])("with %s's cp", (kind, images) => {
    test.each(['idle', 'in-use'])(
      'keeps owners, modes, links and holes, and leaves nothing of a target that is %s',
      async (state) => {
        const tools = await findTools({}, images, {});
        expect(tools.kind).toBe(kind);
        const to = `${world.tag}-${kind}-${state}`;
        await inVolume(to, OLD);
        if (state === 'in-use') await startUser(to);
        await copy(to, tools);
        const { rows, kib } = await contentOf(to);
        expect(rows).toEqual(original);
        expect(kib).toBeLessThan(200);
      },
    );
  });

  test('uses a base image when the stack has none with a shell', async () => {
    const { image } = await gnuWith('no-shell', 'rm /bin/sh');
    const to = `${world.tag}-base`;
    await copy(to, await findTools({}, [image], {}), { newVolumeLabels: { purpose: 'test' } });
    expect((await contentOf(to)).rows).toEqual(original);
    expect(await world.docker('volume', 'inspect', '--format={{.Labels.purpose}}', to)).toBe('test');
    expect(await world.docker('ps', '--all', '--quiet', `--filter=volume=${from}`)).toBe('');
  });

  test('makes do with a sync that has no options', async () => {
    const to = `${world.tag}-old-sync`;
    await copy(to, await gnuWith('old', `printf '#!/bin/sh\\n[ $# = 0 ]' > /bin/sync`));
    expect((await contentOf(to)).rows).toEqual(original);
  });

  test("keeps the old data when the new can't be written to disk", async () => {
    const to = `${world.tag}-unwritten`;
    const old = await contentOf(to, OLD);
    await startUser(to);
    const failing = `rm /bin/sync && printf '#!/bin/sh\\necho I/O error >&2; exit 1' > /bin/sync && chmod +x /bin/sync`;
    await expect(copy(to, await gnuWith('failing', failing))).rejects.toThrow('I/O error');
    expect((await contentOf(to)).rows).toEqual(old.rows);
    expect(await world.docker('inspect', '--type=container', '--format={{.State.Status}}', to)).toBe(
      'running',
    );
  });

  test('frees a full disk while the services are still paused', async () => {
    const mounts = ['--tmpfs=/from/0', '--tmpfs=/to/0:size=1m'];
    const script =
      'head -c 2000000 /dev/urandom > /from/0/big; sh -c "$0" copy busybox 2>&1; echo "left: [$(ls -A /to/0)]"';
    const output = await world.docker(
      'run',
      '--rm',
      '--network=none',
      ...mounts,
      BUSYBOX,
      'sh',
      '-c',
      script,
      COPY,
    );
    expect(output).toContain('No space left');
    expect(output).toContain('left: []');
  });

  test('that 5304b98 committed, but did not swap in, is finished from its journal', async () => {
    const [to, helper] = [`${world.tag}-journalled`, `ktrdr-copy-${world.tag}`];
    await inVolume(to, `touch old; mkdir -p .${helper}/committed .${helper}/new; touch .${helper}/new/saved`);
    const tools = { image: BUSYBOX, kind: 'busybox' };
    const copy = {
      engine: {},
      pairs: [{ from, to }],
      expendable: false,
      tools,
      helper,
      sandboxId: world.tag,
    };
    const plan = { ...copy, pause: [], stop: [], restart: [] };
    const dead = { pid: process.pid, started: 'long ago' };
    world.write({ 'journal.json': JSON.stringify({ version: 1, plan, owner: dead, guard: dead }) });
    expect(await finishCopy(`${world.path}/journal.json`, {})).toBe(true);
    expect([await inVolume(to, 'ls -A'), world.has('journal.json')]).toEqual(['saved', false]);
  });
});
