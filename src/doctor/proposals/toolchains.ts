// What each language's own files say about installing and checking a project.
import { isObject, parseObject } from '../../system/state-file.ts';
import { type Checkout, checkFor, checksNamed, type Toolchain } from './checkout.ts';

const NPM = 'registry.npmjs.org';
const PYPI = ['pypi.org', 'files.pythonhosted.org'];

const SCRIPT_NAMES = {
  format: ['format:check', 'format-check', 'prettier:check', 'lint:prettier:check'],
  lint: ['lint:check', 'lint', 'lint:eslint:check'],
  types: ['typecheck', 'type-check', 'check-types', 'check:types', 'mypy'],
  migrate: [
    'migrate:test',
    'migrate-test',
    'db:migrate:test',
    'test:migrate',
    'migrate:deploy',
    'migrate:latest',
    'migrate:up',
    'migration:run',
    'migrations:up',
    'db:migrate',
    'knex:migrate',
    'migrate',
  ],
  test: ['test:ci', 'test', 'test:run', 'test:unit'],
};

const OTHER_LANGUAGES: [source: string, runtime: RegExp, test: (checkout: Checkout) => string][] = [
  ['go.mod', /golang/, () => 'go test ./...'],
  ['Cargo.toml', /\brust\b/, () => 'cargo test'],
  ['mix.exs', /elixir/, () => 'MIX_ENV=test mix test'],
  ['Gemfile', /ruby/, ({ files }) => `bundle exec ${files.includes('.rspec') ? 'rspec' : 'rake test'}`],
];

export function toolchainsOf(checkout: Checkout): Toolchain[] {
  const others = OTHER_LANGUAGES.filter(([source]) => checkout.files.includes(source)).map(
    ([source, runtime, test]) => ({
      source,
      runtime,
      needsService: true,
      checks: { test: { run: test(checkout) } },
    }),
  );
  return [node(checkout), python(checkout), ...others].filter((toolchain) => toolchain !== undefined);
}

