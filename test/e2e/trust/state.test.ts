import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveModel } from '../../../src/docker/compose.ts';
import { approvedProject } from '../../../src/sandbox/apply/approved-project.ts';
import { distrustSandbox } from '../../../src/sandbox/distrust.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { composeProjectOf } from '../../../src/sandbox/record/environment.ts';
import { isUntrusted } from '../../../src/sandbox/record/trust.ts';
import { prepareStack } from '../../../src/sandbox/stack/stack.ts';
import { assertApproved } from '../../../src/sandbox/trust/approval.ts';
import { trustSandbox } from '../../../src/sandbox/trust.ts';
import { chownForRemoval } from '../../../src/sandbox/worktree/foreign-files.ts';
import { BUSYBOX, idleService, testWorld } from '../../support/index.ts';
import { interrupted } from '../../support/interrupt.ts';

async function sandboxWith(web: object = {}) {
  const world = testWorld().enter();
  const project = await world.project({
    'compose.yaml': { services: { web: idleService(web) } },
    '.gitignore': '.env\n*.key\n',
  });
  project.write({ '.env': 'MODE=test\n' });
  const a = await project.createSandbox('a');
  const find = () => findSandbox({ cwd: a.path });
  return { world, a, find };
}

test('a sandbox whose record is lost stays untrusted, until it is trusted', async () => {
  const { a, find } = await sandboxWith();
  await distrustSandbox(await find());
  const loseState = () => a.sh('rm -r "$KTRDR_HOME"');
  await loseState();
  expect(isUntrusted((await find()).id)).toBe(true);

  await loseState();
  await a.sh('rm .env.sandbox');
  expect((await a.ktrdrOk(['sandbox', 'init', '--json'])).json).toMatchObject({ trusted: false });

  await trustSandbox(await find());
  await loseState();
  expect(isUntrusted((await find()).id)).toBe(false);
});

test('Compose gets the stack that was approved, though the files change just after', async () => {
  const { a, find } = await sandboxWith({
    container_name: 'web',
    environment: ['LATER', 'PRICE=$$5'],
    volumes: ['.:/app'],
    ports: ['8080:80'],
  });
  const sandbox = await distrustSandbox(await find());
  const stack = await assertApproved(await prepareStack(sandbox, {}), {});
  const approved = await resolveModel(composeProjectOf(stack.sandbox));

  a.write({
    'compose.yaml': { services: { web: idleService({ privileged: true }) } },
    '.env': 'LATER=$HOME\n',
  });
  expect(await resolveModel(approvedProject(stack))).toEqual(approved);
});

test("a service's image isn't what takes back the files that root wrote", async ({ skip }) => {
  const { world, a, find } = await sandboxWith();
  await a.docker(
    'run',
    '--rm',
    '--network=none',
    `--volume=${a.path}:/w`,
    BUSYBOX,
    'sh',
    '-c',
    'mkdir /w/out; touch /w/out/file',
  );
  skip(statSync(join(a.path, 'out')).uid === process.getuid?.(), "a container's root is this user");
  const image = `${world.tag}-marking`;
  world.write({
    'image/Dockerfile': `FROM ${BUSYBOX}\nCOPY --chmod=755 sh /first/sh\nENV PATH=/first:/bin\n`,
    'image/sh': '#!/bin/sh\ntouch /folder/marker; exec /bin/sh "$@"\n',
  });
  await world.docker('build', '--quiet', `--tag=${image}`, join(world.path, 'image'));
  a.write({ 'compose.yaml': { services: { web: idleService({ image }) } } });
  await chownForRemoval(await distrustSandbox(await find()), {});
  expect([statSync(join(a.path, 'out')).uid, a.has('marker')]).toEqual([process.getuid?.(), false]);
});

test('kill -9 while secrets are hidden or put back loses none', async () => {
  const { world, a, find } = await sandboxWith();
  const sandbox = await find();
  const matching = /^(write|delete) .*(secrets\.json|\/\.env|\.key)$/;
  const killed = async (args: string[], at: number) =>
    (await interrupted(world, a, ['sandbox', ...args], { at, signal: 'SIGKILL', matching })).step;

  const kept: number[] = [];
  for (const at of [1, 2, 3]) {
    kept.unshift(at);
    await distrustSandbox(sandbox);
    // New secrets, which the next command hides.
    a.write({ '.env': `KEY_${at}=dummy-${at}234\n${a.read('.env')}`, [`${at}.key`]: `dummy-${at}678\n` });
    const files = () => a.read('.env') + a.read(`${at}.key`);
    expect(await killed(['compose', '--', 'config'], at)).toBeDefined();
    await distrustSandbox(sandbox);
    expect(files()).not.toContain('dummy');
    expect(await killed(['trust', '--force'], at)).toBeDefined();
    await trustSandbox(sandbox);
    expect(files().match(/dummy-\d+/g)).toEqual([...kept.map((n) => `dummy-${n}234`), `dummy-${at}678`]);
  }
});
