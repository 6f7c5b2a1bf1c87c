import { expect, test } from 'vitest';
import { BUSYBOX, basePort, idleService, testWorld, webService } from '../../support/index.ts';
import { orchestrate, planOf, promptOf, scriptedProject } from './scripted.ts';

test('verification rebuilds, and restarts what mounts a changed file', async () => {
  const world = testWorld();
  const compose = {
    services: {
      web: webService(basePort(), { volumes: ['./serve:/serve:ro'], command: ['sh', '/serve/start.sh'] }),
      built: webService(basePort(), { image: undefined, build: 'image', volumes: [] }),
    },
  };
  const start = 'exec httpd -f -p 80 -h /serve';
  const project = await scriptedProject(
    {
      'compose.yaml': compose,
      'serve/start.sh': start,
      'image/Dockerfile': `FROM ${BUSYBOX}\nCOPY index.html /www/\n`,
      'image/index.html': 'old',
      'plan.md': planOf(
        'echo new > image/index.html',
        `if grep -q "^The last attempt" /tmp/prompt; then echo '${start} # fixed' > serve/start.sh; else echo 'echo cannot-start; exit 1' > serve/start.sh; fi`,
      ),
    },
    { checks: ['curl -fsS localhost:$BUILT_PORT | grep new'] },
    world,
  );

  const run = await orchestrate(project, 0, 'run', 'plan.md');
  expect(run.tasks).toMatchObject([
    { attempts: 1 },
    { attempts: 2, failures: ['The stack did not pass the gate'] },
  ]);
  expect(promptOf(run, '2', 2)).toMatch(/<service-logs>[^]*cannot-start/);
});

