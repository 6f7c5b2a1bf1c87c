import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { styleText } from 'node:util';

const ROOT = join(import.meta.dirname, '..', '..');
const CLI = join(ROOT, 'dist', 'cli.js');

const paint = (style, line) =>
  process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, line) : line;

/** Runs the demo's commands in a temporary folder, which contains the shop, its sandboxes and ktrdr's state. */
export class Demo {
  /** Colima shares only the home folder with Docker, and Docker's snap can't read a hidden one. */
  folder = realpathSync(mkdtempSync(join(homedir(), 'ktrdr-demo-')));
  /** The main checkout. Its name is unique, so that it shares nothing with a project of the user's. */
  shop = join(this.folder, `shop-${randomBytes(2).toString('hex')}`);
  env = { ...process.env, KTRDR_HOME: join(this.folder, 'state'), GIT_CONFIG_GLOBAL: '/dev/null' };
  interrupted = false;

  constructor() {
    // Ctrl-C also reaches the running command. This process keeps running, to clean up.
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (this.interrupted = true));
  }

  async copyShop() {
    this.heading('The shop: an API, a worker and PostgreSQL, in an ordinary Compose file');
    cpSync(join(ROOT, 'examples', 'shop'), this.shop, { recursive: true });
    await this.git('init', '--quiet', '--initial-branch=main');
    await this.git('config', 'user.name', 'Demo');
    await this.git('config', 'user.email', 'demo@example.invalid');
    await this.git('add', '--all');
    await this.git('commit', '--quiet', '--message', 'Start the shop');
    console.log(`A throw-away copy is in ${this.shop}`);
  }

  heading(title) {
    console.log(`\n${paint(['bold', 'cyan'], `== ${title}`)}`);
  }

  printCommand(line) {
    if (this.interrupted) throw new Error('interrupted');
    console.log(`\n${paint('bold', `$ ${line}`)}`);
  }

  /** Runs ktrdr in the main checkout, and shows the command and its output. */
  async ktrdr(...args) {
    this.printCommand(['ktrdr', ...args.map((word) => (/\s/.test(word) ? `"${word}"` : word))].join(' '));
    await this.#run(process.execPath, [CLI, ...args], 'inherit');
  }

  /** Runs ktrdr silently, and returns its JSON result. */
  async ktrdrJson(...args) {
    return JSON.parse(await this.#run(process.execPath, [CLI, ...args, '--json']));
  }

  git(...args) {
    return this.#run('git', args);
  }

  async cleanUp() {
    this.heading('Cleaning up');
    this.interrupted = false;
    for (const { name } of await this.ktrdrJson('sandbox', 'list'))
      await this.ktrdr('sandbox', 'destroy', name, '--force');
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #run(program, args, stdout = 'pipe') {
    const child = spawn(program, args, {
      cwd: this.shop,
      env: this.env,
      stdio: ['ignore', stdout, 'inherit'],
    });
    const [output, [status]] = await Promise.all([child.stdout && text(child.stdout), once(child, 'close')]);
    if (status !== 0) throw new Error(`that command exited with status ${status}`);
    return output;
  }
}
