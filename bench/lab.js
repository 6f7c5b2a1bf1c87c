import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

const CLI = join(import.meta.dirname, '..', 'dist', 'cli.js');

/** A temporary folder with its own ktrdr state, for one benchmark. */
export class Lab {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'ktrdr-bench-')));
  env = {
    ...process.env,
    KTRDR_HOME: join(this.folder, 'state'),
    GIT_CONFIG_GLOBAL: join(this.folder, 'gitconfig'),
    // It adds the same 50 ms to every start of Node, which would flatter each ratio.
    NODE_EXTRA_CA_CERTS: undefined,
  };
  #projects = [];

  constructor() {
    writeFileSync(this.env.GIT_CONFIG_GLOBAL, '[user]\nname = Bench\nemail = bench@example.invalid\n');
  }

  /** A repository with these files committed. */
  async project(files) {
    const path = join(this.folder, `bench-${randomBytes(3).toString('hex')}`);
    await this.run(this.folder, 'git', 'init', '--quiet', path);
    await this.commit(path, files);
    this.#projects.push(path);
    return path;
  }

  /** An object is written as JSON, which is YAML too. */
  async commit(checkout, files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(checkout, name)), { recursive: true });
      writeFileSync(join(checkout, name), typeof content === 'string' ? content : JSON.stringify(content));
    }
    await this.run(checkout, 'git', 'add', '--all');
    await this.run(checkout, 'git', 'commit', '--quiet', '--message=Add files');
  }

  /** Returns the new sandbox's folder. */
  async sandbox(project, name, ...flags) {
    return JSON.parse(await this.ktrdr(project, 'sandbox', 'create', name, ...flags, '--json')).path;
  }

  ktrdr(cwd, ...args) {
    return this.run(cwd, process.execPath, CLI, ...args);
  }

  compose(cwd, ...args) {
    return this.run(cwd, 'docker', 'compose', ...args);
  }

  /** The most memory that ktrdr's own process held during a command, in MB. */
  peakMemory(cwd, ...args) {
    return this.peakMemoryOf(cwd, [], args);
  }

  /** The same, when `wrapper` is the command that runs ktrdr. */
  async peakMemoryOf(cwd, wrapper, args) {
    const [hook, report] = [join(this.folder, 'peak.cjs'), join(this.folder, 'peak.txt')];
    const write = `require('fs').writeFileSync(${JSON.stringify(report)}, String(process.resourceUsage().maxRSS))`;
    writeFileSync(hook, `process.on('exit', () => ${write});`);
    await this.run(cwd, ...wrapper, process.execPath, '--require', hook, CLI, ...args);
    return (Number(readFileSync(report, 'utf8')) * 1024) / 1e6;
  }

  /** Its output. A failure throws. */
  async run(cwd, program, ...args) {
    const child = spawn(program, args, { cwd, env: this.env, stdio: ['ignore', 'pipe', 'pipe'] });
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    if (status !== 0) throw new Error(`${[program, ...args].join(' ')} exited with ${status}:\n${stderr}`);
    return stdout;
  }

  async clear() {
    for (const { id } of JSON.parse(await this.ktrdr(this.folder, 'sandbox', 'list', '--json'))) {
      await this.ktrdr(this.folder, 'sandbox', 'destroy', id, '--force');
    }
    for (const project of this.#projects) {
      for (const { name } of JSON.parse(await this.ktrdr(project, 'sandbox', 'snapshot', 'list', '--json')))
        await this.ktrdr(project, 'sandbox', 'snapshot', 'delete', name, '--force');
      await this.compose(project, 'down', '--volumes', '--timeout=0');
    }
    // Node's own `rm` takes several times as long for 50,000 files.
    await this.run(tmpdir(), 'rm', '-rf', '--', this.folder);
  }
}
