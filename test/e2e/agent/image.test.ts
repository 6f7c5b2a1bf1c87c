import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { KINDS } from '../../../src/agent/kinds/kinds.ts';
import { AGENT_PIN } from '../../../src/docker/labels.ts';
import { BUSYBOX, idleService, NODE, NODE_FULL, sharedWorld, TEST_CACHE } from '../../support/index.ts';
import { bash, inTurn, startMessagesApi } from '../../support/messages-api.ts';

const world = sharedWorld();
const image = `agent-${world.tag}`;

test('the default image builds with apt and npm, and Claude Code works in it', {
  timeout: 600_000,
}, async () => {
  const built = await world.ktrdrOk(['agent', 'build', '--base', await base(), '--tag', image, '--json']);
  expect(built.json).toEqual({ image });

  const project = await world.project({
    'compose.yaml': { services: { idle: idleService() } },
    'ktrdr.yaml': { agent: { image } },
  });
  const sandbox = await project.createSandbox('a', '--up');
  const api = await startMessagesApi();
  onTestFinished(() => api.close());
  api.script = inTurn(
    bash(
      'for p in claude curl git jq less make ps psql python3; do $p --version >/dev/null || echo "$p fails"; done; ' +
        'python3 -m pip show --quiet uv && test -s /etc/ssl/certs/ca-certificates.crt && claude --version',
    ),
    bash('echo new >new.txt && git add new.txt && git commit -qm "Add a file"'),
    { text: 'Done.' },
  );
  const { json } = await sandbox.ktrdrOk(['agent', 'run', 'Try the tools', '--json'], { env: api.env });

  expect(api.requests.at(-1)?.toolResults[0]?.trim()).toBe(`${KINDS.claude.install?.version} (Claude Code)`);
  expect(json).toMatchObject({ outcome: 'success', text: 'Done.' });
  expect(await sandbox.git('show', '--name-only', '--format=%s')).toBe('Add a file\n\nnew.txt');
});

test('a build gets the version that it is given, and one that fails says what it needs', async () => {
  const base = `failing-${world.tag}`;
  world.write({
    'failing/bin/apt-get': '#!/bin/sh\n',
    'failing/bin/python3': '#!/bin/sh\n',
    'failing/bin/npm': '#!/bin/sh\necho "npm has no $(echo "$*" | grep -o "claude-code@.*")"; exit 1\n',
    'failing/Dockerfile': `FROM ${BUSYBOX}\nCOPY bin /usr/local/bin\n`,
  });
  await world.docker('build', '--quiet', '--tag', base, 'failing');

  const flags = ['--base', base, '--tag', image, '--claude-code-version', '1.2.3', '--no-cache'];
  const { status, stderr } = await world.ktrdr(['agent', 'build', ...flags]);
  expect(status).toBe(1);
  expect(stderr).toContain('npm has no claude-code@1.2.3');
  expect(stderr).toContain('ktrdr agent build --base IMAGE');
});

test("a build installs the project's kind, and a changed pin rebuilds the image on its base", async ({
  skip,
}) => {
  skip(process.env.WITH_ENGINE === 'user', 'It would replace your own default image');
  const [base, name] = [`stubs-${world.tag}`, 'ktrdr-coding-agent-codex'];
  const stubs = ['apt-get', 'python3', 'codex'].map((program) => [`stubs/bin/${program}`, '#!/bin/sh\n']);
  world.write({
    ...Object.fromEntries(stubs),
    'stubs/bin/npm': '#!/bin/sh\necho "$*" >>/installed\n',
    'stubs/Dockerfile': `FROM ${NODE_FULL}\nCOPY bin /usr/local/sbin\n`,
    'outdated/Dockerfile': `FROM ${name}\nRUN rm /installed\nLABEL ${AGENT_PIN}=0.0.1\n`,
  });
  await world.docker('build', '--quiet', '--tag', base, 'stubs');
  const files = {
    'compose.yaml': { services: { idle: idleService() } },
    'ktrdr.yaml': { agent: { kind: 'codex' } },
  };
  const sandbox = await (await world.project(files, 'pinned')).createSandbox('a');
  expect((await sandbox.ktrdrOk(['agent', 'build', '--base', base, '--json'])).json).toEqual({ image: name });

  await world.docker('build', '--quiet', '--tag', name, 'outdated');
  const { stdout } = await sandbox.ktrdrOk(['agent', 'exec', '--', 'cat', '/installed']);
  expect(stdout).toContain(`@openai/codex@${KINDS.codex.install?.version}`);
  expect((await sandbox.ktrdrOk(['agent', 'exec', '--', 'true'])).stderr).not.toContain('Building');
});

/** The public base on a developer's own engine. A private engine has no network, so there it has a local mirror. */
async function base(): Promise<string> {
  if (process.env.WITH_ENGINE === 'user') return NODE;
  const name = `base-${world.tag}`;
  const file = join(import.meta.dirname, 'offline-base.Dockerfile');
  const flags = ['--quiet', `--tag=${name}`, `--build-arg=BASE_IMAGE=${NODE}`, `--file=${file}`];
  await world.docker('build', ...flags, join(TEST_CACHE, 'agent-image'));
  return name;
}
