// Checks a folder of Compose stacks, one a subfolder:  scripts/with-engine node scripts/check-isolation.js FOLDER
//
// Each stack becomes a repository with two sandboxes. Whatever two of the three checkouts both claim in Compose's
// resolved model must be named in a notice of `create`. Nothing is started, and FOLDER is only read.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const CONFIG = ['--profile=*', 'config', '--format=json'];

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: scripts/with-engine node scripts/check-isolation.js FOLDER');
  process.exit(2);
}

const work = realpathSync(mkdtempSync(join(tmpdir(), 'ktrdr-isolation-')));
const totals = { isolated: 0, 'under a notice': 0, FAILED: 0 };
// All sandboxes stay to the end, so their ports are also compared across projects.
const sandboxPorts = new Set();
try {
  for (const name of readdirSync(folder).filter(isStack)) {
    const { verdict, details } = checkSafely(name);
    totals[verdict]++;
    console.log([`${name}: ${verdict}`, ...details].join('\n  '));
  }
} finally {
  rmSync(work, { recursive: true, force: true });
}
const counts = Object.entries(totals).map(([verdict, count]) => `${count} ${verdict.toLowerCase()}`);
console.log(`\n${counts.join(', ')}; ${sandboxPorts.size} sandbox ports`);
process.exitCode = totals.FAILED > 0 || totals.isolated + totals['under a notice'] === 0 ? 1 : 0;

function isStack(name) {
  try {
    return readdirSync(join(folder, name)).some((file) => /^(docker-)?compose\.ya?ml$/.test(file));
  } catch {
    return false;
  }
}

function checkSafely(name) {
  try {
    return check(name);
  } catch (error) {
    return { verdict: 'FAILED', details: [error.message] };
  }
}

function check(name) {
  const main = join(work, name);
  cpSync(join(folder, name), main, { recursive: true, verbatimSymlinks: true });
  run(main, 'git', 'init', '--quiet');
  run(main, 'git', 'add', '--all');
  run(
    main,
    'git',
    '-c',
    'user.name=Check',
    '-c',
    'user.email=check@example.invalid',
    'commit',
    '-m',
    'Start',
  );

  const sandboxes = ['a', 'b'].map((sandbox) => createSandbox(main, sandbox));
  const all = [
    claimsOf(run(main, 'docker', 'compose', ...CONFIG).stdout),
    ...sandboxes.map(({ claims }) => claims),
  ];
  const shared = [...new Set(all.flat())].filter(
    (claim) => all.filter((own) => own.includes(claim)).length > 1,
  );
  const isAnnounced = (claim) =>
    sandboxes.every(({ notices }) => notices.includes(claim.replace(/^\S+ /, '')));

  const faults = [...shared.filter((claim) => !isAnnounced(claim)), ...sandboxes.flatMap(faultsOf)];
  if (faults.length > 0) return { verdict: 'FAILED', details: faults };
  return { verdict: shared.length > 0 ? 'under a notice' : 'isolated', details: shared };
}

function createSandbox(main, name) {
  const { stdout, stderr } = run(main, process.execPath, CLI, 'sandbox', 'create', name, '--json');
  const { path } = JSON.parse(stdout);
  // Unlike `sandbox compose`, a plain call also shows a stack that `up` refuses. It finds the overlay through `.env`.
  const model = run(path, 'docker', 'compose', ...CONFIG).stdout;
  const notices = stderr.split('\n').filter((line) => line.startsWith('Notice:'));
  return { path, claims: claimsOf(model), notices: notices.join('\n') };
}

function faultsOf({ path, claims }) {
  const ports = claims.filter((claim) => claim.startsWith('port '));
  const faults = ports
    .filter((port) => sandboxPorts.has(port))
    .map((port) => `${port} is another sandbox's too`);
  for (const port of ports) sandboxPorts.add(port);
  return run(path, 'git', 'status', '--porcelain').stdout ? [...faults, `git status isn't clean`] : faults;
}

/** What a stack takes on the machine, each as "kind name". */
function claimsOf(json) {
  const { name: project, services = {}, volumes = {}, networks = {} } = JSON.parse(json);
  const builtImage = ([name, { build, image }]) =>
    build ? [image ?? `${project}-${name}`, ...(build.tags ?? [])] : [];
  const ofService = ({ ports = [], container_name, network_mode, volumes: mounts = [] }) => [
    ...ports.filter(({ published }) => published).map(({ published }) => `port ${published}`),
    ...(container_name ? [`container ${container_name}`] : []),
    ...(/^(host$|container:)/.test(network_mode)
      ? [`namespace ${network_mode.replace('container:', '')}`]
      : []),
    ...mounts
      .filter(({ type, read_only }) => type === 'bind' && !read_only)
      .map(({ source }) => `mount ${source.endsWith('/docker.sock') ? 'Docker socket' : source}`),
  ];
  const claims = [
    `project ${project}`,
    ...Object.values(services).flatMap(ofService),
    ...Object.entries(services)
      .flatMap(builtImage)
      .map((image) => `image ${image}`),
    ...Object.values(volumes).map(({ name }) => `volume ${name}`),
    ...Object.values(networks).flatMap(({ name, ipam }) => [
      `network ${name}`,
      ...(ipam?.config ?? []).map(({ subnet }) => `subnet ${subnet}`),
    ]),
  ];
  return [...new Set(claims)];
}

function run(cwd, program, ...args) {
  const env = { ...process.env, KTRDR_HOME: join(work, '.ktrdr'), PWD: cwd, NO_COLOR: '1' };
  const result = spawnSync(program, args, { cwd, env, encoding: 'utf8' });
  if (result.status !== 0)
    throw new Error(`${args.join(' ')}: ${result.error?.message ?? result.stderr.trim()}`);
  return result;
}
