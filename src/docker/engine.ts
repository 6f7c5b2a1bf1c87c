import { KtrdrError } from '../system/errors.ts';
import { type Command, type RunOptions, type RunResult, run } from '../system/process.ts';

/** Which Docker engine to use: the variables that select it. Empty means the one the user's shell selects. */
export type Engine = Readonly<Partial<Record<(typeof SELECTORS)[number], string>>>;

export const SELECTORS = ['DOCKER_HOST', 'DOCKER_CONTEXT', 'DOCKER_TLS_VERIFY', 'DOCKER_CERT_PATH'] as const;

const UNREACHABLE =
  /cannot connect to the docker daemon|error during connect|failed to connect to the docker|permission denied while trying to connect|context .* (not found|does not exist)/i;

/** Runs the docker CLI, which knows contexts, ssh and TLS, and gives its output. A failure throws. */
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

export function withEngine(env: NodeJS.ProcessEnv, engine: Engine): NodeJS.ProcessEnv {
  if (Object.keys(engine).length === 0) return env;
  return { ...env, ...Object.fromEntries(SELECTORS.map((name) => [name, engine[name]])) };
}

export function dockerFailure(what: string, { stderr, status }: RunResult): KtrdrError {
  const reason = stderr.trim().split('\n').slice(-10).join('\n') || `exit status ${status}`;
  // When one of Compose's requests is refused, those that it cancels read like failures to connect.
  if (UNREACHABLE.test(stderr) && !stderr.includes('Error response from daemon')) {
    const hint = 'Start Docker, or check DOCKER_HOST and your Docker context. Then repeat the command.';
    return new KtrdrError('docker-unreachable', `Docker is unreachable: ${reason}`, { hint });
  }
  const hint = "Mend what Docker reports, then repeat the command. 'ktrdr doctor' checks the set-up.";
  return new KtrdrError('docker-failed', `${what} failed: ${reason}`, { hint });
}
