import { setTimeout as sleep } from 'node:timers/promises';
import { compose } from '../../docker/compose.ts';
import { startContainer, stopContainers } from '../../docker/containers.ts';
import { type ContainerDetails, inspectContainers } from '../../docker/inspect.ts';
import { onlyComposeCanStart, replicasOf } from '../../docker/model.ts';
import { hostMountsOf } from '../../docker/volumes.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { declaredMountsOf, nestedSharedMounts, servicesWithReplaceableMounts } from '../overlay/restarts.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { type Stack, sharingOf } from '../stack/stack.ts';
import type { ApprovedContainers, ApprovedStack } from '../trust/approval.ts';
import { approvedProject } from './approved-project.ts';
import { assertMayRestart, withCheckedPaths } from './checked-paths.ts';

const RESTART_GRACE_SECONDS = 2;
const POLL_MS = 50;

/** Starts or restarts one of the containers that `applyStack` created for this stack. */
export async function startService(
  stack: ApprovedStack,
  container: ContainerDetails,
  action: 'start' | 'restart',
  { signal }: Operation,
): Promise<void> {
  const { sandbox, model } = stack;
  const engine = engineOf(sandbox);
  if (!isUntrusted(sandbox.id)) return startContainer(engine, container.id, action);
  if (action === 'restart') await stopContainers(engine, [container.id], undefined, { signal });
  // An engine in a virtual machine may report a mount's source by a path of its own.
  const declared = declaredMountsOf(sharingOf(stack), container.service).map(({ source }) => source);
  const paths = [...(await mountSources(sandbox, container)), ...declared];
  if (!onlyComposeCanStart(model))
    return withCheckedPaths(sandbox, paths, { signal }, () => startContainer(engine, container.id, 'start'));

  // The pause ends with the start, since a `post_start` hook may need one of the paused services.
  const { composing } = await withCheckedPaths(sandbox, paths, { signal }, async () => {
    const args = ['up', '-d', '--no-deps', '--no-recreate', '--no-build', '--', container.service];
    const running = compose(approvedProject(stack), args, { signal });
    await untilStarted(sandbox, container, running);
    return { composing: running };
  });
  await composing;
}

async function untilStarted(
  sandbox: Sandbox,
  before: ContainerDetails,
  starting: Promise<unknown>,
): Promise<void> {
  const ended = Promise.allSettled([starting]).then(() => true);
  while (!(await Promise.race([ended, sleep(POLL_MS, false)]))) {
    const [now] = await inspectContainers(engineOf(sandbox), [before.id]);
    if (now?.startedAt !== before.startedAt) return;
  }
}

/** Restarts containers in order. Call it under the sandbox's lock. */
export async function restartServices({ sandbox, ids }: ApprovedContainers): Promise<void> {
  const engine = engineOf(sandbox);
  for (const container of await inspectContainers(engine, ids)) {
    await assertMayRestart(sandbox, container.id, await mountSources(sandbox, container));
    await stopContainers(engine, [container.id], RESTART_GRACE_SECONDS, {});
    await startChecked(sandbox, container);
  }
}

export async function startChecked(sandbox: Sandbox, container: ContainerDetails): Promise<void> {
  const start = () => startContainer(engineOf(sandbox), container.id, 'start');
  await withCheckedPaths(sandbox, await mountSources(sandbox, container), {}, start);
}

export async function mountSources(sandbox: Sandbox, container: ContainerDetails): Promise<string[]> {
  return (await hostMountsOf(engineOf(sandbox), container)).map(({ source }) => source);
}

/** Throws for the mounts that no pause could keep from being replaced with a symlink. */
export function assertMountsCheckable(stack: Stack): void {
  const input = sharingOf(stack);
  const refuse = (cause: string, advice: string) => {
    const message = `Sandbox ${stack.sandbox.name} is untrusted, and ${cause} could replace it with a symlink`;
    const hint = `${advice} Or review its files, and then: ktrdr sandbox trust --sandbox ${stack.sandbox.name}`;
    throw new KtrdrError('link-untrusted', message, { hint });
  };
  for (const { source, folder } of nestedSharedMounts(input))
    refuse(
      `mounts ${source}. Any sandbox that shares ${folder}`,
      `Mount only ${folder}, or mount it read-only.`,
    );
  if (!onlyComposeCanStart(stack.model)) return;
  for (const name of servicesWithReplaceableMounts(input)) {
    const service = stack.model.services[name] ?? {};
    const hasWritingReplicas =
      replicasOf(service) > 1 && declaredMountsOf(input, name).some(({ writable }) => writable);
    if (service.pre_start || hasWritingReplicas) {
      const other = service.pre_start ? 'Its pre_start hook' : 'One of its replicas';
      refuse(`${name} mounts a path in its folder. ${other}`, "Mount only the whole folder, as in '.:/app'.");
    }
  }
}
