// A container with no network and no privileges, which lasts as long as its stdin is open.

import type { Operation } from '../system/operation.ts';
import type { Command, RunResult } from '../system/process.ts';
import { listContainers, removeContainer } from './containers.ts';
import { dockerCommand, type Engine } from './engine.ts';
import { SANDBOX } from './labels.ts';
import { type BindMount, mountFlag } from './mounts.ts';

export interface IsolatedContainer {
  name: string;
  sandboxId: string;
  image: string;
  program: string;
  user: string;
  mounts: BindMount[];
  /** They show on the command line, so none may be secret. */
  env: Record<string, string>;
  memory: string;
  processes: number;
}

export interface ExecTarget {
  engine: Engine;
  container: string;
  user: string;
  folder: string;
  /** Besides the container's own. None may be secret. */
  env?: Record<string, string>;
}

export function isolatedRunCommand(engine: Engine, container: IsolatedContainer): Command {
  const command = dockerCommand(engine, [
    'run',
    '--interactive',
    '--rm',
    '--init',
    '--pull=never',
    '--no-healthcheck',
    // Its stdout carries traffic, which a log driver would write to disk.
    '--log-driver=none',
    '--network=none',
    // The relay listens on services' ports, such as 80. Docker allows that by default, and Podman doesn't.
    '--sysctl=net.ipv4.ip_unprivileged_port_start=0',
    '--cap-drop=ALL',
    '--security-opt=no-new-privileges',
    `--memory=${container.memory}`,
    `--memory-swap=${container.memory}`,
    `--pids-limit=${container.processes}`,
    // Browsers crash on the default 64 MB.
    '--shm-size=512m',
    `--name=${container.name}`,
    `--label=${SANDBOX}=${container.sandboxId}`,
    `--user=${container.user}`,
    '--workdir=/',
    `--entrypoint=${container.program}`,
    ...container.mounts.map(mountFlag),
    ...Object.entries(container.env).map(([name, value]) => `--env=${name}=${value}`),
    container.image,
  ]);
  return { ...command, detached: true };
}

export function execAsCommand(target: ExecTarget, argv: readonly string[], tty = false): Command {
  const terminal = tty ? ['--tty', '--env=TERM=xterm-256color'] : [];
  const env = Object.entries(target.env ?? {}).map(([name, value]) => `--env=${name}=${value}`);
  const place = [...env, `--user=${target.user}`, `--workdir=${target.folder}`, target.container];
  return dockerCommand(target.engine, ['exec', '--interactive', ...terminal, ...place, ...argv]);
}

/** Whether an exec never began, as its container was paused. The engine's message differs from the runtime's. */
export function wasPaused({ status, stdout, stderr }: RunResult): boolean {
  return (
    status !== 0 &&
    /^(Error response from daemon|OCI runtime exec failed):.* paused\b.*\s*$/.test(stdout + stderr)
  );
}

/** Runs a Node.js program in a running container, on our stdin and stdout. */
export function nodeInContainer(engine: Engine, container: string, program: string): Command {
  return dockerCommand(engine, ['exec', '--interactive', container, 'node', '--eval', program]);
}

/** The same in a new container on a network, with no privileges and no mounts. */
export function nodeOnNetwork(
  engine: Engine,
  { image, network, sandboxId }: Pick<IsolatedContainer, 'image' | 'sandboxId'> & { network: string },
  program: string,
): Command {
  const confined = [
    '--cap-drop=ALL',
    '--security-opt=no-new-privileges',
    '--read-only',
    '--user=65534:65534',
  ];
  const flags = [
    '--interactive',
    '--rm',
    '--pull=never',
    '--no-healthcheck',
    '--log-driver=none',
    ...confined,
  ];
  const place = [`--network=${network}`, `--label=${SANDBOX}=${sandboxId}`];
  return dockerCommand(engine, ['run', ...flags, ...place, '--entrypoint=node', image, '--eval', program]);
}

/** Removes the container if it carries the sandbox's label, and waits until its name is free. */
export async function removeIsolated(
  engine: Engine,
  { name, sandboxId }: Pick<IsolatedContainer, 'name' | 'sandboxId'>,
  { signal }: Operation = {},
): Promise<void> {
  const filters = { name: [`^/?${name}$`], label: [`${SANDBOX}=${sandboxId}`] };
  for (const { id } of await listContainers(engine, filters, { signal }))
    await removeContainer(engine, id, { signal, volumes: true });
}
