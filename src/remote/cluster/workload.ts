// A cluster's workers are the pods of one StatefulSet. Kubernetes schedules and restarts them.
import { setTimeout as sleep } from 'node:timers/promises';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation, progress } from '../../system/operation.ts';
import { run } from '../../system/process.ts';
import { lines } from '../../system/text.ts';
import { type ClusterAddress, parseAddress } from '../record/address.ts';
import type { Host } from '../record/host.ts';
import { kubectl, workloadName } from '../session/transport.ts';
import dockerfile from './Dockerfile?raw';
import template from './workers.yaml?raw';

/** For nodes that have had the image loaded, as kind and minikube do it. Any other cluster needs one in a registry. */
const DEFAULT_IMAGE = 'ktrdr-host:dev';
export const DOCKERFILE: string = dockerfile;

const POLL_MS = 1000;
const START_POLLS = 600;
/** How long the controller has to create the pods, before we look for an event that says why it can't. */
const CREATE_POLLS = 10;
const FATAL_REASONS =
  /^(ErrImage\w+|ImagePullBackOff|InvalidImageName|CrashLoopBackOff|CreateContainer\w*Error|RunContainerError)$/;

export function manifestOf(host: Host): string {
  const values = {
    NAME: workloadName(host),
    WORKERS: host.workers,
    IMAGE: JSON.stringify(host.image ?? DEFAULT_IMAGE),
  };
  return template.replace(/\$(NAME|WORKERS|IMAGE)\b/g, (_, key: keyof typeof values) => String(values[key]));
}

/** `remove` deletes the volumes, so a new host must not take over any. They may be a colleague's. */
export async function assertNameFree(host: Host, operation: Operation): Promise<void> {
  const found = lines(
    await ask(
      host,
      ['get', 'statefulsets,persistentvolumeclaims', selector(host), '--output=name'],
      operation,
    ),
  );
  if (found.length === 0) return;
  throw new KtrdrError('name-taken', `${host.url} has workers of that name already: ${found.join(', ')}`, {
    hint: 'Choose another name. If they are yours and hold nothing, delete them with kubectl.',
  });
}

export async function applyWorkload(host: Host, operation: Operation): Promise<void> {
  await ask(host, ['apply', '--filename=-'], { ...operation, input: manifestOf(host) });
}

/** What we read of a StatefulSet or a pod. */
interface Item {
  kind: string;
  metadata: {
    name: string;
    uid: string;
    generation?: number;
    deletionTimestamp?: string;
    labels: Record<string, string>;
  };
  status?: {
    observedGeneration?: number;
    updateRevision?: string;
    conditions?: { status: string; message?: string }[];
    containerStatuses?: { name: string; ready: boolean; state: { waiting?: Waiting } }[];
  };
}

interface Waiting {
  reason: string;
  message?: string;
}

interface Pod {
  name: string;
  isReady: boolean;
  /** It was made from an earlier manifest. */
  isOutdated: boolean;
  waiting?: Waiting;
  /** Why it isn't ready, such as that no node has the memory. */
  cause?: string;
}

/** Returns once every pod's engine answers. Throws as soon as it is clear that one won't. */
export async function awaitWorkers(host: Host, operation: Operation): Promise<void> {
  let state = '';
  for (let poll = 0; poll < START_POLLS; poll++) {
    const { uid, pods } = await readWorkload(host, operation);
    const starting = pods.filter(({ isReady }) => !isReady);
    if (pods.length === host.workers && starting.length === 0) return mentionOutdated(host, pods, operation);

    for (const { name, isOutdated, waiting } of starting) {
      // No run is in a pod that isn't ready, and the new manifest may be what it lacks.
      if (isOutdated)
        await ask(host, ['delete', 'pod', name, '--ignore-not-found', '--wait=false'], operation);
      else if (waiting && FATAL_REASONS.test(waiting.reason))
        throw cannotStart(host, `${name}: ${waiting.reason} ${waiting.message ?? ''}`);
    }
    const isStalled = pods.length < host.workers && starting.length === 0 && poll >= CREATE_POLLS;
    const refusal = isStalled && uid && (await lastRefusal(host, uid, operation));
    if (refusal) throw cannotStart(host, refusal);

    const cause = starting[0]?.cause;
    const now = `${pods.length - starting.length} of ${host.workers} pods are ready${cause ? `: ${cause}` : ''}`;
    if (now !== state) progress(operation, (state = now));
    await sleep(POLL_MS, undefined, { signal: operation.signal });
  }
  throw cannotStart(host, state);
}

