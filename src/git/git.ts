import { ExitCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { type Command, type RunOptions, type RunResult, run } from '../system/process.ts';

/**
 * Where git acts. Always named outright and never discovered, because any service that mounts a
 * sandbox's folder can rewrite the `.git` file in it.
 */
export interface GitTarget {
  gitDir: string;
  /** The work tree. Leave it out to act on the repository alone. */
  path?: string;
}

export interface GitOptions extends RunOptions {
  env?: NodeJS.ProcessEnv;
}

// A hook or an alias that starts us hands these down, and they would point git at its repository.
const INHERITED_LOCATION =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX)$/;

// Hooks and the file monitor are programs, and a relative path to one leads into the work tree.
const RUN_NOTHING = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

/** Runs git and gives its output without the last line end. A failure throws. */
export async function git(target: GitTarget, args: readonly string[], options?: GitOptions): Promise<string> {
  const result = await tryGit(target, args, options);
  if (result.status !== 0) throw gitFailure(args, result);
  return result.stdout.replace(/\n$/, '');
}

/** Like `git`, for a caller that reads the status itself. */
export function tryGit(target: GitTarget, args: readonly string[], options?: GitOptions): Promise<RunResult> {
  const location = [`--git-dir=${target.gitDir}`, ...(target.path ? [`--work-tree=${target.path}`] : [])];
  return runGit(gitCommand([...location, ...args], target.path, options?.env), options);
}

/** A git that was killed has not said no. Taking it for a no would, say, rescue work without its HEAD. */
export async function runGit(command: Command, options?: RunOptions): Promise<RunResult> {
  const result = await run(command, options);
  if (result.status === ExitCode.interrupted) throw new DOMException('Interrupted', 'AbortError');
  // 128, 129 and 255 are git's own.
  if (result.status > 129 && result.status < 255 && options?.timeoutMs === undefined) {
    throw new KtrdrError('git-failed', `git was killed (status ${result.status})`, {
      hint: 'Repeat the command.',
    });
  }
  return result;
}

export function gitCommand(args: readonly string[], cwd?: string, env?: NodeJS.ProcessEnv): Command {
  return {
    program: 'git',
    args: [...RUN_NOTHING, ...args],
    cwd,
    env: { ...withoutGitLocation(process.env), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', ...env },
  };
}

export function withoutGitLocation(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !INHERITED_LOCATION.test(name)));
}

function gitFailure(args: readonly string[], { stderr, status }: RunResult): KtrdrError {
  const reason = stderr.trim() || `exit status ${status}`;
  return new KtrdrError('git-failed', `git ${args[0]} failed: ${reason}`, {
    hint: 'Mend what git reports, then repeat the command.',
  });
}
