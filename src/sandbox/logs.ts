import { setTimeout as sleep } from 'node:timers/promises';
import { inspectServiceContainers } from '../docker/containers.ts';
import type { ContainerDetails } from '../docker/inspect.ts';
import { readLog } from '../docker/logs.ts';
import { notice, type Operation } from '../system/operation.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { unknownService } from './stack/services.ts';

export interface LogLine {
  /** The container, as Compose shortens it: `api-1`. */
  source: string;
  text: string;
}

export interface LogOptions extends Operation {
  /** Default: all. */
  services?: readonly string[];
  /** Goes on until the signal aborts, or the containers end. */
  follow?: boolean;
  /** How many of each container's last lines to start with. Default: all. */
  tail?: number;
  /** If it returns a promise, that container's next line waits for it. */
  onLine: (line: LogLine) => unknown;
}

const POLL_MS = 1000;

export async function streamLogs(sandbox: Sandbox, options: LogOptions): Promise<void> {
  const containers = await chosenContainers(sandbox, options);
  const known = [...containers.map(({ service }) => service), ...sandbox.services.map(({ name }) => name)];
  const unknown = options.services?.find((service) => !known.includes(service));
  if (unknown !== undefined) throw unknownService(sandbox, unknown);
  if (containers.length === 0)
    return notice(options, {
      code: 'no-containers',
      subject: sandbox.name,
      message: 'There are no containers, so no logs',
      hint: "Start them with 'ktrdr sandbox up'.",
    });
  if (options.follow) return followLogs(sandbox, containers, options);
  for (const container of containers) await forwardLog(sandbox, container, options);
}

/** The engine ends a log when its container stops, so each start of a container needs a new request. */
async function followLogs(sandbox: Sandbox, initial: ContainerDetails[], options: LogOptions): Promise<void> {
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, options.signal ?? failed.signal]);
  const logs = new Map<string, { startedAt: string; lastTime: Promise<string | void> }>();
  try {
    for (let containers = initial; ; containers = await chosenContainers(sandbox, { ...options, signal })) {
      for (const container of containers) {
        const earlier = logs.get(container.id);
        if (earlier?.startedAt === container.startedAt) continue;
        const tail = containers === initial ? options.tail : undefined;
        const lastTime = Promise.resolve(earlier?.lastTime)
          .then((after) =>
            forwardLog(sandbox, container, { ...options, signal, tail, after: after || undefined }),
          )
          .catch((error: unknown) => failed.abort(error));
        logs.set(container.id, { startedAt: container.startedAt, lastTime });
      }
      if (containers.every(({ state }) => state === 'exited' || state === 'dead' || state === 'created'))
        break;
      await sleep(POLL_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
    await Promise.all([...logs.values()].map(({ lastTime }) => lastTime));
    signal.throwIfAborted();
  } finally {
    failed.abort();
  }
}

/** Returns the time to resume from. */
async function forwardLog(
  sandbox: Sandbox,
  container: ContainerDetails,
  options: LogOptions & { after?: string },
): Promise<string> {
  const { name, service, replica } = container;
  const source = name === `${sandbox.id}-${service}-${replica}` ? `${service}-${replica}` : name;
  let lastTime = options.after ?? new Date().toISOString();
  for await (const { time, text } of readLog(engineOf(sandbox), container, options)) {
    lastTime = time ?? lastTime;
    await options.onLine({ source, text });
  }
  return lastTime;
}

async function chosenContainers(
  sandbox: Sandbox,
  { services = [], signal }: LogOptions,
): Promise<ContainerDetails[]> {
  return (await inspectServiceContainers(engineOf(sandbox), sandbox.id, { signal }))
    .filter(({ service }) => services.length === 0 || services.includes(service))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
