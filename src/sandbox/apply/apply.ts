import { composeUp, type UpRequest, whyUpFailed } from '../../docker/compose.ts';
import { unpauseAll } from '../../docker/containers.ts';
import { subnetsOutside } from '../../docker/resources.ts';
import { createVolume } from '../../docker/volumes.ts';
import { overlaps, parseBlock } from '../../system/cidr.ts';
import { forwardOutput, type Operation } from '../../system/operation.ts';
import { sharedVolumesToCreate } from '../overlay/volumes.ts';
import { withEngineChosen } from '../record/engine.ts';
import { knownMounts, rememberNamedMounts } from '../record/mounts.ts';
import { engineOf } from '../record/sandbox.ts';
import { isUntrusted, readTrust, saveTrust } from '../record/trust.ts';
import { reattachAnonymousVolumes } from '../stack/anonymous-volumes.ts';
import { reserveSubnets } from '../stack/plan.ts';
import { recordAnonymousVolumes } from '../stack/resources.ts';
import { assertIsolated, writeOverlay } from '../stack/stack.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { approvedProject } from './approved-project.ts';
import { buildImages } from './build.ts';
import { removeStaleDependencies, trackDependencies } from './dependencies.ts';
import { copyInheritedMounts } from './inherited-mounts.ts';
import { createContainersMountPoints, createMountPoints, hasBindMounts } from './mount-points.ts';
import { fitClosedNetwork, removeOutdatedNetworks, startRouter } from './router.ts';
import { assertMayShareNetworks, hasSharedNetworks, joinSharedNetworks } from './shared-networks.ts';
import { assertMountsCheckable } from './start.ts';
import { recordTeardown } from './teardown.ts';

type ApplyOptions = Operation & UpRequest;

const ATTEMPTS = 3;

/** Makes the images, networks, volumes and containers match the files. Call it under the sandbox's lock. */
export async function applyStack(given: ApprovedStack, options: ApplyOptions): Promise<ApprovedStack> {
  assertIsolated(given);
  assertMountsCheckable(given);
  const stack = { ...given, sandbox: await withEngineChosen(given.sandbox, options) };
  await assertMayShareNetworks(stack, options);
  stack.sandbox = await fitClosedNetwork(stack, options);
  // Compose drops a removed service's container, and with it the only trace of its anonymous volumes.
  stack.sandbox = await recordAnonymousVolumes(stack.sandbox, options);
  for (const name of sharedVolumesToCreate({ ...stack, share: stack.settings.share })) {
    await createVolume(engineOf(stack.sandbox), name, options);
  }
  createMountPoints(stack);
  await copyInheritedMounts(stack, options);
  await removeOutdatedNetworks(stack, options);
  await buildImages(stack, options);
  recordTeardown(stack);

  const applied = await upWithVolumes(stack, options);
  const mounts = await knownMounts(applied.sandbox, options);
  rememberNamedMounts(applied.sandbox, mounts);
  trackDependencies(applied, mounts.present);
  return applied;
}

/** Keeps the data in anonymous volumes, and renews installed packages before any service starts on old ones. */
async function upWithVolumes(given: ApprovedStack, options: ApplyOptions): Promise<ApprovedStack> {
  const { sandbox } = given;
  const { present, removed } = await knownMounts(sandbox, options);
  const tracked = trackDependencies(given, [...present, ...removed]);
  await reattachAnonymousVolumes(sandbox, removed, options);
  if (tracked.length === 0) return upOnNetworks(given, options);

  // Only Compose knows which image each service gets, so it creates the containers first.
  const stack = await upOnNetworks(given, { ...options, start: false });
  const created = await knownMounts(sandbox, options);
  if (await removeStaleDependencies(stack, tracked, [...created.present, ...created.removed], options))
    await reattachAnonymousVolumes(sandbox, (await knownMounts(sandbox, options)).removed, options);
  else if (!options.start) return stack;
  return upOnNetworks(stack, { ...options, build: false });
}

/** Between their creation and their start, containers get their mount points and shared networks, and a closed network gets its router. */
async function upOnNetworks(given: ApprovedStack, options: ApplyOptions): Promise<ApprovedStack> {
  const startsLater =
    options.start && (hasBindMounts(given) || hasSharedNetworks(given) || isUntrusted(given.sandbox.id));
  const stack = await upWithRetries(given, startsLater ? { ...options, start: false } : options);
  if (hasBindMounts(stack)) await createContainersMountPoints(stack, options);
  await joinSharedNetworks(stack, options);
  if (startsLater) await startRouter(stack.sandbox, options);
  return startsLater ? upWithRetries(stack, { ...options, build: false }) : stack;
}

async function upWithRetries(given: ApprovedStack, options: ApplyOptions): Promise<ApprovedStack> {
  const { signal } = options;
  let stack = given;
  // An image or a process may hold a secret, or a placeholder, that no longer shows in its definition.
  const { outdated, ...trust } = readTrust(stack.sandbox.id);
  const request = { ...options, ...(outdated && { build: true, recreate: true }), prebuilt: !trust.trusted };
  for (let attempt = 1; ; attempt++) {
    try {
      await composeUp(approvedProject(stack), request, { signal, onLine: forwardOutput(options) });
      if (outdated) saveTrust(stack.sandbox.id, trust);
      return stack;
    } catch (error) {
      const reason = attempt < ATTEMPTS && whyUpFailed(error);
      if (reason === 'subnet-taken') stack = await moveSubnets(stack, options);
      else if (reason === 'paused') await unpauseAll(engineOf(stack.sandbox), stack.sandbox.id, options);
      else if (reason !== 'transient-conflict') throw error;
    }
  }
}

/** Subnets are chosen without asking the engine, and an engine in a VM has networks that the host can't see. */
async function moveSubnets(stack: ApprovedStack, operation: Operation): Promise<ApprovedStack> {
  const { sandbox } = stack;
  const taken = await subnetsOutside(engineOf(sandbox), sandbox.id, operation);
  const subnets = sandbox.subnets.filter(
    ({ cidr }) => !taken.some((other) => overlaps(parseBlock(other), parseBlock(cidr))),
  );
  const moved = {
    ...stack,
    sandbox: await reserveSubnets({ ...sandbox, subnets }, stack.model, taken, operation),
  };
  writeOverlay(moved);
  return moved;
}
