// The verbs on hosts: add, list, stop and remove.
import { existsSync, rmSync } from 'node:fs';
import type { DoctorCheck } from '../doctor/doctor.ts';
import { isFinished } from '../orchestrator/record/run.ts';
import type { HookPolicy } from '../sandbox/apply/hooks.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { allEnded, notice, type Operation, step } from '../system/operation.ts';
import { run } from '../system/process.ts';
import { removeTree } from '../system/remove.ts';
import { nameOf } from './on-host/location.ts';
import type { Room } from './on-host/machine.ts';
import { parseAddress } from './record/address.ts';
import {
  allHosts,
  findHost,
  type Host,
  hostPath,
  isHostName,
  readHost,
  saveHost,
  type Worker,
  workerName,
  workersOf,
} from './record/host.ts';
import { allMirrors, type Mirror, mirrorFile, workerOf } from './record/mirror.ts';
import { call, GLANCE_SECONDS } from './session/call.ts';
import { install, unfit } from './session/install.ts';
import { disconnect } from './session/transport.ts';
import { fetchWork } from './transfer/fetch.ts';

export interface AddHostOptions extends Operation {
  name: string;
  /** `ssh://[USER@]HOST[:PORT]` or `k8s://CONTEXT/NAMESPACE`. */
  url: string;
  /** Lets ssh ask on the terminal, for a password or about a new host key. */
  interactive?: boolean;
}

export interface HostStatus {
  name: string;
  url: string;
  status: 'ready' | 'partial' | 'unreachable' | 'stopped';
  /** As last seen. */
  sandboxes: number;
  workers: WorkerStatus[];
}

/** One that doesn't answer has a `problem` in place of the figures. */
export type WorkerStatus = { name: string; problem?: string } & Partial<Room>;

/** Checks the host and copies this release there. Repeat it to check again. */
export async function addHost(options: AddHostOptions): Promise<HostStatus> {
  const { name, url } = options;
  parseAddress(url);
  if (!isHostName(name)) {
    const hint = 'Use up to 30 lower-case letters, digits and dashes, starting with a letter.';
    throw new KtrdrError('name-invalid', `${JSON.stringify(name)} can't be a host's name`, { hint });
  }
  const earlier = readHost(name);
  if (earlier && earlier.url !== url) {
    const hint = `Choose another name, or first run 'ktrdr host remove ${name}'.`;
    throw new KtrdrError('name-taken', `Host ${name} is ${earlier.url}`, { hint });
  }
  const host = { name, url, workers: 1 };
  try {
    await Promise.all(workersOf(host).map((worker) => prepare(worker, options)));
  } catch (error) {
    if (!readHost(name)) await forget(host);
    throw error;
  }
  return statusOf(saveHost(host), options);
}

async function prepare(worker: Worker, options: AddHostOptions): Promise<void> {
  await install(worker, options.interactive ? 'prompts' : 'pipes', options);
  const checks: DoctorCheck[] = await call(worker, 'check', null, { signal: options.signal });
  const failed = checks.filter(({ ok }) => !ok);
  if (failed.length > 0) {
    const hint = `On that machine: ${failed.map((check) => check.hint).join(' ')}`;
    throw unfit(
      worker,
      failed.map(({ name, detail }) => `${name}: ${detail}`),
      hint,
    );
  }
  for (const { name, detail, hint, warning } of checks)
    if (warning)
      notice(options, {
        code: 'host-warning',
        subject: name,
        message: `${workerName(worker)}: ${detail}`,
        hint,
      });
}

/** Asks all hosts at once. One that doesn't answer within seconds is listed as that. */
export function listHosts(operation: Operation = {}): Promise<HostStatus[]> {
  return Promise.all(allHosts().map((host) => statusOf(host, operation, GLANCE_SECONDS)));
}

async function statusOf(host: Host, { signal }: Operation, answerSeconds?: number): Promise<HostStatus> {
  const ask = async (worker: Worker): Promise<WorkerStatus> => {
    const name = workerName(worker);
    try {
      const { freeMemory, runs } = await call(worker, 'room', null, { signal, answerSeconds });
      return { name, freeMemory: Number(freeMemory), runs: Number(runs) };
    } catch (error) {
      signal?.throwIfAborted();
      return { name, problem: explain(error).message };
    }
  };
  const workers = await Promise.all(workersOf(host).map(ask));
  const silent = workers.filter(({ problem }) => problem).length;
  const reach = silent === 0 ? 'ready' : silent < workers.length ? 'partial' : 'unreachable';
  const sandboxes = allMirrors([host]).flatMap((mirror) => mirror.sandboxes).length;
  return { name: host.name, url: host.url, status: host.stopped ? 'stopped' : reach, sandboxes, workers };
}

