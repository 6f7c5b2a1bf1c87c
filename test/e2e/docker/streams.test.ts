import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { findSandbox, streamLogs } from '../../../src/index.ts';
import { eventually, idleService, type SandboxFolder, sharedWorld } from '../../support/index.ts';

const LINES = 20_000;
const world = sharedWorld();
let sandbox: SandboxFolder;

beforeAll(async () => {
  const service = (script: string) =>
    idleService({ network_mode: 'none', command: ['sh', '-c', `${script}; exec sleep 999`] });
  const services = { chatty: service(`seq ${LINES}`), counter: service('echo >>/starts; wc -l </starts') };
  sandbox = await (await world.project({ 'compose.yaml': { services } })).createSandbox('a', '--up');
});

test('logs wait for a slow reader, and lose nothing', async () => {
  world.enter();
  const lines: string[] = [];
  const onLine = async ({ text }: { text: string }) => {
    const count = lines.push(text);
    await (count === 1 ? sleep(200) : nextTurn());
    expect(lines.length).toBe(count);
  };
  await streamLogs(await findSandbox({ name: sandbox.id }), { services: ['chatty'], onLine });
  expect(lines.join()).toBe(Array.from({ length: LINES }, (_, index) => index + 1).join());
});

test('exec keeps bytes as they are, and ends as docker exec does', async () => {
  const exec = 'ktrdr sandbox exec counter --';
  expect((await sandbox.sh(`printf '\\377\\0\\r\\n' | ${exec} cat | od -An -tx1`)).stdout).toContain(
    'ff 00 0d 0a',
  );
  await sandbox.sh(`{ ${exec} yes; echo $? >status; } </dev/null | head -1`);
  expect(sandbox.read('status')).toBe('141\n');
  // Its stdin stays open.
  expect((await sandbox.spawnKtrdr(['sandbox', 'exec', 'counter', '--', 'false']).result).status).toBe(1);
  const waiting = sandbox.spawnKtrdr(['sandbox', 'exec', 'counter', '--', 'sh', '-c', 'echo on; sleep 99']);
  await waiting.waitFor('on');
  expect(await waiting.killGroup('SIGINT')).toMatchObject({ status: 130, stderr: '' });
});

test('followed logs go on after a restart, repeat nothing, and end with the containers', async () => {
  const logs = sandbox.spawnKtrdr(['sandbox', 'logs', '--follow', '--tail', '1']);
  await eventually(() => expect(logs.stdout.split('\n')).toHaveLength(3));
  await world.docker('restart', await sandbox.container('counter'));
  await logs.waitFor('counter-1 | 2');
  await sandbox.ktrdrOk(['sandbox', 'down']);
  const { status, stdout } = await logs.result;
  expect(status).toBe(0);
  expect(stdout.trim().split('\n').sort()).toEqual([`chatty-1 | ${LINES}`, 'counter-1 | 1', 'counter-1 | 2']);
});
