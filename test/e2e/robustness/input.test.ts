import { statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { basePort, httpText, testWorld, webService } from '../../support/index.ts';
import { inDocker } from './support.ts';

const SECRET = 'dummy-s3cret';

test('an awkward path stays text, and a secret stays out of output, command lines and readable files', async () => {
  const world = testWorld();
  const web = webService(basePort(), {
    environment: { TOKEN: '${TOKEN}', MINE: '${MINE:-}' },
    env_file: '.env',
  });
  const files = {
    'compose.yaml': { services: { web } },
    'index.html': 'served',
    '.gitignore': '.env\n',
    '.env': `TOKEN=${SECRET}\n`,
  };
  const real = await world.project(files, "my $HOME's é, #1/app");
  symlinkSync(real.path, join(world.path, 'link'));
  const project = world.at('link');
  for (const program of ['docker', 'git']) {
    const path = (await world.sh(`command -v ${program}`)).stdout.trim();
    world.write({
      [`home/bin/${program}`]: `#!/bin/sh\necho "$@" >> "$HOME/command-lines"\nexec ${path} "$@"\n`,
    });
  }
  let output = '';
  const ktrdr = async (...args: string[]) => {
    const result = await project.ktrdr(['sandbox', ...args], { input: 'y\n' });
    output += result.stdout + result.stderr;
    return result.status;
  };

  expect(await ktrdr('create', 'a$(true)b', '--json')).toBe(0);
  const sandbox = world.at(`${real.path}--a-true-b`);
  const at = ['--sandbox', 'a$(true)b'];
  sandbox.write({ '.env.sandbox': `${sandbox.read('.env.sandbox')}export MINE=${SECRET}#2\r\n` });
  expect([
    await ktrdr('up', ...at, '--json'),
    await ktrdr('status', ...at, '--json'),
    await ktrdr('list', '--json'),
  ]).toEqual([0, 0, 0]);
  const { stdout } = await sandbox.sh(
    `eval "$(ktrdr sandbox env)"; echo $WEB_PORT; docker compose exec -T web sh -c 'echo $TOKEN; echo $MINE'`,
  );
  const [port, ...values] = stdout.trim().split('\n');
  expect([await httpText(`http://127.0.0.1:${port}`), ...values]).toEqual(['served', SECRET, `${SECRET}#2`]);
  expect((await world.sh('find home/.ktrdr -type f ! -perm 600')).stdout).toBe('');
  expect(statSync(join(sandbox.path, '.env.sandbox')).mode & 0o777).toBe(0o600);

  sandbox.write({ '.env': `TOKEN="${SECRET}\n` });
  expect([await ktrdr('up', ...at, '--json'), await ktrdr('destroy', ...at, '--json')]).toEqual([1, 0]);
  expect(output + world.read('home/command-lines')).not.toContain(SECRET);
  expect([sandbox.has(), await inDocker(world, world.tag)]).toEqual([false, []]);
});

test('Compose reads a copied .env the same, however it was saved', async () => {
  const world = testWorld();
  const base = basePort();
  const web = webService('${WEB_PORT}', { environment: { URL: '${URL}' } });
  const project = await world.project({ 'compose.yaml': { services: { web } }, '.gitignore': '.env\n' });
  const text = `WEB_PORT=${base}\n# Où\nexport URL="http://localhost:${base}/é" # note\n`;
  const forms = {
    windows: `\uFEFF${text.replaceAll('\n', '\r\n').trimEnd()}`,
    cr: text.replaceAll('\n', '\r'),
    utf16: Buffer.from(`\uFEFF${text}`, 'utf16le'),
  };
  for (const [name, content] of Object.entries(forms)) {
    writeFileSync(join(project.path, '.env'), content);
    const sandbox = await project.createSandbox(name);
    expect(JSON.parse(await sandbox.docker('compose', 'config', '--format=json')), name).toMatchObject({
      name: sandbox.id,
      services: { web: { environment: { URL: `http://localhost:${sandbox.port('web')}/é` } } },
    });
  }
});
