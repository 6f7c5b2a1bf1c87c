// Our reader and writer of env files against the real Compose and real shells, and Compose's settings in those files.
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { readComposeSettings } from '../../../src/sandbox/files/compose-settings.ts';
import { saveTrust } from '../../../src/sandbox/record/trust.ts';
import { formatDotenv, parseDotenv, type Variables } from '../../../src/system/dotenv.ts';
import { BUSYBOX, type Folder, idleService, testWorld } from '../../support/index.ts';

// One start of Compose checks a whole file of samples, and a failure's diff names the one at fault.
const SAMPLES = { seed: 1, numRuns: 1500 };

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });

async function readByCompose(folder: Folder, text: string): Promise<Variables> {
  folder.write({ 'a.env': text, 'compose.yaml': { services: { a: { image: BUSYBOX, env_file: 'a.env' } } } });
  const json = await folder.docker('compose', 'config', '--format=json');
  const { services } = JSON.parse(json.replaceAll('$$', '$')) as {
    services: { a: { environment: Variables } };
  };
  return services.a.environment;
}

test('we read an env file as Compose does', async () => {
  const plain = [...'a0 \t#=:é`'.split(''), '$$'];
  const escapes = ['a', 'b', 'c', 'f', 'n', 'r', 't', 'v', 'x', '\\', '0101', '0777', '01', '0', '`', ' '];
  const escaped = escapes.map((text) => `\\${text}`);
  const quoted = (quote: string, ...more: string[]) =>
    fc
      .tuple(
        textOf(...plain, ...escaped, '\n', `\\${quote}`, ...more),
        fc.constantFrom('', ' ', ' # note', '#x'),
      )
      .map(([text, rest]) => quote + text + quote + rest);
  const bare = textOf(...plain, '\\', 'a"', "a'");
  const line = fc.tuple(
    fc.constantFrom('', '  ', 'export ', '# A=1\n', '\n'),
    fc.constantFrom('A', 'a.b-c', 'D[0]', 'É', '_'),
    fc.constantFrom('=', ' = ', ': ', '=\t'),
    fc.oneof(bare, quoted('"', "'", '\\$'), quoted("'", '"', '$A')),
  );
  const lines = fc
    .sample(line, SAMPLES)
    .map(([start, name, sign, value], n) => start + name + n + sign + value);
  const text = lines.join('\n');
  const expected = await readByCompose(testWorld(), text);
  expect(Object.keys(expected)).toHaveLength(SAMPLES.numRuns);
  expect(parseDotenv(text)).toEqual(expected);
});

test('Compose, shells and we read back the text that we wrote', async () => {
  const world = testWorld();
  const hostile = ['`touch ran`', '$(touch ran)', '${HOME}', '${KTRDR_BACKTICK}', '\\0101', '=sh'];
  const values = fc.sample(textOf(...'an $#"\'\\`=:~!*\t\né'.split(''), ...hostile), SAMPLES);
  const variables = Object.fromEntries(values.map((value, n) => [`V${n}`, value]));
  const text = formatDotenv(variables);
  expect(parseDotenv(text)).toEqual(variables);
  expect(await readByCompose(world, text)).toMatchObject(variables);
  for (const shell of ['sh', 'bash', 'zsh']) {
    const print = 'set -a; . ./a.env; exec "$0" -p "JSON.stringify(process.env)"';
    const { stdout } = await world.run(shell, ['-c', print, process.execPath]);
    expect(JSON.parse(stdout), shell).toMatchObject(variables);
  }
  expect(world.has('ran')).toBe(false);
});

test('a sandbox gets the files, profiles and values that Compose finds in the main checkout', async () => {
  const project = await testWorld().project({
    'compose.yaml': { services: { web: idleService({ environment: { WORD: '${WORD:-none}' } }) } },
    'compose.local.yaml': { services: { mail: idleService({ profiles: ['local'] }) } },
    '.gitignore': '.env*\n',
    '.env':
      'STAGE=local\nCOMPOSE_FILE=compose.yaml:compose.${STAGE}.yaml\nCOMPOSE_PROFILES=${UNSET:-$STAGE}\n',
    '.env.other': 'WORD=other\n',
  });
  const sandbox = await project.createSandbox('a');
  const both = async (env: NodeJS.ProcessEnv, ...args: string[]) => {
    const results = [
      await project.run('docker', ['compose', 'config', ...args], { env }),
      await sandbox.ktrdrOk(['sandbox', 'compose', '--', 'config', ...args], { env }),
    ];
    return results.map(({ stdout }) =>
      stdout
        .match(/^(web|mail)$|WORD: \w+/gm)
        ?.sort()
        .join(),
    );
  };
  expect(await both({}, '--services')).toEqual(['mail,web', 'mail,web']);
  const env = { COMPOSE_ENV_FILES: '.env.other' };
  expect(await both(env, '--services')).toEqual(['web', 'web']);
  expect(await both(env)).toEqual(['WORD: other', 'WORD: other']);

  const missing = await sandbox.ktrdr(['sandbox', 'up'], { env: { COMPOSE_ENV_FILES: 'gone.env' } });
  expect(missing).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("gone.env, which doesn't exist"),
  });
});

test("an untrusted sandbox's settings can't bring in the shell's secrets, or an outside file's", async () => {
  const world = testWorld().enter();
  const sandbox = await (
    await world.project({ 'compose.yaml': { services: { web: idleService() } } })
  ).createSandbox('a');
  sandbox.write({ '.env': 'COMPOSE_PROFILES=is-${TOKEN}\n' });
  const checkout = { id: sandbox.id, path: sandbox.path };
  vi.stubEnv('TOKEN', 'secret');
  expect(await readComposeSettings(checkout)).toEqual({ COMPOSE_PROFILES: 'is-secret' });
  saveTrust(sandbox.id, { trusted: false });
  expect(await readComposeSettings(checkout)).toEqual({ COMPOSE_PROFILES: 'is-' });
  vi.stubEnv('COMPOSE_ENV_FILES', `${world.home}/.gitconfig`);
  await expect(readComposeSettings(checkout)).rejects.toThrow('untrusted sandbox');
});
