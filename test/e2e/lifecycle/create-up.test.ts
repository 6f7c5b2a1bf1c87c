import { expect, test } from 'vitest';
import { idleService, testWorld } from '../../support/index.ts';

test('when `create --up` is interrupted or fails its gate, the steps that it names start the sandbox', async () => {
  const world = testWorld();
  const app = idleService({
    network_mode: 'none',
    volumes: ['.:/w:ro'],
    healthcheck: { test: 'test -e /w/ready', interval: '1h' },
  });
  const project = await world.project({ 'compose.yaml': { services: { app } } });

  const creating = project.spawnKtrdr(['sandbox', 'create', 'a', '--up']);
  await creating.waitFor('Running: docker');
  const interrupted = await creating.killGroup('SIGINT');
  expect(interrupted.status).toBe(130);
  expect(interrupted.stderr).not.toContain('Repeat the command');

  await project.commit({ 'compose.yaml': { services: { app: { ...app, command: 'test -e /w/ready' } } } });
  const failed = await project.ktrdr(['sandbox', 'create', 'b', '--up', '--json']);
  expect(failed).toMatchObject({ status: 2, stderr: expect.stringContaining('ktrdr sandbox logs app') });
  expect(failed.json.error.hint).toMatch(/cd \S+--b\n[^]*'ktrdr sandbox up', not 'create'/);

  const [, cd, up] = /folder: (cd .*)\n[^]*there is '(.*?)'/.exec(interrupted.stderr);
  expect(await project.sh(`${cd} && touch ready && ${up}`)).toMatchObject({ status: 0 });
  // After kill -9 there is no message, so the refused repeat must name the step.
  expect((await project.ktrdr(['sandbox', 'create', 'a', '--up'])).stderr).toContain('ktrdr switch a');
});
