import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { basePort, NODE_FULL, sharedWorld, webService } from '../../support/index.ts';
import { ROOT, TEST_CACHE } from '../../support/paths.ts';
import { succeeded } from '../../support/process.ts';

const world = sharedWorld();
const checkout = world.at('checkout');
const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function npm(folder, ...args) {
  const cache = join(TEST_CACHE, 'npm');
  const env = {
    npm_config_cache: cache,
    npm_config_registry: readFileSync(join(cache, 'registry'), 'utf8').trim(),
    npm_config_offline: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  };
  return succeeded(await folder.run('npm', args, { env }), ['npm', ...args]).stdout.trim();
}

const stack = () => ({
  'compose.yaml': { services: { web: webService(basePort()) } },
  'index.html': 'installed',
  'ktrdr.yaml': { agent: { image: NODE_FULL, command: ['true'] } },
  '.gitignore': 'node_modules\n',
});

const tarball = join(world.path, `ktrdr-${version}.tgz`);

beforeAll(async () => {
  const listing = ['-c', `safe.directory=${ROOT}`, 'ls-files', '--cached', '--others', '--exclude-standard'];
  const files = (await world.at(ROOT).git(...listing))
    .split('\n')
    .filter((file) => existsSync(join(ROOT, file)));
  for (const file of files) cpSync(join(ROOT, file), join(checkout.path, file));
  await checkout.git('init', '--quiet');
  await checkout.commit();

  await npm(
    world,
    'install',
    '--global',
    '--allow-git=all',
    '--prefix',
    join(world.path, 'git'),
    `git+file://${checkout.path}`,
  );
  await npm(checkout, 'pack', '--pack-destination', world.path);
  await npm(world, 'install', '--global', '--prefix', join(world.path, 'tarball'), tarball);
  // An installed command must not lean on the checkout.
  rmSync(checkout.path, { recursive: true });
});

test.each(['tarball', 'git'])(
  'installed from a %s source, ktrdr runs a sandbox and an agent',
  async (source) => {
    const project = await world.project(stack(), source);
    const result = await project.sh(`
    set -e
    PATH=${world.path}/${source}/bin:$PATH
    test "$(command -v ktrdr)" = ${world.path}/${source}/bin/ktrdr
    ktrdr --version
    ktrdr sandbox create a >&2
    ktrdr sandbox up --sandbox ${project.name}--a >&2
    ktrdr agent exec --sandbox ${project.name}--a -- sh -c 'curl -sf "$KTRDR_API_URL"'
    ktrdr sandbox destroy ${project.name}--a --force >&2`);
    expect(result, result.stderr).toMatchObject({ status: 0, stdout: `${version}\ninstalled` });
    expect(world.has(`${project.name}--a`)).toBe(false);
  },
);

describe('as a library', () => {
  let project;
  beforeAll(async () => {
    project = await world.project({ ...stack(), 'package.json': '{}' }, 'library');
    await npm(project, 'install', '--no-save', tarball);
  });

  test("the example starts a sandbox in a test suite's set-up, and leaves nothing", async () => {
    cpSync(join(ROOT, 'examples/test-suite/stack.test.mjs'), join(project.path, 'stack.test.mjs'));
    const result = await project.run(process.execPath, ['--test', '--test-reporter=tap', 'stack.test.mjs']);
    expect(result.stdout).toContain('# pass 1');
    expect(result.stdout).toContain('web: ready');
    expect(result.status).toBe(0);
    expect(await project.docker('ps', '--all', '--quiet', `--filter=name=${project.name}`)).toBe('');
    expect(await project.git('branch', '--list', '*--tests-*')).toBe('');
  });

  test('it can be required too, and an aborted call makes nothing', async () => {
    const script = `require('ktrdr').createSandbox({ name: 'never', signal: AbortSignal.abort() }).catch((error) => console.log(error.name))`;
    expect((await project.run(process.execPath, ['-e', script])).stdout).toBe('AbortError\n');
    expect(world.has(`${project.name}--never`)).toBe(false);
  });

  test('its types stand alone, and catch a wrong call', async () => {
    project.write({
      'use.mts': `
        import { CodingAgentContainer, createSandbox, up } from 'ktrdr';
        const sandbox = await up(await createSandbox({ name: 'a' }), { onEvent: (event) => event.type });
        export const agent: CodingAgentContainer = await CodingAgentContainer.start(sandbox);
        await createSandbox({ name: 1 });`,
    });
    const flags = [
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--types',
      'node',
      '--typeRoots',
      join(ROOT, 'node_modules/@types'),
    ];
    const { stdout } = await project.run(join(ROOT, 'node_modules/.bin/tsc'), [...flags, 'use.mts']);
    expect(stdout.trim()).toMatch(/^use\.mts\(5,\d+\): error TS2322[^\n]*$/);
  });
});
