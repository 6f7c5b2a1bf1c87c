import { expect, test } from 'vitest';
import { overlaps, parseBlock } from '../../../src/system/cidr.ts';
import { idleService, testWorld } from '../../support/index.ts';
import { modelOf, plainModelOf } from './support.ts';

test('a subnet that the engine has given away since create is replaced, and IPv6 addresses move too', async () => {
  const world = testWorld();
  const dualStack = { enable_ipv6: true, ipam: { config: [{ subnet: 'fd12:3456::/64' }] } };
  const project = await world.project({
    'compose.yaml': {
      services: { app: idleService({ networks: { front: {}, back: { ipv6_address: 'fd12:3456::10' } } }) },
      networks: { front: {}, back: dualStack },
    },
  });
  const sandbox = await project.createSandbox('a');
  const { networks: planned } = await modelOf(sandbox);
  const taken = planned?.front?.ipam?.config?.[0]?.subnet ?? '';
  expect(taken).toMatch(/\/24$/);
  await world.docker('network', 'create', `--subnet=${taken}`, `other-${world.tag}`);

  await sandbox.ktrdrOk(['sandbox', 'up']);
  const format = '--format={{range .IPAM.Config}}{{.Subnet}}{{end}}';
  const actual = await world.docker('network', 'inspect', format, `${sandbox.id}_front`);
  expect(overlaps(parseBlock(actual), parseBlock(taken))).toBe(false);
  const { networks, services } = await plainModelOf(sandbox);
  expect(networks).toMatchObject({ front: { ipam: { config: [{ subnet: actual }] } }, back: planned?.back });

  const address = services.app?.networks?.back?.ipv6_address ?? '';
  expect(address).toMatch(/^fd6b:.*::10$/);
  expect(await world.docker('exec', await sandbox.container('app'), 'ip', 'address')).toContain(address);
});
