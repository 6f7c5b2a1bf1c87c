// Which engine a command goes to, how to run the docker CLI against it, and the errors of both the CLI and the API.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { KtrdrError } from '../system/errors.ts';
import { type Command, type RunOptions, type RunResult, run } from '../system/process.ts';

/** Which Docker engine to use: the variables that select it. Empty means the one the user's shell selects. */
export type Engine = Readonly<Partial<Record<(typeof SELECTORS)[number], string>>>;

export const DEFAULT_SOCKET = '/var/run/docker.sock';
const SELECTORS = ['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_TLS_VERIFY', 'DOCKER_CERT_PATH'] as const;

const UNREACHABLE =
  /cannot connect to the docker daemon|error during connect|failed to connect to the docker|permission denied while trying to connect|context "[^"]*".* (not found|does not exist)/i;

// When one of Compose's requests is refused, those that it cancels read like failures to connect. And a build's
// output can hold any text.
const ANSWERED = /Error response from daemon|failed to solve|returned a non-zero code|(COPY|ADD) failed/;

/**
 * The engine that the user's shell selects now, in a form that selects it later whatever the shell then says.
 * `remoteHost` names its machine, if that is another. Nothing is sent to it.
 */
export function currentEndpoint(): { engine: Engine; remoteHost?: string } {
  const { engine, address } = resolveEndpoint({});
  const hostname = /^(tcp|ssh|https?):/.test(address) ? URL.parse(address)?.hostname : undefined;
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\]|)$/.test(hostname ?? '');
  return { engine, remoteHost: isLocal ? undefined : hostname };
}

/** Follows the docker CLI's order: DOCKER_HOST, DOCKER_CONTEXT, the current context. An unknown context has no address. */
export function resolveEndpoint(selected: Engine): { engine: Engine; address: string } {
  const env = withEngine(process.env, selected);
  if (env.DOCKER_HOST) {
    const set = SELECTORS.filter((name) => env[name]).map((name) => [name, env[name]]);
    return { engine: Object.fromEntries(set) as Engine, address: env.DOCKER_HOST };
  }
  const folder = env.DOCKER_CONFIG || join(homedir(), '.docker');
  const name = env.DOCKER_CONTEXT || readCliFile(join(folder, 'config.json')).currentContext || 'default';
  const address = name === 'default' ? `unix://${DEFAULT_SOCKET}` : contextAddress(folder, name);
  return { engine: { DOCKER_CONTEXT: name }, address };
}

function contextAddress(configFolder: string, name: string): string {
  const store = join(configFolder, 'contexts', 'meta');
  const contexts = (existsSync(store) ? readdirSync(store) : []).map((id) =>
    readCliFile(join(store, id, 'meta.json')),
  );
  return contexts.find(({ Name }) => Name === name)?.Endpoints?.docker?.Host ?? '';
}

/** The docker CLI also carries on without a file that is missing or damaged. */
function readCliFile(path: string): {
  currentContext?: string;
  Name?: string;
  Endpoints?: { docker?: { Host?: string } };
} {
  try {
    return { ...JSON.parse(readFileSync(path, 'utf8')) };
  } catch {
    return {};
  }
}

/** Turns off Compose's git and OCI `include`, with which merely reading a file sends a request from this machine, to any address. */
export const NO_REMOTE_FILES = {
  COMPOSE_EXPERIMENTAL_GIT_REMOTE: 'false',
  COMPOSE_EXPERIMENTAL_OCI_REMOTE: 'false',
};

export function withEngine(env: NodeJS.ProcessEnv, engine: Engine): NodeJS.ProcessEnv {
  if (Object.keys(engine).length === 0) return env;
  return { ...env, ...Object.fromEntries(SELECTORS.map((name) => [name, engine[name]])) };
}

/** Runs the docker CLI and returns its output. A failure throws. */
export async function docker(engine: Engine, args: readonly string[], options?: RunOptions): Promise<string> {
  const result = await tryDocker(engine, args, options);
  if (result.status !== 0) throw dockerFailure(`docker ${args[0]}`, result);
  return result.stdout;
}

/** Like `docker`, for a caller that reads the status itself. */
export function tryDocker(engine: Engine, args: readonly string[], options?: RunOptions): Promise<RunResult> {
  return run(dockerCommand(engine, args), options);
}

export function dockerCommand(engine: Engine, args: readonly string[]): Command {
  return { program: 'docker', args, env: withEngine(process.env, engine) };
}

/** The error for a failed CLI command. Its exit status doesn't tell an unreachable engine from a refusal. */
export function dockerFailure(what: string, { stderr, status }: Omit<RunResult, 'stdout'>): KtrdrError {
  const reason = stderr.trim().split('\n').slice(-10).join('\n') || `exit status ${status}`;
  const isUnreachable = UNREACHABLE.test(stderr) && !ANSWERED.test(stderr);
  return isUnreachable ? unreachable(reason) : dockerError(`${what} failed: ${reason}`);
}

export function dockerError(message: string): KtrdrError {
  const hint = "Fix what Docker reports, then repeat the command. 'ktrdr doctor' checks the set-up.";
  return new KtrdrError('docker-failed', message, { hint });
}

export function unreachable(reason: string): KtrdrError {
  const hint = unreachableHint(reason);
  return new KtrdrError('docker-unreachable', `Docker is unreachable: ${reason}`, { hint });
}

function unreachableHint(reason: string): string {
  if (/EACCES|connect: permission denied|permission denied while trying to connect/.test(reason))
    return "Your user may not open Docker's socket. Join the docker group and log in again, or use rootless Docker.";
  if (/context "[^"]*"/.test(reason))
    return "Check the context's name. A sandbox keeps the one that it started on, so create a removed one again: docker context create";
  return 'Start Docker, or check DOCKER_HOST and your Docker context. Then repeat the command.';
}