/** Brings the host's work home, and stops its sandboxes. All data stays. */
export async function stopHost(name: string, operation: Operation = {}): Promise<void> {
  const host = findHost(name);
  const mirrors = await fetchAll(host, operation);
  const running = mirrors.flatMap(({ runs }) => runs).find(({ status }) => status === 'running');
  if (running) {
    const hint = `Wait for it, or first run 'ktrdr orchestrator pause ${running.id}'.`;
    throw new KtrdrError('run-active', `Run ${running.id} is running on ${name}`, { hint });
  }
  for (const mirror of mirrors) await call(workerOf(mirror), 'down', nameOf(mirror), operation);
}

export interface RemoveHostOptions extends Operation, Pick<HookPolicy, 'hooks'> {
  /** Only drops this machine's records, for a host that is gone. What it still has stays there. */
  forget?: boolean;
  /** Called with the names of the sandboxes that will be destroyed. Throw to refuse. */
  review?: (sandboxes: string[]) => Promise<void>;
}

/** Destroys what this machine has put on the host, and forgets it. Refuses while work there hasn't come home. */
export async function removeHost(name: string, options: RemoveHostOptions = {}): Promise<void> {
  const host = findHost(name);
  const mirrors = options.forget
    ? allMirrors([host])
    : await fetchAll(host, options).catch(mentionForget(name));
  if (!options.forget) await assertAllHome(host, mirrors, options);
  await options.review?.(mirrors.flatMap(({ sandboxes }) => sandboxes.map((sandbox) => sandbox.name)));
  if (!options.forget) for (const mirror of mirrors) await clear(mirror, options);
  await forget(host);
}

async function assertAllHome({ name }: Host, mirrors: Mirror[], operation: Operation): Promise<void> {
  const reasons: string[] = [];
  for (const mirror of mirrors) {
    const { runs, sandboxes, commonDir } = mirror;
    const unfinished = runs.filter(
      (one) => !isFinished(one) && sandboxes.some(({ id }) => id === one.sandboxId),
    );
    const edited = await call(workerOf(mirror), 'uncommitted', nameOf(mirror), operation);
    reasons.push(
      ...unfinished.map(({ id, status }) => `Run ${id} is ${status}`),
      ...edited.map((sandbox) => `Sandbox ${sandbox} has uncommitted work`),
      ...(existsSync(commonDir)
        ? []
        : [`The commits of ${mirror.project} can't come home, as ${commonDir} is gone`]),
    );
  }
  if (reasons.length === 0) return;
  throw new KtrdrError(
    'host-has-work',
    [`Host ${name} has work that hasn't come home:`, ...reasons].join('\n  '),
    {
      hint: `Finish a run, or end it with 'ktrdr orchestrator stop RUN'. 'ktrdr sandbox destroy NAME' rescues uncommitted work to this machine.\nTo leave it all there: ktrdr host remove ${name} --forget`,
    },
  );
}

async function clear(mirror: Mirror, options: RemoveHostOptions): Promise<void> {
  const { signal, onEvent, hooks } = options;
  await call(workerOf(mirror), 'destroy', { mirror: nameOf(mirror), hooks }, { signal, onEvent });
  // Something may have been written, and so rescued, since the check.
  await fetchWork(mirror, { signal, onEvent });
  await call(workerOf(mirror), 'delete', nameOf(mirror), { signal, onEvent });
  rmSync(mirrorFile(mirror));
  step(options, `✓ ${mirror.project} removed from ${workerName(workerOf(mirror))}`);
}

function fetchAll(host: Host, { signal, onEvent }: Operation): Promise<Mirror[]> {
  return allEnded(allMirrors([host]).map((mirror) => fetchWork(mirror, { signal, onEvent })));
}

function mentionForget(name: string): (thrown: unknown) => never {
  return (thrown) => {
    const { code, message, hint } = explain(thrown);
    const forGood = `If it is gone for good, with any work that it has: ktrdr host remove ${name} --forget`;
    throw new KtrdrError(code, message, { hint: `${hint}\n${forGood}`, cause: thrown });
  };
}

async function forget(host: Host): Promise<void> {
  const command = disconnect(host);
  if (command) await run(command).catch(() => {});
  await removeTree(hostPath(host.name));
}
