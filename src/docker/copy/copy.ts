import { KtrdrError, messageOf } from '../../system/errors.ts';
import { uniqueSuffix } from '../../system/files.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { containersUsing } from '../volumes.ts';
import { guarded } from './guard.ts';
import { escaped, type Hold, involved, isMoving, namesOf, planHold } from './hold.ts';
import type { CopyPlan } from './plan.ts';
import { transfer } from './transfer.ts';

export interface CopyRequest extends Omit<CopyPlan, 'helper' | keyof Hold> {
  /** Is given the held services as soon as they run again after a whole copy, which is some time before it ends. */
  onReleased?: (held: string[]) => Promise<void>;
}

export interface CopyResult {
  bytes: number;
  /** The services that stood still meanwhile. */
  held: string[];
}

// A job may end, or a service crash, between our look at it and the pause. Nothing has been copied by then.
const NOT_HELD = /cannot pause|container [0-9a-f]{64} is (not running|restarting)/i;
const ATTEMPTS = 5;

/**
 * Copies volumes as they are at one instant. Existing targets get all of the new data or none of it, and the
 * containers that use them are restarted. Where there are no tools, the data is only written over theirs.
 */
export async function copyVolumes(request: CopyRequest, operation: Operation): Promise<CopyResult> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await holdAndCopy(request, operation);
    } catch (error) {
      if (attempt === ATTEMPTS || !NOT_HELD.test(messageOf(error))) throw error;
    }
  }
}

async function holdAndCopy(
  { onReleased, ...request }: CopyRequest,
  operation: Operation,
): Promise<CopyResult> {
  const { engine, pairs } = request;
  const helper = `ktrdr-copy-${uniqueSuffix()}`;
  const look = async () => {
    const users = await containersUsing(
      engine,
      pairs.flatMap(({ from, to }) => [from, to]),
      operation,
    );
    return involved(users, pairs).filter(({ Name }) => Name !== `/${helper}`);
  };
  const before = await look();
  const plan = { ...request, helper, ...planHold(before, pairs) };
  const touched = [...plan.pause, ...plan.stop, ...plan.restart];
  const held = namesOf(before.filter(({ Id }) => touched.includes(Id)));

  const copy = async () => {
    const still = await look();
    const moving = namesOf(still.filter(isMoving));
    if (moving.length > 0) {
      const hint = 'Wait until it runs steadily, or stop it. Then repeat the command.';
      throw new KtrdrError('copy-disturbed', `Cannot pause ${moving.join(', ')}, which keeps restarting`, {
        hint,
      });
    }
    if (held.length > 0) progress(operation, `Holding ${held.join(', ')} while the data is copied...`);
    const copied = await transfer(plan, operation);
    const loose = namesOf(escaped(still, await look()));
    if (loose.length === 0) return copied;
    throw new KtrdrError(
      'copy-disturbed',
      `${loose.join(', ')} ran during the copy, so the copy was dropped`,
      {
        hint: 'Repeat the command, and leave the containers alone until it ends.',
      },
    );
  };
  return { bytes: await guarded(plan, copy, () => onReleased?.(held)), held };
}
