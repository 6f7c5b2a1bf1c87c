import { expect, test } from 'vitest';
import { BUSYBOX, idleService, testWorld } from '../../support/index.ts';

test("a build on another service's image, and an image whose builder is off, hold the branch's code", async () => {
  const world = testWorld();
  const [base, tool] = [`base-${world.tag}`, `tool-${world.tag}`];
  const apart = (overrides: object) => idleService({ network_mode: 'none', ...overrides });
  const project = await world.project({
    'compose.yaml': {
      services: {
        base: apart({ image: base, build: '.' }),
        app: apart({
          image: undefined,
          build: { context: '.', dockerfile: 'app.Dockerfile' },
          depends_on: ['base'],
        }),
        builder: apart({
          image: tool,
          build: { context: '.', labels: { kind: 'tool' } },
          profiles: ['build'],
        }),
        tool: apart({ image: tool }),
      },
    },
    Dockerfile: `FROM ${BUSYBOX}\nCOPY who /who\n`,
    'app.Dockerfile': `ARG BASE=${base}\nFROM \${BASE}\nRUN cp /who /built-on\nCOPY --from=${tool} /who /copied\nCOPY . /context\n`,
    'app.Dockerfile.dockerignore': '*\n!who\n',
    who: 'main',
  });
  await project.docker('build', '--tag', base, '--tag', tool, '.');

  const sandbox = await project.createSandbox('a');
  sandbox.write({ who: 'a' });
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect(await sandbox.docker('exec', await sandbox.container('app'), 'cat', '/built-on', '/copied')).toBe(
    'aa',
  );
  expect(await sandbox.docker('exec', await sandbox.container('tool'), 'cat', '/who')).toBe('a');
});
