import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { homePath } from '../system/files.ts';
import { forwardOutput, type Operation } from '../system/operation.ts';
import { type Command, type RunOptions, run, withAbsolutePath } from '../system/process.ts';
import { withScratchFile } from '../system/scratch.ts';
import { isAtLeast } from '../system/text.ts';
import { builderVariables } from './capabilities.ts';
import { dockerFailure, type Engine, NO_REMOTE_FILES, withEngine } from './engine.ts';
import type { ComposeModel } from './model.ts';

/** Everything that decides what a Compose command acts on. With no `files`, Compose goes by its labels. */
export interface ComposeProject {
  name: string;
  engine: Engine;
  files: readonly string[];
  envFiles?: readonly string[];
  profiles: readonly string[];
  /** Where Compose runs. */
  folder?: string;
  /** Compose's project directory. Default: the first file's. */
  directory?: string;
  env: NodeJS.ProcessEnv;
}

/** The Compose files before interpolation. Only the parts in `RawService` are reliable in this form on every supported Compose. */
export interface RawModel {
  text: string;
  services: Record<string, RawService>;
}

export interface RawService {
  ports?: RawPort[];
  environment?: unknown;
  env_file?: string | (string | { path: string })[];
  command?: unknown;
  entrypoint?: unknown;
}

export type RawPort = string | number | { published?: string | number; target?: string | number };

const OLDEST_VERSION = '2.26';

// Set in the shell, these would choose another project's files.
const SELECTORS = { COMPOSE_FILE: undefined, COMPOSE_ENV_FILES: undefined, COMPOSE_PROFILES: undefined };

// An attestation holds the time of its build. Under the containerd image store, each build would then get a
// new image id, and Compose would recreate the container.
const DEFAULTS = { BUILDX_NO_DEFAULT_ATTESTATIONS: '1' };

export function composeCommand(project: ComposeProject, args: readonly string[]): Command {
  const files = project.files.map((file) => `--file=${file}`);
  if (project.directory) files.push(`--project-directory=${project.directory}`);
  const envFiles = (project.envFiles ?? []).map((file) => `--env-file=${file}`);
  const profiles = project.profiles.map((profile) => `--profile=${profile}`);
  return {
    program: 'docker',
    args: ['compose', `--project-name=${project.name}`, ...files, ...envFiles, ...profiles, ...args],
    cwd: project.folder,
    env: withEngine(
      {
        ...DEFAULTS,
        ...builderVariables(project.engine),
        ...withAbsolutePath(project.env),
        ...SELECTORS,
        COMPOSE_PROJECT_NAME: project.name,
      },
      project.engine,
    ),
  };
}

export async function compose(
  project: ComposeProject,
  args: readonly string[],
  options: RunOptions = {},
): Promise<string> {
  const { onLine } = options;
  const result = await run(composeCommand(project, args), {
    ...options,
    onLine: onLine && ((line, stream) => isNoise(line) || onLine(line, stream)),
  });
  if (result.status === 0) return result.stdout;
  if (/not a docker command|unknown (command|flag: --project-name)/.test(result.stderr)) {
    const hint = `Install the Docker Compose plugin, ${OLDEST_VERSION} or later.`;
    throw new KtrdrError('program-missing', 'docker compose was not found', { hint });
  }
  const errors = result.stderr.split('\n').filter((line) => !isNoise(line));
  const stderr = withoutDotenvText(errors.join('\n'));
  const failure = dockerFailure(`docker compose ${args[0]}`, { status: result.status, stderr });
  if (hasCode(failure, 'docker-unreachable')) throw failure;
  if (
    stderr.split('\n').some((line) => line.includes(`open ${homePath()}/`) && /permission denied/.test(line))
  ) {
    const hint = `Docker's snap can't read hidden folders. Set KTRDR_HOME to another one in your home folder, such as ~/ktrdr, and move ${homePath()} there.`;
    throw new KtrdrError('permission-denied', failure.message, { hint });
  }
  const remoteSwitch = Object.keys(NO_REMOTE_FILES).find((name) => stderr.includes(name));
  throw new KtrdrError('compose-failed', failure.message, {
    hint: remoteSwitch
      ? `An untrusted sandbox can't include remote files. Copy them into the project. To accept the risk, set ${remoteSwitch}=true in your shell.`
      : 'Fix what Compose reports, then repeat the command.',
  });
}

/** Compose prints two progress lines for each step, and a harmless warning about `version:` at each call. */
function isNoise(line: string): boolean {
  return /^ ?(Container|Network|Volume) \S+ +[A-Z][a-z]+ *$|`version` is obsolete/.test(line);
}

/** Compose quotes the line of a `.env` file that it can't read, and the line may hold a secret. */
function withoutDotenvText(stderr: string): string {
  return stderr.replace(
    /(in variable name|unterminated quoted value|Invalid template:).*/g,
    '$1 (text hidden)',
  );
}

export async function resolveModel(project: ComposeProject, options?: RunOptions): Promise<ComposeModel> {
  const json = await compose(project, ['config', '--format=json'], options);
  // Compose prints a file that it could read again, so each literal dollar sign comes doubled.
  const model = JSON.parse(json.replaceAll('$$', '$')) as ComposeModel;
  return { ...model, services: model.services ?? {} };
}

