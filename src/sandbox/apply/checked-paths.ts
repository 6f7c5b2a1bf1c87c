// Docker follows symlinks when it starts a container or reads a build's files, and running code could make one just
// after our check. So every container that can write to the host is paused, from the check until Docker is done.
// A volume's `subpath` would have the engine do this, but it needs Engine 26, and doesn't cover builds.
import { hasCgroups } from '../../docker/capabilities.ts';
import { listContainers, startContainer, stopContainers } from '../../docker/containers.ts';
import { type ContainerDetails, inspectContainers } from '../../docker/inspect.ts';
import { COMPOSE_PROJECT, SANDBOX } from '../../docker/labels.ts';
import { withPauses } from '../../docker/pause.ts';
import { hostMountsOf } from '../../docker/volumes.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { isAgentActive, writersLockName } from '../record/agent.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { assertPathsStayInside, isReplaceable } from '../trust/links.ts';

interface CheckOptions extends Operation {
  /** Lets an engine that can't pause stop the services instead. They stay stopped. */
  mayStop?: boolean;
}

/** A container may end, or be restarted by Docker, between its listing and its pause. */
const ATTEMPTS = 10;

/**
 * Runs `work`, in which Docker resolves `paths`, unless one of them leads out of an untrusted sandbox. Call it under
 * the sandbox's lock. Every start goes through here, one at a time, since a new container may be a writer too.
 */
export function withCheckedPaths<T>(
  sandbox: Sandbox,
  paths: readonly string[],
  options: CheckOptions,
  work: () => Promise<T>,
): Promise<T> {
  if (!isUntrusted(sandbox.id)) return work();
  const checked = () => {
    assertPathsStayInside(sandbox, paths);
    return work();
  };
  return withLock(writersLockName(sandbox.id), options, () =>
    paths.some((path) => isReplaceable(sandbox, path))
      ? withoutWriters(sandbox, options, checked)
      : checked(),
  );
}

async function withoutWriters<T>(
  sandbox: Sandbox,
  options: CheckOptions,
  work: () => Promise<T>,
): Promise<T> {
  const engine = engineOf(sandbox);
  const canPause = await hasCgroups(engine, options);
  // One in a restart loop can't be paused. Docker restarts only those whose mounts need no check.
  const looping: string[] = [];
  const halt = async (writer: ContainerDetails, pause: (id: string) => Promise<void>) => {
    if (writer.state === 'restarting') looping.push(writer.id);
    else if (canPause) return pause(writer.id);
    else if (!options.mayStop || !writer.service) throw cannotPause(writer);
    await stopContainers(engine, [writer.id], undefined, options);
  };
  try {
    return await withPauses(engine, async (pause) => {
      for (let attempt = 1; ; attempt++) {
        const writers = await writersToHalt(sandbox, canPause, options);
        if (writers.length === 0) return work();
        const results = await Promise.allSettled(writers.map((writer) => halt(writer, pause)));
        for (const result of results) {
          if (result.status === 'fulfilled') continue;
          if (attempt >= ATTEMPTS || !hasCode(result.reason, 'docker-failed')) throw result.reason;
        }
      }
    });
  } finally {
    await Promise.allSettled(looping.map((id) => startContainer(engine, id, 'start')));
  }
}

/** Throws if the engine couldn't pause the others for this container's start. Call it before stopping the container. */
export async function assertMayRestart(
  sandbox: Sandbox,
  id: string,
  paths: readonly string[],
): Promise<void> {
  const needsPause = isUntrusted(sandbox.id) && paths.some((path) => isReplaceable(sandbox, path));
  if (!needsPause || (await hasCgroups(engineOf(sandbox), {}))) return;
  const other = (await writersToHalt(sandbox, false, {})).find((writer) => writer.id !== id);
  if (other) throw cannotPause(other);
}

/** Where the engine can't pause, an idle agent's container has none of the agent's processes. */
async function writersToHalt(
  sandbox: Sandbox,
  canPause: boolean,
  operation: Operation,
): Promise<ContainerDetails[]> {
  const writers = await runningWriters(sandbox, operation);
  return canPause || isAgentActive(sandbox.id) ? writers : writers.filter(({ service }) => service);
}

/**
 * The sandbox's containers that run with a writable mount from the host, the agent's included. Any such mount counts:
 * its folder may have been moved since the container started, so its path doesn't tell what it holds.
 */
export async function runningWriters(sandbox: Sandbox, operation: Operation): Promise<ContainerDetails[]> {
  const engine = engineOf(sandbox);
  const ids = new Set<string>();
  for (const label of [COMPOSE_PROJECT, SANDBOX])
    for (const { id, state } of await listContainers(
      engine,
      { label: [`${label}=${sandbox.id}`] },
      operation,
    ))
      if (state === 'running' || state === 'restarting') ids.add(id);
  const writers: ContainerDetails[] = [];
  for (const container of await inspectContainers(engine, [...ids], operation))
    if ((await hostMountsOf(engine, container, operation)).some(({ writable }) => writable))
      writers.push(container);
  return writers;
}

function cannotPause({ service }: ContainerDetails): KtrdrError {
  const message = `This engine can't pause ${service || 'the agent'}, which could replace a path with a symlink while Docker reads it`;
  const hint =
    "To pause, a rootless engine needs cgroup v2 and systemd. Without them, wait until the agent has ended, and mount only the whole folder, as in '.:/app'.";
  return new KtrdrError('pause-unsupported', message, { hint });
}
