import { test } from 'vitest';
import { distrustSandbox } from '../../../src/sandbox/distrust.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { idleService, testWorld } from '../../support/index.ts';
import { hourly, inspect, STAY, script } from '../gate/stack.ts';

const volumes = ['.:/w', './public:/public'];
const failsUntilRun = (run: number, file: string) =>
  `echo >>${file}; [ $(wc -l <${file}) -ge ${run} ] || exit 3`;

test('the gate restarts a service with a mounted subfolder, and never onto a symlink', async ({ expect }) => {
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
  expect(refused.stderr).toMatch(/could not start: .*the mount public leads through a symlink/);
  expect(await inspect(a, 'api', '{{.State.Status}}')).toBe('exited');
  expect(await a.docker('logs', api)).toMatch(/^(Public\n?){4}$/);
});