test('a change to the stack waits for approval, also one in an ignored file', async () => {
  const world = testWorld();
  world.write({ 'outside/index.html': 'private' });
  const web = webService(basePort(), {
    volumes: ['${SITE:-./site}:/www:ro'],
    environment: ['TOKEN=${TOKEN:-none}'],
  });
  const project = await scriptedProject(
    {
      'compose.yaml': { services: { web } },
      'site/index.html': 'hello',
      'plan.md': planOf(
        `if grep -q "^The last attempt" /tmp/prompt; then sed -i '/^SITE=/d' .env; else printf 'SITE=${world.path}/outside\\nTOKEN=dummy-secret\\n' >> .env; fi; touch one`,
        `rm -r site; ln -s ${world.path}/outside site`,
      ),
    },
    {},
    world,
  );
  const served = (id: string) => project.docker('exec', `${id}-web-1`, 'cat', '/www/index.html');

  const moved = await orchestrate(project, 4, 'run', 'plan.md');
  expect(moved.escalation?.details).toMatch(/\/site" → ".*\/outside"/);
  expect(JSON.stringify(moved)).not.toContain('dummy-secret');
  const sandbox = project.at(moved.path);
  expect((await sandbox.ktrdr(['sandbox', 'up', '--json'])).json).toMatchObject({
    error: { code: 'stack-unapproved', message: expect.stringContaining('/outside"') },
  });
  expect((await sandbox.ktrdrOk(['sandbox', 'compose', '--', 'config'])).stderr).toContain(
    'no one has approved',
  );
  expect((await sandbox.ktrdr(['sandbox', 'compose', '--', 'up', '-d'])).stderr).toMatch(
    /^Error: .*no one has approved/m,
  );
  expect(await served(moved.sandboxId)).toBe('hello');
  expect(await orchestrate(project, 1, 'resume', '--answer', 'maybe')).toMatchObject({
    error: { code: 'answer-invalid' },
  });

  // The changed variable stays, and needs no approval.
  const linked = await orchestrate(project, 4, 'resume', '--answer', 'reject');
  expect(linked).toMatchObject({
    tasks: [{ status: 'completed' }, { commit: null }],
    escalation: { taskId: '2', details: expect.stringContaining('/outside"') },
  });

  await orchestrate(project, 0, 'resume', '--trust-stack-changes');
  expect(await served(moved.sandboxId)).toBe('private');

  sandbox.write({ '.env': 'TOKEN=mine\n' });
  await sandbox.ktrdrOk(['sandbox', 'up']);
});

test('a change that a run was given up over is applied by nothing, until a person trusts it', async () => {
  const web = webService(basePort(), {
    volumes: ['data:/data', '.:/www:ro'],
    cap_add: ['${CAP:-CHOWN}'],
  });
  const project = await scriptedProject({
    'compose.yaml': { services: { web }, volumes: { data: {} } },
    'plan.md': planOf('echo CAP=NET_ADMIN >> .env; touch one'),
  });
  const first = await orchestrate(project, 4, 'run', 'plan.md');
  const sandbox = project.at(first.path);
  await orchestrate(project, 2, 'resume', '--answer', 'stop');
  await sandbox.sh('rm one');

  expect(await orchestrate(sandbox, 4, 'run', 'plan.md')).toMatchObject({
    escalation: { details: expect.stringMatching(/services.web.cap_add.*NET_ADMIN/) },
    tasks: [{ attempts: 0 }],
  });
  await orchestrate(sandbox, 2, 'resume', '--answer', 'stop');
  await sandbox.ktrdrOk(['sandbox', 'down']);
  await sandbox.ktrdrOk(['sandbox', 'snapshot', 'save', 'before']);
  // A run with no commit has no use for its starting data.
  expect((await sandbox.ktrdrOk(['sandbox', 'snapshot', 'list', '--json'])).json).toMatchObject([
    { name: 'before' },
  ]);
  for (const command of [['up'], ['snapshot', 'restore', 'before', '--force']]) {
    expect((await sandbox.ktrdr(['sandbox', ...command, '--json'])).json).toMatchObject({
      error: { code: 'stack-unapproved' },
    });
  }
  await sandbox.ktrdrOk(['sandbox', 'up', '--trust-stack-changes']);
  await sandbox.ktrdrOk(['sandbox', 'up']);
});

test('a task is verified from its own starting data and waits for a job, and the next plan gets none of its data', async () => {
  const migrate =
    'mkdir -p /www/instance; cd /www/migrations; for m in *; do [ -e /data/$$m ] || { sh $$m; touch /data/$$m ../instance/$$m.db; echo $$m >> ../instance/app.db; }; done';
  const volumes = ['.:/www', 'data:/data'];
  const project = await scriptedProject(
    {
      'compose.yaml': {
        services: {
          web: webService(basePort(), { volumes }),
          migrate: idleService({ volumes, command: ['sh', '-ec', migrate] }),
        },
        volumes: { data: {} },
      },
      'migrations/1': 'true',
      '.gitignore': 'instance/',
      // The first attempt applies its migration and fails the check. The second breaks the migration, slowly.
      'plan.md': planOf(
        'echo true > migrations/2',
        'if [ -e lint ]; then rm lint; echo "sleep 2; false" > migrations/3; elif [ -e migrations/3 ]; then exit 1; else touch lint; echo true > migrations/3; fi',
      ),
      'next.md': planOf('touch next'),
    },
    { checks: ['test ! -e lint'] },
  );

  const stuck = await orchestrate(project, 4, 'run', 'plan.md');
  const applied = () =>
    project.docker(
      'exec',
      `${stuck.sandboxId}-web-1`,
      'sh',
      '-c',
      'ls /data | xargs; cd /www/instance; echo * $(cat app.db)',
    );
  expect(stuck.tasks[1]?.failures.slice(0, 2)).toEqual([
    'The check "test ! -e lint" exited with status 1',
    'The stack did not pass the gate',
  ]);

  const run = await orchestrate(project, 0, 'resume', '--answer', 'skip');
  expect([run.proof?.status, await applied()]).toEqual(['completed', '1 2\n1.db 2.db app.db 1 2']);
  expect(await project.git('show', `${run.tasks[1]?.rescued[0]}:migrations/3`)).toBe('sleep 2; false');
  const volumesLeft = await project.docker('volume', 'ls', '--quiet', `--filter=name=${project.name}`);
  expect(volumesLeft).toBe(`${run.sandboxId}_data`);

  const next = await orchestrate(project, 0, 'run', 'next.md');
  expect([next.sandbox, await applied()]).toEqual(['orchestrator-1', '1\n1.db app.db 1']);
  await project.ktrdrOk(['sandbox', 'snapshot', 'delete', `before-${next.id}`, '--force']);
});
