import { expect, test } from 'vitest';
import { BUSYBOX, sharedWorld } from '../../support/index.ts';

const world = sharedWorld();
const tag = `agent-${world.tag}`;

test('the shipped Dockerfile builds on a base whose installers only say what they were asked', async () => {
  const base = `base-${world.tag}`;
  const standIn = '#!/bin/sh\necho "asked: $(basename "$0") $*"\n';
  world.write({
    ...Object.fromEntries(
      ['apt-get', 'python3', 'npm', 'claude'].map((name) => [`base/bin/${name}`, standIn]),
    ),
    'base/Dockerfile': `FROM ${BUSYBOX}\nCOPY bin /usr/local/bin\n`,
  });
  await world.docker('build', '--quiet', '--tag', base, 'base');

  const flags = ['--base', base, '--tag', tag, '--claude-code-version', '1.2.3', '--no-cache', '--json'];
  const { json, stderr } = await world.ktrdrOk(['agent', 'build', ...flags]);
  expect(json).toEqual({ image: tag });
  expect(stderr).toMatch(/asked: apt-get install .* curl git .* make .* python3/);
  expect(stderr).toMatch(/asked: python3 -m pip install .* uv/);
  expect(stderr).toMatch(/asked: npm install --global .*claude-code@1\.2\.3/);
  expect(await world.docker('image', 'ls', '--quiet', tag)).not.toBe('');
});

test('a build that fails says what it needs', async () => {
  const { status, stderr } = await world.ktrdr(['agent', 'build', '--base', BUSYBOX, '--tag', tag]);
  expect(status).toBe(1);
  expect(stderr).toContain('apt-get: not found');
  expect(stderr).toContain('ktrdr agent build --base IMAGE');
});
