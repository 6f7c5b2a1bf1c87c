import { hasCode, KtrdrError } from '../system/errors.ts';
import { type Command, type RunOptions, run } from '../system/process.ts';
import { dockerFailure, type Engine, withEngine } from './engine.ts';
import type { ComposeModel } from './model.ts';

/** Everything that decides what a Compose command acts on. With no `files`, Compose goes by its labels. */
export interface ComposeProject {
  name: string;
  engine: Engine;
  files: readonly string[];
  envFiles?: readonly string[];
  profiles: readonly string[];
  folder?: string;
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
  command?: unknown;
  entrypoint?: unknown;
}

export type RawPort = string | number | { published?: string | number; target?: string | number };

// Set in the shell, these would choose another project's files.
const SELECTORS = { COMPOSE_FILE: undefined, COMPOSE_ENV_FILES: undefined, COMPOSE_PROFILES: undefined };

export function composeCommand(project: ComposeProject, args: readonly string[]): Command {
  const files = project.files.map((file) => `--file=${file}`);
  const envFiles = (project.envFiles ?? []).map((file) => `--env-file=${file}`);
  const profiles = project.profiles.map((profile) => `--profile=${profile}`);
  return {
    program: 'docker',
    args: ['compose', `--project-name=${project.name}`, ...files, ...envFiles, ...profiles, ...args],
    cwd: project.folder,
    env: withEngine({ ...project.env, ...SELECTORS, COMPOSE_PROJECT_NAME: project.name }, project.engine),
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
    onLine: onLine && ((line, stream) => isNarration(line) || onLine(line, stream)),
  });
  if (result.status === 0) return result.stdout;
  if (/not a docker command|unknown (command|flag: --project-name)/.test(result.stderr)) {
    const hint = 'Install the Docker Compose plugin, 2.26 or later.';
    throw new KtrdrError('program-missing', 'docker compose was not found', { hint });
  }
  const complaints = result.stderr
    .split('\n')
    .filter((line) => !isNarration(line))
    .join('\n');
  const failure = dockerFailure(`docker compose ${args[0]}`, {
    ...result,
    stderr: withoutDotenvText(complaints),
  });
  if (hasCode(failure, 'docker-unreachable')) throw failure;
  throw new KtrdrError('compose-failed', failure.message, {
    hint: 'Mend what Compose reports, then repeat the command.',
  });
}

/** Compose narrates each step twice. Builds, pulls and warnings are what people need to see. */
function isNarration(line: string): boolean {
  return /^ ?(Container|Network|Volume) \S+ +[A-Z][a-z]+ *$/.test(line);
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

export async function readRawModel(project: ComposeProject, options?: RunOptions): Promise<RawModel> {
  const text = await compose(project, ['config', '--format=json', '--no-interpolate'], options);
  const { services = {} } = JSON.parse(text) as Partial<RawModel>;
  return { text, services };
}
