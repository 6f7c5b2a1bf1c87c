import { freemem } from 'node:os';
import { join } from 'node:path';
import { totalMemory } from '../../docker/capabilities.ts';
import {
  inspectServiceContainers,
  listServiceContainers,
  memoryByContainer,
  stopContainers,
} from '../../docker/containers.ts';
import { lastLogLines } from '../../docker/logs.ts';
import { changedFiles } from '../../git/changes.ts';
import { engineOf } from '../../sandbox/record/sandbox.ts';
import type { Stack } from '../../sandbox/stack/stack.ts';
import { isInside, realPath } from '../../system/files.ts';
import { truncate } from '../record/format.ts';
import type { Context } from './context.ts';

const STOP_SECONDS = 3;

/** The files that the stack started with, if we know them, and the files as they are. */
interface Trees {
  from: string | undefined;
  to: string;
}

/** Stops the services that mount a changed file. `up` starts them in order, so the gate sees the new code. */
export async function stopStaleServices(context: Context, stack: Stack, trees: Trees): Promise<void> {
  const { sandbox } = stack;
  if (trees.from === trees.to || servicesMounting(stack, undefined).length === 0) return;
  const changes = trees.from === undefined ? undefined : await changedFiles(sandbox, trees.from, trees.to);
  const stale = servicesMounting(
    stack,
    changes?.map(({ path }) => path),
  );
  if (stale.length === 0) return;
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, context.operation);
  const ids = containers.filter(({ service }) => stale.includes(service)).map(({ id }) => id);
  await stopContainers(engineOf(sandbox), ids, STOP_SECONDS, context.operation);
}

/** The services that mount one of these files of the sandbox, or any of its files if there is no list. */
export function servicesMounting({ sandbox, model }: Stack, names: string[] | undefined): string[] {
  const files = names?.map((name) => join(sandbox.path, name));
  const holdsOne = (path: string) =>
    files?.some((file) => isInside(path, file)) ??
    (isInside(sandbox.path, path) || isInside(path, sandbox.path));
  // Where the source is a symlink, either the link or its target may have changed.
  const isChanged = (source: string) => [source, realPath(source)].some(holdsOne);
  return Object.keys(model.services).filter((name) =>
    model.services[name]?.volumes?.some(({ type, source }) => type === 'bind' && source && isChanged(source)),
  );
}

/** The services whose containers started before that time, and have ended well. */
export async function completedJobs(
  { sandbox, operation }: Context,
  startedBefore: string,
): Promise<string[]> {
  const containers = await inspectServiceContainers(engineOf(sandbox), sandbox.id, operation);
  return containers
    .filter(({ state, exitCode }) => state === 'exited' && exitCode === 0)
    .filter(({ startedAt }) => Date.parse(startedAt) < Date.parse(startedBefore))
    .map(({ service }) => service);
}

/** An agent with a build or a test suite. Its container's limit is far higher, and is seldom reached. */
const AGENT_BYTES = 2 ** 30;

export async function forksThatFit({ sandbox, operation }: Context): Promise<number> {
  const engine = engineOf(sandbox);
  const [total, used, containers] = await Promise.all([
    totalMemory(engine, operation),
    memoryByContainer(engine, operation),
    listServiceContainers(engine, sandbox.id, operation),
  ]);
  const sum = (sizes: number[]) => sizes.reduce((all, size) => all + size, 0);
  // Only Linux counts its caches as free, and only there do containers share the memory with other programs.
  const onHost = process.platform === 'linux' && !sandbox.remoteHost ? freemem() : Infinity;
  const free = Math.min(total - sum([...used.values()]), onHost);
  const stack = sum(containers.map(({ name }) => used.get(name) ?? 0));
  // The run's own sandbox needs its agent's part too.
  return Math.max(0, Math.floor((free - AGENT_BYTES) / (stack + AGENT_BYTES)));
}

const LOG_LINES = 40;
const LOG_CHARS = 16_000;

/** The end of each service's log, for an agent that must find out what went wrong. */
export async function recentLogs({ sandbox, operation }: Context): Promise<string> {
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const logs = containers.map(async ({ id, service, state }) => {
    const lines = await lastLogLines(engineOf(sandbox), id, LOG_LINES);
    return `== ${service} (${state})\n${truncate(lines.join('\n'), LOG_CHARS / containers.length)}`;
  });
  return (await Promise.all(logs)).join('\n');
}
