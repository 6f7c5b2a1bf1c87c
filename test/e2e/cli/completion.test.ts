import { beforeAll, describe, expect, test } from 'vitest';
import { idleService, sharedWorld } from '../../support/index.ts';

const world = sharedWorld();
let sandbox;

beforeAll(async () => {
  const project = await world.project({
    'compose.yaml': { services: { warehouse: idleService(), mailer: idleService() } },
    'milestone-plan.md': '',
  });
  sandbox = await project.createSandbox('checkout-flow');
});

const offered = async (folder, ...words) => {
  const { stdout } = await folder.ktrdrOk(['__complete', '--', ...words]);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t')[0]);
};

test('commands, options, sandboxes and services are offered where they fit', async () => {
  expect(await offered(world, 'sandbox', 'd')).toEqual(['down', 'destroy']);
  expect(await offered(world, 'sandbox', 'up', '--')).toEqual(
    expect.arrayContaining(['--no-wait', '--build']),
  );
  expect(await offered(world, 'sandbox', 'destroy', '-f', '')).toEqual(['checkout-flow']);
  expect(
    await offered(world, 'sandbox', 'logs', '--sandbox=checkout-flow', '-n', '5', 'mailer', 'w'),
  ).toEqual(['warehouse']);
  expect(await offered(sandbox, 'sandbox', 'exec', 'mailer', '')).toEqual([]);
  expect(await offered(sandbox, 'sandbox', 'exec', '--', '')).toEqual([]);
  expect(await offered(world, 'sandbox', 'shell', '')).toEqual([]);
});

test('an unknown shell is an error that names the known ones', async () => {
  expect(await world.ktrdr(['completion', 'csh'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('bash, zsh, fish'),
  });
});

const SHELLS = {
  bash: ['bash --norc', 'source <(ktrdr completion bash)'],
  zsh: ['zsh -f', 'autoload compinit; compinit -u; source <(ktrdr completion zsh)'],
  fish: ['fish --no-config', 'ktrdr completion fish | source'],
};

describe.each(Object.entries(SHELLS))('in %s', (_, [shell, load]) => {
  test('Tab completes a command, a sandbox, a service and a file', async () => {
    const session = sandbox.onTerminal(shell);
    session.type(`${load}; echo loaded$HOME\n`);
    await session.waitFor(`loaded${world.home}`);

    for (const [typed, completed] of [
      ['sandbox init-s', 'init-shared'],
      ['sandbox up --sandbox che', 'checkout-flow'],
      ['sandbox logs ware', 'warehouse'],
      ['orchestrator plan miles', 'milestone-plan.md'],
    ]) {
      // Ctrl-A, then `echo`, prints the completed line instead of running it.
      session.type(`ktrdr ${typed}\t\x01echo $HOME \n`);
      await session.waitFor(`${world.home} ktrdr ${typed.replace(/\S+$/, completed)}`);
    }
    await session.killGroup();
  });
});
