import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished, type TestContext, vi } from 'vitest';
import { removeFolder, removeFromDocker, removeRecordedVolumes } from './cleanup.ts';
import { basePort } from './compose.ts';
import { type Files, Folder, type Project } from './folder.ts';
import { CLI, ROOT } from './paths.ts';
import { quote } from './process.ts';

const INHERITED = /^(DOCKER_(HOST|CONTEXT|TLS_VERIFY|CERT_PATH)|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|TMPDIR|LANG)$/;

/** A world for the current test. A concurrent test must pass its context. */
export function testWorld(test?: Pick<TestContext, 'onTestFinished'>): World {
  const world = new World();
  (test?.onTestFinished ?? onTestFinished)(() => world.dispose());
  return world;
}

/** A world for all the tests of a file or a `describe`. */
export function sharedWorld(): World {
  const world = new World();
  afterAll(() => world.dispose());
  return world;
}

/** A temporary folder with its own HOME and KTRDR_HOME. Everything created through it is removed by `dispose`. */
export class World extends Folder {
  /** Unique. Cleanup removes every container, network, volume and image with this in its name or labels. */
  readonly tag: string;
  readonly home: string;
  readonly ktrdrHome: string;
  /** The complete environment of its commands. Outside `scripts/with-engine`, DOCKER_HOST points at no engine. */
  readonly env: NodeJS.ProcessEnv;
  private readonly claimed: string[] = [];
  private entered = false;

  constructor() {
    const tag = `kt${randomBytes(4).toString('hex')}`;
    const path = join(realpathSync(tmpdir()), tag);
    const home = join(path, 'home');
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
      ...(!process.env.WITH_ENGINE && { DOCKER_HOST: `unix://${path}/no-engine`, DOCKER_CONTEXT: undefined }),
      DOCKER_CONFIG: process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'),
      PATH: `${home}/bin:${process.env.PATH}`,
      HOME: home,
      KTRDR_HOME: join(home, '.ktrdr'),
      GIT_CONFIG_NOSYSTEM: '1',
      // A run asks systemd to keep the machine awake.
      DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${path}/no-bus`,
    };
    super(path, { env, started: [] });
    this.tag = tag;
    this.home = home;
    this.ktrdrHome = env.KTRDR_HOME;
    this.env = env;
    this.write({
      'home/.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
      'home/bin/ktrdr': `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(CLI)} "$@"\n`,
    });
  }

  /** A repository with the files committed on `main`. Its folder, and so its project, is `<name>-<tag>`. */
  async project(files: Files, name = 'app'): Promise<Project> {
    const project = Object.assign(this.at(`${name}-${this.tag}`), { name: `${name}-${this.tag}` });
    mkdirSync(project.path, { recursive: true });
    await project.git('init', '--quiet');
    await project.commit(files, 'Start');
    return project;
  }

  /** A copy of `examples/shop` with its own host ports, and any files added or replaced. */
  shop(files: Files = {}, name = 'shop'): Promise<Project> {
    const copy = this.at(`${name}-${this.tag}`);
    cpSync(join(ROOT, 'examples', 'shop'), copy.path, { recursive: true });
    const compose = copy
      .read('compose.yaml')
      .replace(/"\d+:(\d+)"/g, (_, target) => `"${basePort()}:${target}"`);
    return this.project({ 'compose.yaml': compose, ...files }, name);
  }

  /** Sets the world's variables in this process until the world ends, for tests that call the library itself. */
  enter(): this {
    for (const [name, value] of Object.entries(this.env)) vi.stubEnv(name, value);
    this.entered = true;
    return this;
  }

  /** Adds a Compose project whose name lacks the tag to the cleanup. It must not exist yet. */
  async claim(composeProject: string): Promise<void> {
    const filter = `--filter=label=com.docker.compose.project=${composeProject}`;
    const found =
      (await this.docker('ps', '-aq', filter)) + (await this.docker('volume', 'ls', '-q', filter));
    if (found)
      throw new Error(`This test needs the Compose project ${composeProject}, which already exists.`);
    this.claimed.push(composeProject);
  }

  async dispose(): Promise<void> {
    await Promise.allSettled(this.context.started.map((running) => running.killGroup()));
    if (this.entered) vi.unstubAllEnvs();
    if (process.env.WITH_ENGINE) {
      await removeFromDocker(this, this.tag, this.claimed);
      await removeRecordedVolumes(this.at(join(this.ktrdrHome, 'sandbox', 'state')));
    }
    await removeFolder(this);
  }
}
