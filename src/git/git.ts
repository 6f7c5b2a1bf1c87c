import { ExitCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { type Command, type RunOptions, type RunResult, run, withAbsolutePath } from '../system/process.ts';
import { isAtLeast } from '../system/text.ts';

/** The filter that makes a sandbox's files name the sandbox. It runs nothing from the work tree, so it is always on. */
export const FILTER_NAME = 'ktrdr';

/**
 * Where git acts. Always passed explicitly and never discovered, because any service that mounts a
 * sandbox's folder can rewrite the `.git` file in it.
 */
export interface GitTarget {
  gitDir: string;
  /** The work tree. Leave it out to act on the repository alone. */
  path?: string;
}

export interface GitOptions extends RunOptions {
  env?: NodeJS.ProcessEnv;
  /** What `configuredHooks` returned, so that several commands can share one look-up. */
  hooks?: string[];
}

// A hook or an alias that starts us passes these on, and they would point git at its repository.
const INHERITED_LOCATION =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX)$/;

// Hooks and the file monitor are programs, and a relative path to one leads into the work tree.
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

// These write no ref and no index.
const STARTS_NO_HOOK =
  /^(config|rev-parse|rev-list|for-each-ref|grep|ls-files|ls-tree|cat-file|check-[a-z-]+|diff-tree|merge-base|hash-object|commit-tree|mktree|var|(un)?pack-objects)$/;

/** Runs git and returns its output without the last line end. A failure throws. */
export async function git(target: GitTarget, args: readonly string[], options?: GitOptions): Promise<string> {
  const { status, stdout, stderr } = await tryGit(target, args, options);
  if (status === 0) return stdout.replace(/\n$/, '');
  throw new KtrdrError('git-failed', `git ${args[0]} failed: ${stderr.trim() || `exit status ${status}`}`, {
    hint: 'Fix what git reports, then repeat the command.',
  });
}

/** Like `git`, for a caller that reads the status itself. */
export async function tryGit(
  target: GitTarget,
  args: readonly string[],
  options?: GitOptions,
): Promise<RunResult> {
  const location = [`--git-dir=${target.gitDir}`, ...(target.path ? [`--work-tree=${target.path}`] : [])];
  const hooks = STARTS_NO_HOOK.test(args[0] ?? '') ? [] : (options?.hooks ?? (await configuredHooks(target)));
  // Unlike `-c`, this option takes a name with an equals sign.
  const disabled = hooks.map((name) => `--config-env=hook.${name}.enabled=KTRDR_FALSE`);
  const env = { ...options?.env, KTRDR_FALSE: 'false' };
  return runGit(gitCommand([...disabled, ...location, ...args], target.path, env), options);
}

/** Since git 2.54 the config can define hooks. They ignore `core.hooksPath`, and must be disabled by name. */
export async function configuredHooks(target: GitTarget): Promise<string[]> {
  const events = await readConfig(target, '^hook\\..+\\.event$');
  return [...new Set(events.map(([key]) => key.slice('hook.'.length, -'.event'.length)))];
}

/** Throws if git was killed. A caller would read that status as "no", and might rescue work without its HEAD. */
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
    args: [...NO_HOOKS, ...args],
    cwd,
    env: {
      ...withAbsolutePath(withoutGitLocation(process.env)),
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
      ...env,
    },
  };
}

export function withoutGitLocation(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !INHERITED_LOCATION.test(name)));
}

/** The settings whose keys match `pattern`, in order. A key with no value is true, as it is to git. */
export async function readConfig(
  target: GitTarget,
  pattern: string,
  ...flags: string[]
): Promise<[string, string][]> {
  const { stdout } = await tryGit(target, ['config', ...flags, '--null', '--get-regexp', pattern]);
  const entries = stdout.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g);
  return [...entries].map(([, key = '', value = 'true']) => [key, value]);
}

// Without these, large files would be stored in git itself, and secret ones unencrypted.
const SELF_CONTAINED = /^"?(\/\S*\/)?git-(lfs|crypt)"? /;

/**
 * Variables that turn off the user's filters, for a command that reads files which an agent may have written.
 * A filter runs in the work tree, so `./tidy`, `npx tidy` and `python -m tidy` can all be the agent's code.
 */
export async function withoutFilters(target: GitTarget): Promise<NodeJS.ProcessEnv> {
  const filters = await readConfig(target, '^filter\\..*\\.(clean|smudge|process)$');
  const overrides = filters
    .filter(([key, command]) => !SELF_CONTAINED.test(command) && key !== `filter.${FILTER_NAME}.process`)
    .flatMap(([key]) => Object.entries({ [key]: '', [key.replace(/\w+$/, 'required')]: 'false' }));
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const variables = overrides.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + overrides.length) };
}

/** The first release with `rev-parse --path-format`. */
const MIN_VERSION = '2.31';

/** Throws when git is missing or too old. */
export async function gitVersion(): Promise<string> {
  const version = /\d+(\.\d+)+/.exec((await run(gitCommand(['--version']))).stdout)?.[0] ?? '0';
  if (isAtLeast(version, MIN_VERSION)) return version;
  throw new KtrdrError('git-too-old', `git ${version} is too old`, {
    hint: `Install git ${MIN_VERSION} or later.`,
  });
}
