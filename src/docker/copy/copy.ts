import { KtrdrError, messageOf } from '../../system/errors.ts';
import { uniqueSuffix } from '../../system/files.ts';
import { type Operation, progress, progressUpdate } from '../../system/operation.ts';
import { byteSize } from '../../system/text.ts';
import { hasCgroups } from '../capabilities.ts';
import { fileSizeIn } from '../containers.ts';
import { dockerFailure } from '../engine.ts';
import { execIn } from '../exec.ts';
import type { ContainerDetails } from '../inspect.ts';
import { containersUsing } from '../volumes.ts';
import COPY from './copy.sh?raw';
import { withGuard } from './guard.ts';
import {
  type CopyPlan,
  innerJournals,
  isActive,
  isInvolved,
  type PausePlan,
  planPause,
  ranSince,
  stagingFolder,
} from './plan.ts';

export type CopyRequest = Omit<CopyPlan, 'helper' | keyof PausePlan>;

export interface CopyResult {
  bytes: number;
  /** The services that were paused or restarted. */
  paused: string[];
}

// A job may end, a service crash, or a write begin between the listing and the pause. Nothing has been copied by then.
const NOT_PAUSED = /cannot pause|container [0-9a-f]{64} is (not running|restarting)/i;
const ATTEMPTS = 5;

/**
 * Copies volumes as they are at one instant. Existing targets get all of the new data or none of it, and the
 * containers that use them are restarted.
 */
export async function copyVolumes(request: CopyRequest, operation: Operation): Promise<CopyResult> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await pauseAndCopy(request, operation);
    } catch (error) {
      if (attempt === ATTEMPTS || !NOT_PAUSED.test(messageOf(error))) throw error;
    }
  }
}

async function pauseAndCopy(request: CopyRequest, operation: Operation): Promise<CopyResult> {
  const { engine, pairs } = request;
  const helper = `ktrdr-copy-${uniqueSuffix()}`;
  const volumes = pairs.flatMap(({ from, to }) => [from, to]);
  const matters = (container: ContainerDetails) => container.name !== helper && isInvolved(container, pairs);
  const list = async () => (await containersUsing(engine, volumes, operation)).filter(matters);
  const before = await list();
  const plan = { ...request, helper, ...planPause(before, pairs) };
  const withIds = (...ids: string[]) => before.filter(({ id }) => ids.includes(id));
  const paused = namesOf(withIds(...plan.pause, ...plan.stop, ...plan.restart));
  if (plan.pause.length > 0 && !(await hasCgroups(engine, operation))) {
    const message = `This engine can't pause ${namesOf(withIds(...plan.pause)).join(', ')}, so nothing was copied`;
    const hint =
      'Stop the stack, then repeat the command. To pause, a rootless engine needs cgroup v2 and systemd.';
    throw new KtrdrError('pause-unsupported', message, { hint });
  }

  return withGuard(plan, async () => {
    const atStart = await list();
    const restarting = namesOf(atStart.filter(isActive));
    if (restarting.length > 0) {
      const message = `Cannot pause ${restarting.join(', ')}, which keeps restarting`;
      const hint = 'Wait until it runs steadily, or stop it. Then repeat the command.';
      throw new KtrdrError('copy-disturbed', message, { hint });
    }
    for (const container of atStart) await assertBetweenWrites(container, request, operation);
    if (paused.length > 0) progress(operation, `Pausing ${paused.join(', ')} while the data is copied...`);
    const bytes = await transfer(plan, operation);
    const ran = namesOf(ranSince(atStart, await list()));
    if (ran.length > 0) {
      const message = `${ran.join(', ')} ran during the copy, so the copy was dropped`;
      const hint = 'Repeat the command, and leave the containers alone until it ends.';
      throw new KtrdrError('copy-disturbed', message, { hint });
    }
    return { bytes, paused };
  });
}

/** Without its journal, a database file that is being written is corrupt. */
async function assertBetweenWrites(
  container: ContainerDetails,
  { engine, pairs }: CopyRequest,
  operation: Operation,
): Promise<void> {
  for (const journal of innerJournals(container, pairs)) {
    if (!(await fileSizeIn(engine, container.id, journal, operation))) continue;
    const message = `Cannot pause ${container.service} between two writes: ${journal} is in its container, where no copy takes it`;
    const hint = "Mount the database's folder in place of the file, or stop the service first.";
    throw new KtrdrError('copy-disturbed', message, { hint });
  }
}

/** Each container's service, or its own name when it isn't Compose's. */
function namesOf(containers: readonly ContainerDetails[]): string[] {
  return [...new Set(containers.map(({ service, name }) => service || name))].sort();
}

/** Runs copy.sh in the helper, and returns the size of the sources in bytes. */
async function transfer(plan: CopyPlan, operation: Operation): Promise<number> {
  const stage = stagingFolder(plan);
  const argv = ['sh', '-c', COPY, 'copy', plan.tools.kind, stage ? `/${stage}/new` : ''];
  let total = 0;
  const onLine = (line: string) => {
    const [label, kib] = line.split(' ');
    const bytes = Number(kib) * 1024;
    if (label === 'total') total = bytes;
    if (label === 'copied')
      progressUpdate(operation, `Copied ${byteSize(Math.min(bytes, total))} of ${byteSize(total)}`);
  };
  const result = await execIn(plan.engine, plan.helper, argv, { signal: operation.signal, onLine });
  if (result.status === 0) return total;
  if (!/no space left|quota exceeded/i.test(result.stderr)) throw dockerFailure('Copying volumes', result);
  throw new KtrdrError('disk-full', 'Docker ran out of disk space during the copy', {
    hint: "Free some, then repeat the command. 'ktrdr sandbox snapshot list' and 'docker system df' show what takes it up.",
  });
}
