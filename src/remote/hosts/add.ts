import { KtrdrError } from '../../system/errors.ts';
import { allEnded, notice, type Operation } from '../../system/operation.ts';
import { applyWorkload, assertNameFree, awaitWorkers, DOCKERFILE, manifestOf } from '../cluster/workload.ts';
import { parseAddress } from '../record/address.ts';
import {
  type Host,
  isCluster,
  isHostName,
  readHost,
  saveHost,
  type Worker,
  workerName,
  workersOf,
} from '../record/host.ts';
import { allMirrors } from '../record/mirror.ts';
import { call } from '../session/call.ts';
import { install, unfit } from '../session/install.ts';
import { type HostStatus, hostStatus } from './list.ts';
import { forgetHost } from './remove.ts';

const MAX_WORKERS = 200;

export interface AddHostOptions extends Operation {
  name: string;
  /** `ssh://[USER@]HOST[:PORT]` or `k8s://CONTEXT/NAMESPACE`. */
  url: string;
  /** How many pods a cluster has. Default: as before, or 1. */
  workers?: number;
  /** The pods' image. Default: as before, or `ktrdr-host:dev`. */
  image?: string;
  /** Lets ssh ask on the terminal, for a password or about a new host key. */
  interactive?: boolean;
  /** Called before a new host's privileged pods are created. Throw to refuse. */
  review?: () => Promise<void>;
}

/** Starts a cluster's pods, checks each worker, and copies this build there. Repeat it to check, start or grow a host. */
export async function addHost(options: AddHostOptions): Promise<HostStatus> {
  const host = hostFrom(options);
  try {
    if (isCluster(host)) await startWorkers(host, options);
    await allEnded(workersOf(host).map((worker) => prepare(worker, options)));
  } catch (error) {
    if (!readHost(host.name)) await forgetHost(host);
    throw error;
  }
  return hostStatus(saveHost(host), options);
}

/** What `addHost` would apply to a cluster, and the Dockerfile of the pods' image. */
export function clusterFiles(options: AddHostOptions): { manifests: string; dockerfile: string } {
  const host = hostFrom(options);
  if (!isCluster(host)) throw onlyForClusters('--print');
  return { manifests: manifestOf(host), dockerfile: DOCKERFILE };
}

function hostFrom({ name, url, ...given }: AddHostOptions): Host {
  const { kind } = parseAddress(url);
  if (!isHostName(name)) {
    const hint = 'Use up to 30 lower-case letters, digits and dashes, starting with a letter.';
    throw new KtrdrError('name-invalid', `${JSON.stringify(name)} can't be a host's name`, { hint });
  }
  const earlier = readHost(name);
  if (earlier && earlier.url !== url) {
    const hint = `Choose another name, or first run 'ktrdr host remove ${name}'.`;
    throw new KtrdrError('name-taken', `Host ${name} is ${earlier.url}`, { hint });
  }
  if (kind === 'ssh' && (given.workers ?? 1) !== 1) throw onlyForClusters('--workers');
  if (kind === 'ssh' && given.image !== undefined) throw onlyForClusters('--image');
  const { workers = earlier?.workers ?? 1, image = earlier?.image } = given;
  const fewest = Math.max(1, ...allMirrors(earlier ? [earlier] : []).map(({ worker }) => worker + 1));
  if (Number.isInteger(workers) && workers >= fewest && workers <= MAX_WORKERS)
    return { name, url, workers, image };
  const reason = fewest > 1 ? `, as ${name}/${fewest - 1} has been given work` : '';
  const hint = `Use from ${fewest} to ${MAX_WORKERS}${reason}.`;
  throw new KtrdrError('usage', `Host ${name} can't have ${workers} workers`, { hint });
}

function onlyForClusters(flag: string): KtrdrError {
  const hint = 'Leave it out. For several machines, add a host for each.';
  return new KtrdrError('usage', `${flag} is only for Kubernetes`, { hint });
}

async function startWorkers(host: Host, options: AddHostOptions): Promise<void> {
  notice(options, {
    code: 'privileged-pods',
    subject: host.name,
    message: `The pods in ${host.url} are privileged, as each runs a Docker engine. Whoever controls one controls its node`,
    hint: 'Use nodes that run nothing else of value. --print manifests shows what is applied.',
  });
  if (!readHost(host.name)) {
    await assertNameFree(host, options);
    await options.review?.();
  }
  await applyWorkload(host, options);
  // From here on there is something for `removeHost` to delete, also if the pods never start.
  await awaitWorkers(saveHost(host), options);
}

async function prepare(worker: Worker, options: AddHostOptions): Promise<void> {
  await install(worker, options.interactive ? 'prompts' : 'pipes', options);
  const checks = await call(worker, 'check', null, { signal: options.signal });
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
