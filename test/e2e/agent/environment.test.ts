// The app's environment in the agent's container: its addresses, its services, its packages and the user's files.
import { beforeAll, expect, test } from 'vitest';
import type { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import type { ProgressEvent } from '../../../src/system/operation.ts';
import { ENGINE, NEEDS_CGROUPS } from '../../support/engine.ts';
import {
  BUSYBOX,
  basePort,
  eventually,
  idleService,
  NODE_FULL,
  type Project,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';
import { inside, startAgent } from './support.ts';

const world = sharedWorld().enter();
const PORT = basePort();
const SECRET = 'sk_live_4eC39HqLyjWDarjtT1zdp7dc';
const events: ProgressEvent[] = [];
let project: Project;
let sandbox: SandboxFolder;
let agent: CodingAgentContainer;

/** Answers with its name on a port that it doesn't publish. */
const unpublished = (name: string, overrides: object = {}) =>
  idleService({
    command: ['sh', '-c', `echo ${name} >index.html; exec httpd -f -p 5432`],
    working_dir: '/tmp',
    expose: [5432],
    ...overrides,
  });

const services = {
  web: webService(PORT, { image: undefined, build: '.', working_dir: '/www', env_file: '.env' }),
  db: unpublished('db', { networks: { default: { aliases: ['postgres'] } } }),
};

const settings = {
  checks: ['test -e node_modules/a && curl -fsS db:5432', { service: 'web', run: 'grep one /version' }],
  agent: {
    image: NODE_FULL,
    setup:
      'echo >>installs; rm -rf node_modules; mkdir node_modules; cd node_modules; xargs touch <../deps.lock',
    env: { MODE: 1.5, WEB: 'http://localhost:${WEB_PORT}' },
    secrets: ['STRIPE_KEY'],
    home: ['~/.claude', '~/.ssh', '~/missing'],
  },
};

beforeAll(async () => {
  world.write({
    'home/.claude/CLAUDE.md': `Be brief. The token is ghp_${'a1B2'.repeat(9)}\n`,
    'home/.claude/skills/tea/SKILL.md': 'Tea',
    'home/.claude/.credentials.json': '{}',
    'home/.claude/settings.local.json': '{"env": {"MY_API_KEY": "hunter2hunter2"}}',
    'home/.ssh/config': 'Host a',
  });
  project = await world.project({
    'compose.yaml': { version: '3.8', services },
    'ktrdr.yaml': settings,
    Dockerfile: `FROM ${BUSYBOX}\nRUN echo one >/version\n`,
    '.gitignore': '.env\nnode_modules\ninstalls\n',
    'deps.lock': 'a\n',
    'index.html': 'web\n',
  });
  project.write({ '.env': `STRIPE_KEY=${SECRET}\n` });
  sandbox = await project.createSandbox('a');
  return () => agent?.stop();
});

test('verify runs the gate and every check, and leaves the sandbox trusted', async () => {
  project.write({ 'ktrdr.yaml': { ...settings, checks: ['echo red; exit 3', ...settings.checks] } });
  const result = await sandbox.ktrdr(['verify', '--json']);
  project.write({ 'ktrdr.yaml': settings });
  expect(result.status, result.stderr).toBe(2);
  expect(result.stderr).not.toContain('obsolete');
  expect(result.json, result.stderr).toMatchObject({
    ok: false,
    checks: [
      { outcome: 'failed', status: 3, output: 'red\n' },
      { outcome: 'passed', output: 'db\n' },
      { outcome: 'passed', check: 'grep one /version (in service web)' },
    ],
  });
  expect((await sandbox.ktrdrOk(['sandbox', 'status', '--json'])).json).toMatchObject({ trusted: true });
});

test("the project's own addresses lead to the sandbox's stack", async () => {
  agent = await startAgent(sandbox, { onEvent: (event) => events.push(event) });
  const urls = `localhost:${PORT} web "$WEB" db:5432 postgres:5432`;
  expect((await inside(agent, `curl -fsS ${urls}; echo $MODE`)).split(/\s+/).join(' ').trim()).toBe(
    'web web web db db 1.5',
  );
});

test('setup runs again only when a package file changes, or the packages are gone', async () => {
  await agent.install();
  expect(sandbox.read('installs')).toBe('\n');
  sandbox.write({ 'deps.lock': 'a\nb\n' });
  await agent.install();
  await inside(agent, 'rm -r node_modules');
  await agent.install();
  expect([sandbox.read('installs'), sandbox.has('node_modules/b')]).toEqual(['\n\n\n', true]);

  // What a service wrote there as root is no obstacle.
  await sandbox.docker(
    'run',
    '--rm',
    `--volume=${sandbox.path}:/w`,
    BUSYBOX,
    'mkdir',
    '-p',
    '/w/node_modules/.vite/deps',
  );
  sandbox.write({ 'deps.lock': 'c\n' });
  await agent.install();
  expect(sandbox.has('node_modules/c')).toBe(true);

  sandbox.write({ 'deps.lock': 'no/such\n' });
  await expect(agent.install()).rejects.toMatchObject({
    code: 'setup-failed',
    message: expect.stringContaining('no/such'),
  });
});

test("the user's instructions and skills are there, and no credential", async () => {
  expect(
    await inside(
      agent,
      'cd; cat .claude/CLAUDE.md; find .claude .ssh -type f ! -name settings.json 2>/dev/null | sort',
    ),
  ).toMatch(/^Be brief. The token is \[secret\]\n.claude\/CLAUDE.md\n.claude\/skills\/tea\/SKILL.md\n?$/);
  const leftOut = events.flatMap((event) =>
    event.type === 'notice' && event.code === 'home-file-left-out' ? event.subject : [],
  );
  expect(leftOut.sort()).toEqual([
    '.claude/.credentials.json',
    '.claude/settings.local.json',
    '.ssh',
    'missing',
  ]);
});

test('stack exec has input, a status and masked output, in the services that run the code', async () => {
  expect(
    await agent.exec(`echo in | stack exec web -- sh -c 'cat; echo $STRIPE_KEY; exit 7' >/tmp/out`),
  ).toMatchObject({ status: 7 });
  // The length shows that it was masked before it reached the container.
  expect(Number(await inside(agent, 'wc -c </tmp/out'))).toBe('in\n[secret STRIPE_KEY]\n'.length);
  expect(await agent.exec('stack exec db -- true')).toMatchObject({
    status: 1,
    output: expect.stringContaining('They may run in: web'),
  });
});

test('a command in a service ends at its time limit, and with the agent', async () => {
  const processes = async () => (await agent.exec('ps', { service: 'web' })).output;
  expect(await agent.exec('sleep 501 & sleep 502', { service: 'web', timeoutMs: 2000 })).toMatchObject({
    timedOut: true,
  });
  await agent.exec(
    'stack exec web -- sh -c "echo started; sleep 503" >/tmp/out & until [ -s /tmp/out ] && grep -q started /tmp/out; do sleep 0.1; done',
  );
  await eventually(async () => expect(await processes()).not.toMatch(/sleep 50\d/));
});

test('stack rebuild applies a new image and a new service, but nothing that reaches outside', async ({
  skip,
}) => {
  if (!ENGINE.hasCgroups)
    expect((await agent.exec('stack rebuild')).output).toContain("can't pause the agent");
  skip(!ENGINE.hasCgroups, NEEDS_CGROUPS.meta?.skipReason);
  sandbox.write({ 'compose.yaml': { services: { ...services, db: { ...services.db, privileged: true } } } });
  for (const command of ['stack rebuild', 'stack exec web -- true'])
    expect(await agent.exec(command)).toMatchObject({
      status: 1,
      output: expect.stringContaining('privileged'),
    });

  sandbox.write({
    'compose.yaml': { services: { ...services, cache: unpublished('cache') } },
    Dockerfile: `FROM ${BUSYBOX}\nRUN echo two >/version\n`,
  });
  const script =
    "stack rebuild && stack exec web -- cat /version && curl -fsS --noproxy '*' cache:5432 db:5432";
  expect(await inside(agent, script)).toMatch(/rebuilt and ready[^]*\ntwo\ncache\ndb/);
});
