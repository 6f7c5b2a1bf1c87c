import { type CopyRequest, type CopyResult, copyVolumes } from '../../docker/copy/copy.ts';
import { usesTarget } from '../../docker/copy/plan.ts';
import { findTools } from '../../docker/copy/tools.ts';
import { type ContainerDetails, inspectContainers } from '../../docker/inspect.ts';
import { isHostFolder } from '../../docker/mounts.ts';
import { containersUsing } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { withCheckedPaths } from '../apply/checked-paths.ts';
import { mountSources, startChecked } from '../apply/start.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { allRecords } from '../record/store.ts';
import { helperImage, isUntrusted } from '../record/trust.ts';
import { assertPathsStayInside, isReplaceable } from '../trust/links.ts';

interface Request extends Pick<CopyRequest, 'pairs' | 'newVolumeLabels'> {
  /** The stack's images, which may have the tools. */
  images: readonly string[];
  /** Runs after the copy, before any service that was paused for it or must be checked runs again. */
  beforeResuming?: () => Promise<unknown>;
}

/** `copyVolumes`, where neither its helper nor a service that it restarts follows a symlink that untrusted code made. */
export async function checkedCopy(
  sandbox: Sandbox,
  { images, beforeResuming, ...wanted }: Request,
  operation: Operation,
): Promise<CopyResult> {
  const engine = engineOf(sandbox);
  const folders = wanted.pairs.flatMap(({ from, to }) => [from, to]).filter(isHostFolder);
  // A folder may hold secrets, or be a whole checkout, and an untrusted image's shell may be any program.
  const needsTrust = isUntrusted(sandbox.id) && folders.length > 0;
  const candidates = needsTrust ? [helperImage(await trustedSettingsOf(sandbox))] : images;
  const tools = await findTools(engine, candidates, operation);
  const request = { ...wanted, engine, tools, sandboxId: sandbox.id };
  const toCheck = await restartsToCheck(sandbox, request, operation);
  const leaveStopped = toCheck.map(({ id }) => id);
  // A fork's source has folders too.
  const owners = allRecords().filter((owner) => folders.some((folder) => isReplaceable(owner, folder)));
  const copy = owners.reduce(
    (inner, owner) => () => withCheckedPaths(owner, folders, operation, inner),
    () => copyVolumes({ ...request, leaveStopped }, operation).finally(beforeResuming),
  );
  try {
    return await copy();
  } finally {
    for (const container of await inspectContainers(engine, leaveStopped))
      if (container.state === 'exited') await startChecked(sandbox, container);
  }
}

/** The users of the targets whose start needs a check, in the order in which they started. A bad link throws now. */
async function restartsToCheck(
  sandbox: Sandbox,
  { engine, pairs }: CopyRequest,
  operation: Operation,
): Promise<ContainerDetails[]> {
  if (!isUntrusted(sandbox.id)) return [];
  const targets = pairs.map(({ to }) => to);
  const found: ContainerDetails[] = [];
  for (const container of await containersUsing(engine, targets, operation)) {
    if (!['running', 'paused', 'restarting'].includes(container.state) || !usesTarget(container, pairs))
      continue;
    const sources = await mountSources(sandbox, container);
    assertPathsStayInside(sandbox, sources);
    if (sources.some((source) => isReplaceable(sandbox, source))) found.push(container);
  }
  return found.sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
}
