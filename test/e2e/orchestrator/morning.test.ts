import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUSYBOX, basePort, eventually, testWorld, webService } from '../../support/index.ts';
import { orchestrate, planOf, promptOf, scriptedProject } from './scripted.ts';

const FAKE_GPG = '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed\n';

test('a detached run is followed and steered, then redone, rebased and finished, with signed commits', async () => {
  const world = testWorld();
  const db = { image: BUSYBOX, init: true, command: 'sleep 9999', volumes: ['data:/data'] };
  const task =
    'date +%N >> one; git add one; git commit -qm wip; echo At work; grep -q "^The person" /tmp/prompt || sleep 99';
  const project = await scriptedProject(
    {
      'compose.yaml': { services: { web: webService(basePort()), db }, volumes: { data: {} } },
      'plan.md': planOf(task),
    },
    { checks: [{ service: 'db', run: 'test -e /data/seed' }], commit: { message: '{type}: {title}' } },
    world,
  );
  const sandbox = await project.createSandbox('mine', '--up');
  await sandbox.ktrdrOk(['sandbox', 'exec', 'db', '--', 'touch', '/data/seed']);
  world.write({ gpg: FAKE_GPG });
  await world.sh('chmod +x gpg');
  await project.sh(`git config commit.gpgSign true; git config gpg.program ${join(world.path, 'gpg')}`);

  const start = ['run', 'plan.md', '--sandbox', 'mine', '--detach'];
  expect(await orchestrate(project, 1, ...start, '--agent', 'claude')).toHaveProperty('error.code');
  expect(await orchestrate(project, 0, ...start)).toMatchObject({ status: 'running' });
  const logs = project.spawnKtrdr(['orchestrator', 'logs', '-f']);
  await eventually(() => expect(logs.output).toContain('At work'), 120_000);
  await orchestrate(project, 0, 'tell', 'No need to wait');
  expect(await orchestrate(project, 0, 'pause')).toMatchObject({ status: 'interrupted', paused: true });
  expect(await logs.result).toMatchObject({ status: 0, stdout: expect.stringContaining('Run paused') });
  const run = await orchestrate(project, 0, 'resume');
  expect(promptOf(run, '1', 2)).toContain('No need to wait');

  await orchestrate(project, 0, 'redo', '--task', '1', '--advice', 'Once more');
  await project.sh('echo upstream > index.html; git commit -qam Upstream');
  const { stdout } = await project.ktrdrOk(['orchestrator', 'finish', '--onto', 'main']);
  expect(stdout).toContain(`push --set-upstream origin ${run.branch}`);
  expect(await sandbox.git('log', '--format=%s')).toBe(
    'feat: Step 1 (revised)\nfeat: Step 1\nUpstream\nStart',
  );
  expect((await sandbox.git('log', '--format=raw', 'main..')).match(/^gpgsig/gm)).toHaveLength(2);
  expect(await sandbox.git('status', '--porcelain')).toBe('');
  expect(readFileSync(run.report, 'utf8')).toContain('the data that the run started with');
  expect((await sandbox.ktrdrOk(['sandbox', 'snapshot', 'list', '--json'])).json).toMatchObject([
    { name: `start-${run.id}` },
  ]);
}, 900_000);