/** The Makefile's targets that are checks. */
export function makeChecks({ read }: Checkout): Toolchain['checks'] {
  const rules = [...(read('Makefile') ?? '').matchAll(/^([\w:-]+?) *:(?!=)(.*)((?:\n\t.*)*)/gm)];
  const recipeOf = (target: string, seen: string[] = []): string => {
    const [, , needs = '', recipe = ''] = rules.find(([, name]) => name === target) ?? [];
    const first = needs
      .replace(/#.*/, '')
      .split(/\s+/)
      .filter((name) => name && !seen.includes(name));
    return [
      ...first.map((name) => recipeOf(name, [...seen, target])),
      recipe.replace(/^\t[@-]*\s*/gm, ''),
    ].join('\n');
  };
  return checksNamed(SCRIPT_NAMES, (target) =>
    recipeOf(target).trim() ? checkFor(`make ${target}`, recipeOf(target)) : undefined,
  );
}

function node(checkout: Checkout): Toolchain | undefined {
  const manifest = parseObject(checkout.read('package.json') ?? '');
  if (!manifest) return undefined;
  const scripts = isObject(manifest.scripts) ? manifest.scripts : {};
  const { program, ...installing } = packageManager(checkout);

  /** A script's text, with that of the scripts that it runs. */
  const expand = (name: string, seen = new Set<string>()): string => {
    const text = scripts[name];
    if (typeof text !== 'string' || seen.has(name)) return '';
    seen.add(name);
    const called = [...text.matchAll(/\b(?:p?npm|yarn|bun)(?: run)? ([\w:-]+)/g)].map(
      ([, other = '']) => other,
    );
    return [text, ...[`pre${name}`, `post${name}`, ...called].map((other) => expand(other, seen))].join('\n');
  };
  const checks = checksNamed(SCRIPT_NAMES, (name) => {
    const script = expand(name);
    // The first is `npm init`'s placeholder. The others do nothing without an argument, or ask questions.
    if (!script || /no test specified|pg-migrate(?!.* up\b)|prisma migrate dev/.test(script))
      return undefined;
    const command =
      name === 'test' && !program.endsWith('bun') ? `${program} test` : `${program} run ${name}`;
    return checkFor(script.includes('react-scripts test') ? `CI=true ${command}` : command, script);
  });
  const hasPackages = ['dependencies', 'devDependencies', 'workspaces'].some((key) => key in manifest);
  return { source: 'package.json', runtime: /\b(node|bun)\b/, checks, ...(hasPackages && installing) };
}

function packageManager({
  files,
  read,
}: Checkout): Pick<Toolchain, 'setup' | 'env' | 'hosts'> & { program: string } {
  const hostsIn = (file: string, pattern: RegExp) =>
    [...(read(file) ?? '').matchAll(pattern)].flatMap(([, url = '']) => URL.parse(url)?.host ?? []);
  const hosts = [
    NPM,
    ...hostsIn('.npmrc', /^[^#;\n]*registry *= *(https:\S+)/gm),
    ...hostsIn('package-lock.json', /"resolved": "(https:[^"]+)/g),
    ...hostsIn('yarn.lock', /^ +resolved "(https:[^"]+)/gm),
  ];
  if (files.includes('pnpm-lock.yaml')) {
    // pnpm would otherwise put its store in the project, which is on another file system than the home folder.
    const env = { npm_config_store_dir: '/tmp/pnpm-store' };
    return { program: 'corepack pnpm', setup: 'corepack pnpm install --frozen-lockfile', env, hosts };
  }
  if (files.includes('yarn.lock')) {
    const frozen = read('yarn.lock')?.includes('__metadata:') ? '--immutable' : '--frozen-lockfile';
    const own = ['registry.yarnpkg.com', 'repo.yarnpkg.com'];
    return { program: 'corepack yarn', setup: `corepack yarn install ${frozen}`, hosts: [...hosts, ...own] };
  }
  if (files.includes('bun.lock') || files.includes('bun.lockb'))
    return { program: 'npx --yes bun', setup: 'npx --yes bun install --frozen-lockfile', hosts };
  const isLocked = files.includes('package-lock.json') || files.includes('npm-shrinkwrap.json');
  return { program: 'npm', setup: isLocked ? 'npm ci' : 'npm install --no-package-lock', hosts };
}

function python({ files, read }: Checkout): Toolchain | undefined {
  const requirements = files.filter((file) =>
    /^((dev|test)-)?requirements([-_./](dev|tests?))?\.txt$/.test(file),
  );
  const source = ['pyproject.toml', ...requirements].find((file) => files.includes(file));
  if (!source) return undefined;
  const declared = ['pyproject.toml', ...requirements].map(read).join('\n');
  const uses = (tool: string) => new RegExp(`\\b${tool}\\b`).test(declared);
  const withTool = (command: string) => ({ run: `python -m ${command}` });
  const hasManagePy = files.includes('manage.py');
  return {
    source,
    runtime: /python|astral-sh\/uv/,
    setup: pythonSetup(files, requirements),
    env: files.includes('poetry.lock') ? { POETRY_VIRTUALENVS_IN_PROJECT: 'true' } : {},
    hosts: PYPI,
    runner: 'uv run --no-sync',
    checks: {
      ...(uses('ruff') && { lint: withTool('ruff check') }),
      ...(declared.includes('[tool.mypy]') && { types: withTool('mypy .') }),
      ...(files.includes('alembic.ini') && { migrate: withTool('alembic upgrade head') }),
      ...(hasManagePy && { test: { run: 'python manage.py test' } }),
      ...(uses('pytest') && { test: withTool('pytest') }),
    },
  };
}

/** Each of them installs into `.venv`. */
function pythonSetup(files: readonly string[], requirements: string[]): string {
  if (files.includes('uv.lock')) return 'uv sync --locked --all-extras';
  if (files.includes('poetry.lock')) return 'uvx poetry install';
  const what = requirements.map((file) => `-r ${file}`).join(' ') || '--all-extras -r pyproject.toml';
  return `uv venv --allow-existing && uv pip install ${what}`;
}
