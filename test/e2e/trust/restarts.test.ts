import { test } from 'vitest';
import { hasCgroups } from '../../../src/docker/capabilities.ts';
import { restartServices } from '../../../src/sandbox/apply/start.ts';
import { distrustSandbox } from '../../../src/sandbox/distrust.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import type { ApprovedContainers } from '../../../src/sandbox/trust/approval.ts';
import { BUSYBOX, eventually, idleService, testWorld } from '../../support/index.ts';
import { hourly, inspect, STAY, script, until } from '../gate/stack.ts';

const CANNOT_PAUSE = "this engine can't pause";
const volumes = ['.:/w', './public:/public'];
const failsUntilRun = (run: number, file: string) =>
  `echo >>${file}; [ $(wc -l <${file}) -ge ${run} ] || exit 3`;

test('the gate restarts a service with a mounted subfolder, and never onto a symlink', async ({
  expect,
  skip,
}) => {
  skip(!(await hasCgroups({}, {})), CANNOT_PAUSE);
  const world = testWorld().enter();
  world.write({ 'private/page': 'Private\n' });
  const swap = `if [ -e swap ] && [ ! -L public ]; then mv public was; ln -s ${world.path}/private public; exit 4; fi`;
  const services = {
    api: script(`cat /public/page; ${swap}; ${failsUntilRun(3, 'api.runs')}; touch /ready; ${STAY}`, {
      volumes,
      restart: 'always',
      healthcheck: hourly('test -e /ready && test ! -e /w/swap'),
      network_mode: 'none',
    }),
    job: script(failsUntilRun(2, 'job.runs'), {
      volumes,
      deploy: { restart_policy: { condition: 'on-failure', max_attempts: 2 } },
      network_mode: 'none',
    }),
    whole: idleService({
      volumes: ['.:/w'],
      restart: 'always',
      depends_on: { job: { condition: 'service_completed_successfully' } },
      network_mode: 'none',
    }),
  };
  const project = await world.project({ 'compose.yaml': { services }, 'public/page': 'Public\n' });
  const a = await project.createSandbox('a');
  await distrustSandbox(await findSandbox({ cwd: a.path }));

  const { stderr } = await a.ktrdrOk(['sandbox', 'up']);
  expect(stderr).toMatch(/api: restarting[^]*api: ready/);
  expect([a.read('api.runs'), a.read('job.runs')]).toEqual(['\n\n\n', '\n\n']);
  const policyOf = (service: string) => inspect(a, service, '{{.HostConfig.RestartPolicy.Name}}');
  expect(await Promise.all(Object.keys(services).map(policyOf))).toEqual(['no', 'no', 'always']);

  // At its next start, the service replaces its own mount and crashes.
  const api = await a.container('api');
  await a.docker('stop', api);
  a.write({ swap: '' });
  const refused = await a.ktrdr(['sandbox', 'up']);
  expect(refused.status).toBe(2);
  expect(refused.stderr).toMatch(/could not start: The path public leads through a symlink/);
  expect(await inspect(a, 'api', '{{.State.Status}}')).toBe('exited');
  expect(await a.docker('logs', api)).toMatch(/^(Public\n?){4}$/);
});

test('no start or build reads a marker outside the folder, while a service keeps swapping a link', async ({
  expect,
  skip,
}) => {
  const world = testWorld().enter();
  world.write({ 'private/page': 'Private\n' });
  const point = (target: string) => `ln -s ${target} next; mv -T next public`;
  const show = `cat /public/page; ${STAY}`;
  const offline = { network_mode: 'none' };
  const compose = {
    services: {
      swapper: script(
        `${until('go')}; while [ -e go ]; do ${point(`${world.path}/private`)}; ${point('real')}; done; touch done; ${STAY}`,
        offline,
      ),
      // Only Compose's own start can give it this config.
      web: script(`cat /greeting; ${show}`, {
        ...offline,
        volumes: ['./public:/public:ro'],
        configs: ['greeting'],
        depends_on: ['swapper'],
      }),
      bound: script(show, { ...offline, image: undefined, build: 'image', volumes: ['bound:/public:ro'] }),
    },
    configs: { greeting: { content: 'Hello\n' } },
    volumes: { bound: { driver: 'local', driver_opts: { type: 'none', o: 'bind', device: './public' } } },
  };
  const project = await world.project({
    'compose.yaml': compose,
    'real/page': 'Public\n',
    'image/Dockerfile': `FROM ${BUSYBOX}\n`,
  });
  const a = await project.createSandbox('a');
  await a.sh('ln -s real public');
  const sandbox = await distrustSandbox(await findSandbox({ cwd: a.path }));
  const started = await a.ktrdr(['sandbox', 'up', '--no-wait']);
  if (!(await hasCgroups({}, {}))) expect(started.stderr).toContain("This engine can't pause swapper");
  skip(!(await hasCgroups({}, {})), CANNOT_PAUSE);
  expect(started.status, started.stderr).toBe(0);
  const ids = [await a.container('web'), await a.container('bound')];
  expect(await a.docker('logs', ids[0])).toMatch(/^Hello\nPublic/);
  expect((await a.ktrdr(['sandbox', 'compose', '--', 'restart'])).stderr).toContain('could replace a path');

  a.write({ go: '' });
  const approved = { sandbox } as ApprovedContainers;
  const outcomes = new Set<string>();
  for (let round = 0; round < 6 || outcomes.size < 2; round++) {
    const restarting = restartServices({ ...approved, ids: [ids[round % 2]] });
    outcomes.add(
      await restarting.then(
        () => 'started',
        ({ code }) => code,
      ),
    );
  }
  expect([...outcomes].sort()).toEqual(['link-untrusted', 'started']);
  for (const id of ids) expect(await a.docker('logs', id)).not.toContain('Private');
  await a.sh('rm go');
  await eventually(() => expect(a.has('done')).toBe(true));

  // Writers are paused for a build too, and run again even after kill -9.
  const state = () => inspect(a, 'swapper', '{{.State.Status}}');
  a.write({ 'image/Dockerfile': `FROM ${BUSYBOX}\nRUN sleep 60\n` });
  const building = a.spawnKtrdr(['sandbox', 'up', '--build']);
  await building.waitFor('sleep 60');
  expect(await state()).toBe('paused');
  await building.killGroup('SIGKILL');
  await eventually(async () => expect(await state()).toBe('running'));
});
