import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { CLI } from './paths.ts';
import { quote, type Result, Running, type RunOptions, succeeded } from './process.ts';

/** Contents by relative path. An object is written as YAML, and a file that starts with `#!` is executable. */
export type Files = Record<string, string | object>;

export interface SandboxJson {
  id: string;
  name: string;
  slot: number;
  path: string;
  branch: string;
  status: string;
  ports: { service: string; target: number; published: number; protocol: string }[];
}

/** What the folders of one world share. */
export interface Context {
  env: NodeJS.ProcessEnv;
  started: Running[];
}

/** A folder in which to run commands, with its world's environment. */
export class Folder {
  constructor(
    readonly path: string,
    protected readonly context: Context,
  ) {}

  /** Runs the built CLI, and returns its result whatever the exit status. */
  ktrdr(args: readonly string[], options?: RunOptions): Promise<Result> {
    return this.run(process.execPath, [CLI, ...args], options);
  }

  /** Like `ktrdr`, but a failure throws, with the output. */
  async ktrdrOk(args: readonly string[], options?: RunOptions): Promise<Result> {
    return succeeded(await this.ktrdr(args, options), ['ktrdr', ...args]);
  }

  /** Starts the CLI with its stdin open, to watch or kill it. */
  spawnKtrdr(args: readonly string[], options?: RunOptions): Running {
    return this.spawn(process.execPath, [CLI, ...args], options);
  }

  /** Starts the CLI on a real terminal. `type('\x03')` is Ctrl-C, and all output arrives on stdout. */
  terminal(args: readonly string[], options?: RunOptions): Running {
    return this.onTerminal([process.execPath, CLI, ...args].map(quote).join(' '), options);
  }

  /** The same for any command line. */
  onTerminal(command: string, options?: RunOptions): Running {
    const line = `stty cols 120 rows 40; exec ${command}`;
    const words =
      process.platform === 'linux' ? ['-qefc', line, '/dev/null'] : ['-q', '/dev/null', 'sh', '-c', line];
    return this.spawn('script', words, { ...options, env: { TERM: 'xterm', ...options?.env } });
  }

  /** Returns the trimmed stdout, and throws on failure. */
  git(...args: string[]): Promise<string> {
    return this.output('git', args);
  }

  /** Returns the trimmed stdout, and throws on failure. */
  docker(...args: string[]): Promise<string> {
    return this.output('docker', args);
  }

  /** Runs a bash script, with `ktrdr` on its PATH. */
  sh(script: string, options?: RunOptions): Promise<Result> {
    return this.run('bash', ['-c', script], options);
  }

  run(program: string, args: readonly string[], options?: RunOptions): Promise<Result> {
    return this.spawn(program, args, { ...options, input: options?.input ?? '' }).result;
  }

  spawn(program: string, args: readonly string[], { cwd = this.path, env, input }: RunOptions = {}): Running {
    // On Podman the tests' own builds need this, while ktrdr must choose the builder itself.
    const builder = program === 'docker' && { DOCKER_BUILDKIT: process.env.DOCKER_BUILDKIT };
    const running = new Running(program, args, {
      cwd,
      input,
      env: { ...this.context.env, ...builder, ...env },
    });
    this.context.started.push(running);
    return running;
  }

  /** Another folder, by an absolute path or one relative to this. */
  at(path: string): Folder {
    return new Folder(path.startsWith('/') ? path : join(this.path, path), this.context);
  }

  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      const text = typeof content === 'string' ? content : stringify(content, { version: '1.1' });
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    }
  }

  read(name: string): string {
    return readFileSync(join(this.path, name), 'utf8');
  }

  has(name = '.'): boolean {
    return existsSync(join(this.path, name));
  }

  /** Writes the files, and commits everything. */
  async commit(files: Files = {}, message = 'Change files'): Promise<void> {
    this.write(files);
    await this.git('add', '--all');
    await this.git('commit', '--quiet', '--allow-empty', '--message', message);
  }

  /** Runs `ktrdr sandbox create` here, which must succeed: `createSandbox('a', '--up')`. */
  async createSandbox(name: string, ...flags: string[]): Promise<SandboxFolder> {
    const { json } = await this.ktrdrOk(['sandbox', 'create', name, ...flags, '--json']);
    return new SandboxFolder(json as SandboxJson, this.context);
  }

  private async output(program: string, args: string[]): Promise<string> {
    return succeeded(await this.run(program, args), [program, ...args]).stdout.trim();
  }
}

/** A git repository's main checkout. */
export type Project = Folder & { name: string };

export class SandboxFolder extends Folder {
  readonly id: string;

  constructor(
    /** What `create` printed. */
    readonly info: SandboxJson,
    context: Context,
  ) {
    super(info.path, context);
    this.id = info.id;
  }

  /** The host port of a service's first port, or of `target`. */
  port(service: string, target?: number): number {
    const found = this.info.ports.find((p) => p.service === service && p.target === (target ?? p.target));
    if (!found) throw new Error(`${this.id} publishes no such port of ${service}`);
    return found.published;
  }

  url(service: string, path = '/'): string {
    return `http://127.0.0.1:${this.port(service)}${path}`;
  }

  /** The id of a service's container, running or not. Empty when there is none. */
  container(service: string): Promise<string> {
    const filters = [`project=${this.id}`, `service=${service}`].map(
      (l) => `--filter=label=com.docker.compose.${l}`,
    );
    return this.docker('ps', '--all', '--quiet', ...filters);
  }
}
