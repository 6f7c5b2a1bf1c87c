import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findTools } from '../../../src/docker/copy/tools.ts';
import { testWorld } from '../../support/index.ts';

test('on an engine with no images, busybox is pulled, or the error says to', async () => {
  const world = testWorld().enter();
  const socket = join(world.path, 'engine.sock');
  const server = createServer((_, response) => response.setHeader('api-version', '1.44').end('[]'));
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());
  const engine = { DOCKER_HOST: `unix://${socket}` };

  world.write({ 'home/bin/docker': '#!/bin/sh\necho "$@" > "$HOME/called"' });
  expect(await findTools(engine, [], {})).toEqual({ image: 'busybox', kind: 'busybox' });
  expect(world.read('home/called')).toBe('pull busybox\n');

  world.write({ 'home/bin/docker': '#!/bin/sh\necho offline >&2; exit 1' });
  await expect(findTools(engine, [], {})).rejects.toMatchObject({
    code: 'no-image',
    message: expect.stringContaining('offline'),
    hint: expect.stringContaining('docker pull busybox'),
  });
});
