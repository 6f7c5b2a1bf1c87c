// A container with no network and no privileges, which lasts as long as its stdin is open.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { type BindMount, mountFlag } from './bind-mount.ts';
import { docker, dockerCommand, dockerFailure, type Engine, tryDocker } from './engine.ts';
import { SANDBOX } from './labels.ts';

const REMOVAL_TRIES = 50;
const REMOVAL_RETRY_MS = 200;

export interface SealedContainer {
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
}

export function sealedRunCommand(engine: Engine, container: SealedContainer): Command {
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
    '--add-host=host.docker.internal:127.0.0.1',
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
  const place = [`--user=${target.user}`, `--workdir=${target.folder}`, target.container];
  return dockerCommand(target.engine, ['exec', '--interactive', ...terminal, ...place, ...argv]);
}

/** Removes the container if it carries the sandbox's label, and waits until its name is free. */
export async function removeSealed(
  engine: Engine,
  { name, sandboxId }: Pick<SealedContainer, 'name' | 'sandboxId'>,
  { signal }: Operation = {},
): Promise<void> {
  const filters = [`--filter=name=^/?${name}$`, `--filter=label=${SANDBOX}=${sandboxId}`];
  for (let tries = 1; ; tries++) {
    const id = (await docker(engine, ['ps', '--all', '--quiet', ...filters], { signal })).trim();
    if (!id) return;
    // This fails while the engine is already removing it.
    const result = await tryDocker(engine, ['rm', '--force', '--volumes', id], { signal });
    if (result.status === 0) return;
    if (tries === REMOVAL_TRIES) throw dockerFailure('docker rm', result);
    await sleep(REMOVAL_RETRY_MS, undefined, { signal });
  }
}