/** A Compose file that resolves to `model`, whatever the variables are. */
export function formatModel(model: ComposeModel): string {
  return JSON.stringify(
    model,
    (_, value: unknown) => (typeof value === 'string' ? value.split('$').join('$$') : value),
    2,
  );
}

export async function readRawModel(project: ComposeProject, options?: RunOptions): Promise<RawModel> {
  const text = await compose(project, ['config', '--format=json', '--no-interpolate'], options);
  const { services = {} } = JSON.parse(text) as Partial<RawModel>;
  return { text, services };
}

/** The values of `names` once Compose has read `dotenv`, the text of an env file, and expanded its variables. */
export async function expandVariables(
  dotenv: string,
  names: readonly string[],
  env: NodeJS.ProcessEnv,
  { signal }: Operation,
): Promise<Record<string, string>> {
  const environment = Object.fromEntries(names.map((name) => [name, `\${${name}-}`]));
  const input = JSON.stringify({ services: { probe: { image: 'none', environment } } });
  const project = { name: 'ktrdr-variables', engine: {}, files: ['-'], profiles: [], env };
  const { services } = await withScratchFile(dotenv, (file) =>
    resolveModel({ ...project, envFiles: [file] }, { signal, input }),
  );
  return Object.fromEntries(names.map((name) => [name, services.probe?.environment?.[name] ?? '']));
}

export interface UpRequest {
  build?: boolean;
  /** Builds nothing, not even a missing image. */
  prebuilt?: boolean;
  /** Replaces the containers, even if their definition is the same. */
  recreate?: boolean;
  /** Lets Compose start the services too, at its own pace. */
  start?: boolean;
}

// Compose has no exit code for these, only its message. The first that matches wins.
const REASONS = {
  'dependency-failed': /dependency failed to start|didn't complete successfully/,
  'subnet-taken': /pool overlaps|networks have overlapping|subnet \S+ is already used/i,
  paused: /cannot start a paused container/,
  // An interrupted Compose can leave the engine still making or removing a container.
  'transient-conflict': /is already in use by|already in progress|marked for removal|already exists/,
};

export async function composeUp(
  project: ComposeProject,
  request: UpRequest,
  options: RunOptions,
): Promise<void> {
  await compose(project, [...upArguments(request), '--remove-orphans'], options);
}

export function upArguments({ build, prebuilt, start, recreate }: UpRequest): string[] {
  return [
    'up',
    '-d',
    ...(start ? [] : ['--no-start']),
    ...(prebuilt ? ['--no-build'] : build ? ['--build'] : []),
    ...(recreate ? ['--force-recreate'] : []),
  ];
}

/** Recognises the failures of `composeUp` that a caller can do something about. */
export function whyUpFailed(error: unknown): keyof typeof REASONS | undefined {
  if (!hasCode(error, 'compose-failed')) return undefined;
  const reasons = Object.keys(REASONS) as (keyof typeof REASONS)[];
  return reasons.find((reason) => REASONS[reason].test(messageOf(error)));
}

/** Stops and removes the containers, and then the networks. Volumes stay. */
export async function composeDown(project: ComposeProject, operation: Operation): Promise<void> {
  const options = { signal: operation.signal, onLine: forwardOutput(operation) };
  await compose(project, ['down', '--remove-orphans'], options);
}

/** The model of a stack that isn't a sandbox: what a plain `docker compose` in `folder` acts on. */
export async function resolveOwnModel(
  { folder, files, env }: Pick<ComposeProject, 'folder' | 'files' | 'env'>,
  { signal }: Operation,
): Promise<ComposeModel> {
  const args = ['compose', ...files.map((file) => `--file=${file}`), 'config', '--format=json'];
  const { status, stdout } = await run({ program: 'docker', args, cwd: folder, env }, { signal });
  if (status === 0) return JSON.parse(stdout) as ComposeModel;
  // Compose's message may quote a secret from `.env`.
  const hint = "Run 'docker compose config' there to see why.";
  throw new KtrdrError('compose-failed', `Compose can't read the stack in ${folder}`, { hint });
}

/** Throws when Compose is missing or too old. Some builds call their version `dev`, so we also try `!override`. */
export async function composeVersion({ signal }: Operation): Promise<string> {
  const project = { name: 'ktrdr-doctor', engine: {}, files: [], profiles: [], env: process.env };
  const version = (await compose(project, ['version', '--short'], { signal })).trim().replace(/^v/, '');
  const input = 'services: {a: {image: a, ports: ["1:1"]}}\n---\nservices: {a: {ports: !override ["2:2"]}}\n';
  const merged = await compose({ ...project, files: ['-'] }, ['config'], { signal, input }).catch(() => '');
  const overrides = merged.includes('target: 2') && !merged.includes('target: 1');
  if (overrides && (!/^\d/.test(version) || isAtLeast(version, OLDEST_VERSION))) return version;
  const hint = `Install Docker Compose ${OLDEST_VERSION} or later.`;
  throw new KtrdrError('compose-too-old', `Compose ${version} is too old`, { hint });
}
