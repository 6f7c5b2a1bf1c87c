import { createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';
import { readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { ComposeModel } from '../../../src/docker/model.ts';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import { blankSandbox } from '../../../src/sandbox/record/sandbox.ts';
import { recoverTrust } from '../../../src/sandbox/trust/marker.ts';
import { secretsIn } from '../../../src/sandbox/trust/secrets/detect.ts';
import { replaceValues } from '../../../src/sandbox/trust/secrets/files.ts';
import { hideSecrets } from '../../../src/sandbox/trust/secrets/hide.ts';
import { placeholdersOf, secretMask } from '../../../src/sandbox/trust/secrets/mask.ts';
import { emptyMounts } from '../../../src/sandbox/trust/secrets/mounts.ts';
import { placeholderFor } from '../../../src/sandbox/trust/secrets/placeholder.ts';
import { restoreSecrets } from '../../../src/sandbox/trust/secrets/restore.ts';
import { backupFolder } from '../../../src/sandbox/trust/secrets/vault.ts';
import { type Files, testWorld } from '../../support/index.ts';

const RANDOM = 'd7m3y9Qx2k8Zr4t6Vb1n5Lp0';
const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const PEM = String(privateKey.export({ type: 'pkcs8', format: 'pem' }));

test.each([
  ['STRIPE_SECRET_KEY', 'sk_live_dummy123', 'sk_live_dummy123'],
  ['SMTP_PASS', 'two words', 'two words'],
  ['clientSecret', 'dummy', 'dummy'],
  ['SECRET_KEY_BASE', 'dummy', 'dummy'],
  ['AWS_ACCESS_KEY_ID', 'AKIADUMMYDUMMYDUMMY0', 'AKIADUMMYDUMMYDUMMY0'],
  ['MAILER', RANDOM, RANDOM],
  ['PROD_DB', 'postgres://app:dummy@db.example.test/app', 'dummy'],
  ['SENTRY_DSN', `https://${RANDOM}@sentry.example.test/1`, RANDOM],
  ['HOOK_URL', `https://chat.example.test/services/T01/${RANDOM}`, RANDOM],
  ['FEED_URL', 'https://example.test/feed?page=1&api_key=dummy', 'dummy'],
  ['STORAGE', 'Name=shop;AccountKey=dummy==;Port=1', 'dummy=='],
  ['OPTIONS', '{"user":"me","password":"dummy"}', 'dummy'],
  ['API_KEY', '${OTHER:-dummy-default}', 'dummy-default'],
])('%s=%s has a secret', (name, value, secret) => expect(secretsIn(name, value)).toEqual([secret]));

test.each([
  ['AUTH_URL', 'http://localhost:3000/api/auth'],
  ['AUTH_PROVIDER', 'google'],
  ['TOKEN_EXPIRES_IN', '15m'],
  ['KEYCLOAK_REALM', 'shop'],
  ['TLS_KEY', './certs/dev.key'],
  ['USE_AUTH', 'True'],
  ['AUTH_FLOW', 'implicit'],
  ['MAX_TOKENS', '4096'],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/Users/Me/account.json'],
  ['API_KEY', ''],
  ['API_KEY', '${OTHER_KEY}'],
  ['IMAGE_TAG', '3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39'],
  ['MODEL', 'claude-sonnet-4-5-20250929'],
  ['NEXT_PUBLIC_MAP_KEY', RANDOM],
  ['DATABASE_URL', 'postgres://app:${DB_PASSWORD}@db/app'],
])('%s=%s has none', (name, value) => expect(secretsIn(name, value)).toEqual([]));

describe('a placeholder', () => {
  test.each([
    [`sk_live_${RANDOM}`, /^sk_live_placeholder\w{13}$/],
    ['AC0123456789abcdef0123456789abcdef', /^AC[\da-f]{32}$/],
    ['0123456789abcdef0123456789abcdef', /^[\da-f]{32}$/],
    [`base64:${Buffer.alloc(32, 7).toString('base64')}`, /^base64:\w{42}A=$/],
    [`eyJhbGci.eyJyb2xl.${RANDOM}`, /^eyJhbGci\.eyJyb2xl\.placeholder/],
  ])('for %s has its form', (secret, form) => {
    expect(placeholderFor(secret)).toMatch(form);
    expect(placeholderFor(secret)).not.toBe(secret);
  });

  test('for a private key is another key of its kind', () => {
    const key = createPrivateKey(placeholderFor(PEM.trim().replaceAll('\n', '\\n')).replaceAll('\\n', '\n'));
    expect([key.asymmetricKeyType, key.equals(privateKey)]).toEqual(['ec', false]);
  });
});

test('a file whose values stay is unchanged, whatever it holds', () => {
  const piece = fc.constantFrom('A', 'key', '=', ':', ' ', '"', "'", '\\', '#', '\n', '\r\n', '\xe9', '$&');
  const property = fc.property(
    fc.array(piece, { size: 'medium' }),
    fc.constantFrom('env', 'config', 'key'),
    (pieces, kind) => {
      const bytes = pieces.join('');
      expect(replaceValues({ kind, bytes }, (_, value) => value)).toBe(bytes);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

async function checkout(ignored: Files) {
  const world = testWorld().enter();
  const project = await world.project({
    '.gitignore': Object.keys(ignored).join('\n'),
    'example.txt': 'JWT_SECRET=change-me-please',
  });
  project.write(ignored);
  const gitDir = join(project.path, '.git');
  const sandbox = blankSandbox({
    id: 'p--a',
    name: 'a',
    project: 'p',
    origin: 'adopted',
    path: project.path,
    gitDir,
    commonDir: gitDir,
  });
  const hide = (secrets: string[] = [], services: ComposeModel['services'] = {}) => {
    const settings = { ...DEFAULT_SETTINGS, agent: { ...DEFAULT_SETTINGS.agent, secrets } };
    return hideSecrets({ sandbox, settings, model: { name: 'p', services } }, {});
  };
  const restore = () => {
    let rescue = '';
    restoreSecrets(sandbox, {
      onEvent: (event) => event.type === 'notice' && (rescue = event.hint?.replace(/.* in /, '') ?? ''),
    });
    return world.at(rescue);
  };
  return { project, sandbox, hide, restore };
}

test('every kind of file loses its secrets, and gets them back byte for byte', async () => {
  const files = {
    '.env': `\ufeffA_KEY=dummy-a # note\r\nexport B_TOKEN='dummy b'\r\n# OLD_KEY=dummy-old\r\nHEADER="Key dummy-a-longer"\r\nC_KEY=dummy-a-longer\r\nJWT_SECRET=change-me-please\r\nTLS="${PEM}"`,
    'api/.env.local': 'PASSWORD: dummy-c\nPORT=3000\n',
    '.npmrc': '//registry.example.test/:_authToken=dummy-d\n',
    'config/master.key': 'dummy-e\n',
    'service-account.json': JSON.stringify({
      private_key: PEM,
      client_secret: 'dummy-f',
      type: 'service_account',
    }),
    'secrets/mail': 'dummy-g',
    'store.p12': 'dummy\0binary',
  };

  const { project, hide, restore } = await checkout(files);
  const all = () => Object.keys(files).map((file) => project.read(file));
  const before = all();
  const mode = statSync(join(project.path, '.env')).mode;

  expect(await hide()).toBe(true);
  expect(all().join()).not.toMatch(new RegExp(`dummy|${PEM.split('\n')[2]?.replaceAll('+', '\\+')}`));
  expect(project.read('.env')).toMatch(/A_KEY=\w{5}-\w # note\r\n[^]*JWT_SECRET=change-me-please/);
  expect(JSON.parse(project.read('service-account.json'))).toMatchObject({ type: 'service_account' });
  expect(await hide()).toBe(false);
  restore();
  expect(all()).toEqual(before);
  expect(statSync(join(project.path, '.env')).mode).toBe(mode);
});

test('edits survive, and a placeholder under another name never becomes the secret', async () => {
  const { project, hide, restore } = await checkout({
    '.env': 'A_KEY=dummy-aaaa\nB_KEY="dummy bbbb"\nC_KEY=dummy-cccc\n',
    'x.key': 'dummy-xxxx',
  });
  await hide();
  const [a = ''] = project.read('.env').split('\n');
  project.write({ '.env': `${a}\nLOG_TO=${a.slice(6)}\nB_KEY=\nC_KEY=dummy-newer\nD_KEY=dummy-dddd\n` });
  await hide();
  expect(project.read('.env')).not.toContain('dummy');
  rmSync(join(project.path, 'x.key'));

  const rescue = restore();
  expect(project.read('.env')).toBe(
    `A_KEY=dummy-aaaa\nLOG_TO=${a.slice(6)}\nB_KEY=\nC_KEY=dummy-newer\nD_KEY=dummy-dddd\nB_KEY="dummy bbbb"\n`,
  );
  expect(project.read('x.key')).toBe('dummy-xxxx');
  expect(rescue.read('.env')).toContain('C_KEY=dummy-cccc');
});

test("a secret that comes back can't be claimed as a new database's password", async () => {
  const real = { '.env': 'API_KEY=dummy-1234' };
  const { project, hide } = await checkout(real);
  await hide();
  project.write(real);
  await hide([], { db: { environment: { POSTGRES_PASSWORD: 'dummy-1234' } } });
  expect(project.read('.env')).not.toContain('dummy');
});

test('a value that an agent adds stays, if its uncommitted files have it too', async () => {
  const { project, sandbox, hide } = await checkout({ '.env': '' });
  await hide();
  project.write({ '.env': 'HOOK_SECRET=made-up-123', 'hook.test.js': "sign('made-up-123')" });
  expect(await hide()).toBe(false);
  expect(secretMask(sandbox)('made-up-123')).toBe('made-up-123');
});

test('a key pair is replaced as a pair', async () => {
  const publicHalf = (key: string) => String(createPublicKey(key).export({ type: 'spki', format: 'pem' }));
  const { project, hide, restore } = await checkout({ 'private.pem': PEM, 'public.pem': publicHalf(PEM) });
  await hide();
  expect(project.read('private.pem')).not.toBe(PEM);
  expect(project.read('public.pem')).toBe(publicHalf(project.read('private.pem')));
  restore();
  expect(project.read('public.pem')).toBe(publicHalf(PEM));
});

test.for([
  ['localhost', true],
  ['shop.example.com', false],
] as const)('the key of a certificate for %s stays: %s', async ([name, stays]) => {
  const { project, sandbox, hide } = await checkout({ 'tls.key': PEM });
  await project.sh(`openssl req -x509 -key tls.key -subj /CN=${name} -out tls.crt`);
  sandbox.copied = { 'tls.crt': '' };
  await hide();
  expect(project.read('tls.key') === PEM).toBe(stays);
});

test('nothing is written through a symlink: the real file goes to the rescue folder', async () => {
  const { project, hide, restore } = await checkout({ 'api/.env': 'A_KEY=dummy-aaaa\n', 'other/keep': '' });
  await hide();
  rmSync(join(project.path, 'api'), { recursive: true });
  symlinkSync('..', join(project.path, 'api'));
  expect(restore().read('api/.env')).toBe('A_KEY=dummy-aaaa\n');
  expect(readdirSync(join(project.path, '..'))).not.toContain('.env');
});

test("agent.secrets lets one through at any time, and it is masked; a stranger's database claims none", async () => {
  const { project, sandbox, hide } = await checkout({ '.env': 'A_KEY=dummy-1111\nB_KEY=dummy-2222\n' });
  await hide([], { db: { environment: { POSTGRES_PASSWORD: 'dummy-2222' } } });
  expect(project.read('.env')).not.toContain('dummy');
  await hide(['A_KEY']);
  expect(project.read('.env').match(/dummy-\d+/g)).toEqual(['dummy-1111']);
  expect(secretMask(sandbox)('a dummy-1111, b dummy-2222')).toBe('a [secret A_KEY], b [secret B_KEY]');
});

test('the real secrets outlive KTRDR_HOME, outside the folder, and no copy stays once they are back', async () => {
  const { project, sandbox, hide, restore } = await checkout({ '.env': 'A_KEY=dummy-1111\n' });
  await hide();
  expect((await project.sh('grep -r dummy-1111 . || true')).stdout).toBe('');
  const [backup] = readdirSync(backupFolder());
  expect(backupFolder()).toContain(process.env.HOME);
  for (const path of [backupFolder(), join(backupFolder(), backup)])
    expect(statSync(path).mode & 0o077).toBe(0);

  await project.sh('rm -r "$KTRDR_HOME"');
  await recoverTrust(sandbox);
  restore();
  expect(project.read('.env')).toBe('A_KEY=dummy-1111\n');
  expect(readdirSync(backupFolder())).toEqual([]);
});

test('no mount shows the real secrets, also through a symlink or a volume', async () => {
  const { project, sandbox } = await checkout({});
  const [home, disk] = [process.env.HOME, join(project.path, '..', 'disk')];
  await project.sh(`mkdir -p ${disk}/local/share ${disk}/tool ${disk}/models ~/.cache
    rm -rf ~/.local; ln -s ${disk}/local ~/.local; ln -s ${disk}/tool ~/.tool`);
  const binds = [home, disk, `${disk}/local/share`, `${home}/.tool`];
  const volumes = [...binds, `${disk}/models`, `${home}/.cache`].map((source) => ({ type: 'bind', source }));
  const keys = { driver_opts: { o: 'bind', device: `${home}/.aws` } };
  const emptied = emptyMounts(sandbox, { services: { app: { volumes } }, volumes: { keys } }, []);
  expect(Object.keys(emptied)).toEqual([...binds, `${home}/.aws`]);
});

test('a placeholder is known by the name of its secret', async () => {
  const { project, sandbox, hide } = await checkout({ '.env': `STRIPE_KEY=sk_live_${RANDOM}\n` });
  await hide();
  const value = project.read('.env').trim().replace('STRIPE_KEY=', '');
  expect(placeholdersOf(sandbox)).toEqual([{ name: 'STRIPE_KEY', value }]);
});
