import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUSYBOX, basePort, idleService, NODE_FULL, POSTGRES, testWorld } from '../../support/index.ts';
import { orchestrate, planOf, scriptedProject } from '../orchestrator/scripted.ts';

const REAL = 'dummy7f3a91c2e5b84d60';

/** Refuses to start unless each key has its provider's form, as SDKs do. */
const APP = `
const { STRIPE_KEY, APP_KEY, SHELL_TOKEN } = process.env;
require('node:assert')(/^sk_live_\\w{24}$/.test(STRIPE_KEY) && /^ghp_\\w{24}$/.test(SHELL_TOKEN));
require('node:crypto').createCipheriv('aes-256-ctr', Buffer.from(APP_KEY.slice(7), 'base64'), Buffer.alloc(16));
require('node:crypto').sign('sha256', Buffer.from('token'), require('node:fs').readFileSync('/app/signing.pem'));
require('node:http').createServer((_, response) => response.end(JSON.stringify(process.env))).listen(80);`;

test('a first night on an app that reads its keys at boot: it runs on placeholders, with its data, until it is trusted', async () => {
  const world = testWorld();
  const env = { SHELL_TOKEN: `ghp_${REAL}shl` };
  world.write({ 'home/.aws/credentials': `${REAL}aws`, 'keys.env': `OUTSIDE_KEY=${REAL}out\n` });
  const port = basePort();
  const services = {
    app: idleService({
      image: NODE_FULL,
      command: ['node', '/app/app.js'],
      env_file: ['.env', join(world.path, 'keys.env')],
      environment: ['SHELL_TOKEN'],
      ports: [`${port}:80`],
      volumes: ['.:/app:ro', '~/.aws:/aws:ro'],
    }),
    built: idleService({ image: undefined, build: { context: '.', args: ['SHELL_TOKEN'] } }),
    db: {
      image: POSTGRES,
      environment: ['POSTGRES_PASSWORD=${DB_PASSWORD}'],
      stop_signal: 'SIGINT',
      healthcheck: { test: ['CMD', 'pg_isready', '-h', '127.0.0.1'], interval: '1s', retries: 60 },
    },
  };
  const agent = {
    image: NODE_FULL,
    command: ['sh', '-c', "sed -n 's/^[$] //p' | sh"],
    secrets: ['TEST_KEY'],
  };
  const project = await scriptedProject(
    {
      'compose.yaml': { services },
      Dockerfile: `FROM ${BUSYBOX}\nARG SHELL_TOKEN\nENV BAKED=$SHELL_TOKEN\nCOPY .env /baked\n`,
      'app.js': APP,
      '.gitignore': '.env\n*.pem\n',
      'plan.md': planOf(
        'cat .env; curl -s localhost:$APP_PORT; touch one; git add one; git commit -qm "Try $(grep TEST_KEY .env)"; touch two; echo FLAG=1 >> .env',
      ),
    },
    { agent, copy: ['signing.pem'], hooks: { notify: 'cat > "$HOME/notified"' } },
    world,
  );
  const pem = String(
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' }),
  );
  const appKey = `base64:${Buffer.alloc(32, 'dummy').toString('base64')}`;
  project.write({
    '.env': `STRIPE_KEY=sk_live_${REAL}str\nAPP_KEY=${appKey}\nDB_PASSWORD=own-4f7a2c\nTEST_KEY=let-through-81b3\nSELF=http://localhost:${port}/?token=${REAL}url\n`,
    'signing.pem': pem,
  });
  const sandbox = await project.createSandbox('a');
  sandbox.write({ '.env': `EDITED_TOKEN=${REAL}edt\n${sandbox.read('.env')}` });
  await sandbox.ktrdrOk(['sandbox', 'up'], { env });
  const inService = async (service: string, command: string) =>
    (await sandbox.ktrdrOk(['sandbox', 'exec', service, '--', 'sh', '-c', command])).stdout;
  const sql = (query: string) =>
    inService('db', `PGPASSWORD=$POSTGRES_PASSWORD psql -h db -U postgres -Atc "${query}"`);
  await sql('create table kept as select 42');
  const seen = async () =>
    (await inService('app', 'env; cat /aws/* /app/.env /app/*.pem; true')) +
    (await inService('built', 'env; cat /baked'));
  expect(new Set((await seen()).match(new RegExp(`${REAL}...`, 'g'))).size).toBe(6);

  const { stdout, stderr } = await sandbox.ktrdrOk(['orchestrator', 'run', 'plan.md', '--json'], { env });
  const run = JSON.parse(stdout) as Awaited<ReturnType<typeof orchestrate>>;
  expect(stderr).toMatch(
    /STRIPE_KEY, APP_KEY, SELF in \.env\n  signing\.pem\n  SHELL_TOKEN from your shell\n  OUTSIDE_KEY from outside.*\n.*\.aws, which is mounted empty/,
  );
  const untrusted = await seen();
  for (const secret of [REAL, appKey, pem]) expect(untrusted).not.toContain(secret);
  expect(untrusted).toMatch(/DB_PASSWORD=own-4f7a2c\nTEST_KEY=let-through-81b3/);
  expect(await sql('select * from kept')).toBe('42\n');

  const transcripts = readdirSync(run.transcripts).map((name) =>
    readFileSync(join(run.transcripts, name), 'utf8'),
  );
  const messages = await sandbox.git('log', '--format=%B');
  const written = [
    stdout,
    stderr,
    messages,
    readFileSync(run.report, 'utf8'),
    world.read('home/notified'),
    ...transcripts,
  ];
  expect(written.join()).not.toMatch(/dummy7f3a|let-through|own-4f7a2c/);
  expect(messages).toContain('Try TEST_KEY=[secret TEST_KEY]');

  expect((await sandbox.ktrdrOk(['sandbox', 'list'])).stdout).toContain('running, untrusted');
  const declined = await sandbox.ktrdr(['sandbox', 'trust'], { env, input: 'n\n' });
  expect(declined.stderr).toMatch(
    /Commits:\n.*Task 1[^]*A one\n  M plan\.md\n  A two\nIgnored files.*\n  \.env\n[^]*Aborted/,
  );
  expect(sandbox.read('.env')).not.toContain(REAL);
  expect((await sandbox.ktrdrOk(['sandbox', 'trust', '--force', '--json'], { env })).json).toMatchObject({
    trusted: true,
  });
  expect(sandbox.read('.env')).toMatch(new RegExp(`^EDITED_TOKEN=${REAL}edt\n[^]*FLAG=1`));
  await sandbox.ktrdrOk(['sandbox', 'up'], { env });
  expect(new Set((await seen()).match(new RegExp(`${REAL}...`, 'g'))).size).toBe(6);
  expect(await sql('select * from kept')).toBe('42\n');
});

test("the agent's git has no stash, and destroy keeps the real file with the user's edit", async () => {
  const project = await scriptedProject({ '.gitignore': '.env\nprod.txt\n' });
  project.write({ 'prod.txt': `${REAL}stash` });
  await project.git('stash', '--all');
  project.write({ '.env': `API_KEY=${REAL}\n` });
  const sandbox = await project.createSandbox('a');
  sandbox.write({ '.env': `API_KEY=${REAL}edited\n` });

  const { stdout } = await sandbox.ktrdrOk([
    'agent',
    'exec',
    '--',
    'sh',
    '-c',
    'cat .env; git cat-file --batch-all-objects --batch',
  ]);
  expect(stdout).toContain('hello');
  expect(stdout).not.toContain(REAL);

  const { keptFiles } = (await sandbox.ktrdrOk(['sandbox', 'destroy', '--force', '--json'])).json as {
    keptFiles: string;
  };
  expect(project.at(keptFiles).read('.env')).toContain(`API_KEY=${REAL}edited`);
});