/** Has no pods until the controller has seen the latest manifest. */
async function readWorkload(host: Host, operation: Operation): Promise<{ uid?: string; pods: Pod[] }> {
  const listed = await ask(host, ['get', 'statefulsets,pods', selector(host), '--output=json'], operation);
  const { items } = JSON.parse(listed) as { items: Item[] };
  const set = items.find(({ kind }) => kind === 'StatefulSet');
  if (!set || set.status?.observedGeneration !== set.metadata.generation) return { pods: [] };
  const pods = items
    .filter(({ kind }) => kind === 'Pod')
    .map(({ metadata, status }): Pod => {
      const container = status?.containerStatuses?.find(({ name }) => name === 'worker');
      const isEnding = metadata.deletionTimestamp !== undefined;
      return {
        name: metadata.name,
        isReady: !isEnding && container?.ready === true,
        isOutdated: metadata.labels['controller-revision-hash'] !== set.status?.updateRevision,
        waiting: isEnding ? undefined : container?.state.waiting,
        cause: status?.conditions?.find((condition) => condition.status === 'False')?.message,
      };
    });
  return { uid: set.metadata.uid, pods };
}

function mentionOutdated({ name, url }: Host, pods: Pod[], operation: Operation): void {
  const names = pods.filter(({ isOutdated }) => isOutdated).map((pod) => pod.name);
  if (names.length === 0) return;
  notice(operation, {
    code: 'pods-outdated',
    subject: name,
    message: `So that no run is interrupted, these pods keep their earlier image and settings: ${names.join(', ')}`,
    hint: `To restart them: ktrdr host stop ${name} && ktrdr host add ${name} ${url}`,
  });
}

/** Why the cluster won't create the pods, such as a policy against privileged ones. */
async function lastRefusal(host: Host, uid: string, operation: Operation): Promise<string | undefined> {
  const fields = `--field-selector=reason=FailedCreate,involvedObject.uid=${uid}`;
  return lines(
    await ask(
      host,
      ['get', 'events', fields, '--output=jsonpath={range .items[*]}{.message}{"\\n"}{end}'],
      operation,
    ),
  ).at(-1);
}

function cannotStart({ name, url, image = DEFAULT_IMAGE }: Host, cause: string): KtrdrError {
  const add = `ktrdr host add ${name} ${url}`;
  const steps = [
    `The namespace must allow privileged pods and give each a volume, and the nodes must get the image ${image}. To build one:`,
    `  ${add} --print dockerfile | docker build --tag REGISTRY/ktrdr-host --push -`,
    `Then repeat the command with --image REGISTRY/ktrdr-host. To give up: ktrdr host remove ${name}`,
  ];
  return new KtrdrError('host-unfit', `The pods of ${name} don't start. ${cause.trim()}`, {
    hint: steps.join('\n'),
  });
}

/** The volumes stay. */
export async function scaleToZero(host: Host, operation: Operation): Promise<void> {
  await ask(host, ['scale', `statefulset/${workloadName(host)}`, '--replicas=0'], operation);
  await ask(host, ['wait', '--for=delete', 'pods', selector(host), '--timeout=5m'], operation);
}

export async function deleteWorkload(host: Host, operation: Operation): Promise<void> {
  await ask(
    host,
    ['delete', 'statefulsets,persistentvolumeclaims', selector(host), '--timeout=5m'],
    operation,
  );
}

function selector(host: Host): string {
  return `--selector=app.kubernetes.io/name=ktrdr,app.kubernetes.io/instance=${workloadName(host)}`;
}

async function ask(
  host: Host,
  args: string[],
  { signal, input }: Operation & { input?: string },
): Promise<string> {
  const { status, stdout, stderr } = await run(kubectl(parseAddress(host.url) as ClusterAddress, args), {
    signal,
    input,
  });
  if (status === 0) return stdout;
  throw new KtrdrError(
    'kubectl-failed',
    `kubectl ${args[0]} failed: ${lines(stderr).at(-1) ?? `exit status ${status}`}`,
    {
      hint: `Check the context and the namespace in ${host.url}, and your rights there.`,
    },
  );
}
