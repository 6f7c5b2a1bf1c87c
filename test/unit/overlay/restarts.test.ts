import { expect, test } from 'vitest';
import { type ComposeService, restartPolicyOf } from '../../../src/docker/model.ts';
import { closed, overlayOf } from './support.ts';

const ROOT = '/code/shop--a';

const bind = (source: string, read_only = false) => ({ type: 'bind', source, target: '/mnt', read_only });
const always = (service: ComposeService) => ({ restart: 'always', ...service });

test('Docker restarts no service of an untrusted sandbox with a mount that could be replaced', () => {
  const replaceable = {
    subfolder: always({ volumes: [bind(`${ROOT}/src`, true)] }),
    inMain: always({ volumes: [bind('/code/shop/src')] }),
    belowWritable: always({ volumes: [bind('/srv/files/public', true)] }),
    boundVolume: always({ volumes: [{ type: 'volume', source: 'bound', target: '/mnt' }] }),
    secret: always({ secrets: [{ source: 'key' }] }),
    config: always({ configs: [{ source: 'site' }] }),
    inherited: always({ volumes_from: ['subfolder:ro'] }),
  };
  const safe = {
    whole: always({ volumes: [bind(ROOT)] }),
    writer: always({ volumes: [bind('/srv/files')] }),
    outside: always({ volumes: [bind('/srv/reference', true)] }),
    volume: always({ volumes: [{ type: 'volume', source: 'data', target: '/mnt' }] }),
    noPolicy: { volumes: [bind(`${ROOT}/src`)] },
  };
  const model = {
    services: { ...replaceable, ...safe },
    volumes: {
      data: { name: 'shop--a_data' },
      bound: { name: 'shop--a_bound', driver_opts: { type: 'none', o: 'bind', device: `${ROOT}/data` } },
    },
    secrets: { key: { file: `${ROOT}/key.txt` } },
    configs: { site: { file: `${ROOT}/site.conf` } },
  };
  const turnedOff = ({ services }: ReturnType<typeof overlayOf>) =>
    Object.keys(services).filter((name) => services[name]?.restart === 'no');
  expect(turnedOff(overlayOf(model, { closed })).sort()).toEqual(Object.keys(replaceable).sort());
  expect(turnedOff(overlayOf(model))).toEqual([]);
});

test.each<[ComposeService, ReturnType<typeof restartPolicyOf>]>([
  [{}, undefined],
  [{ restart: 'unless-stopped' }, { onlyOnFailure: false, maxRestarts: Infinity }],
  [{ restart: 'on-failure:3' }, { onlyOnFailure: true, maxRestarts: 3 }],
  [{ restart: 'always', deploy: { restart_policy: { condition: 'none' } } }, undefined],
  [
    { deploy: { restart_policy: { condition: 'on-failure', max_attempts: 2 } } },
    { onlyOnFailure: true, maxRestarts: 2 },
  ],
])('the restart policy of %j', (app, policy) => {
  expect(restartPolicyOf({ name: 'shop', services: { app } }, 'app')).toEqual(policy);
});
