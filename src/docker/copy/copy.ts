import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { uniqueSuffix } from '../../system/files.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { exitStatus, type RunResult, start } from '../../system/process.ts';
import { byteSize } from '../../system/text.ts';
import { dockerCommand, dockerFailure, tryDocker } from '../engine.ts';
import { containersUsing } from '../volumes.ts';
import COPY from './copy.sh?raw';
import { guarded } from './guard.ts';
import { escaped, type Hold, involved, isMoving, namesOf, planHold } from './pause.ts';
import type { CopyPlan } from './plan.ts';
import { readerOf, sourceWriters, stageOf } from './plan.ts';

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

const PROGRESS_MS = 2000;

interface Meter {
  copied: number;
  total?: number;
}

/** Moves the bytes between the helper's mounts, and gives their number. */
export async function transfer(plan: CopyPlan, operation: Operation): Promise<number> {
  const meter: Meter = { copied: 0 };
  const ticker = setInterval(() => {
    const ofTotal = meter.total ? ` of ${byteSize(meter.total)}` : '';
    progress(operation, `Copied ${byteSize(Math.min(meter.copied, meter.total ?? Infinity))}${ofTotal}`);
  }, PROGRESS_MS);
  try {
    if (plan.tools.kind !== 'none') await inHelper(plan, meter, operation);
    else for (const index of plan.pairs.keys()) await throughEngine(plan, index, meter, operation);
    return meter.total ?? meter.copied;
  } finally {
    clearInterval(ticker);
  }
}

async function inHelper(plan: CopyPlan, meter: Meter, { signal }: Operation): Promise<void> {
  const stage = stageOf(plan);
  const into = stage ? `/${stage}/new` : '';
  // Writing early ends the whole copy sooner, but the reading later, and a source's writers wait for that.
  const write = sourceWriters(plan).length === 0 ? 'early' : 'late';
  const args = ['exec', plan.helper, 'sh', '-c', COPY, 'copy', plan.tools.kind, into, write];
  const onLine = (line: string) => {
    const [label, kib] = line.split(' ');
    if (label === 'total' || label === 'copied') meter[label] = Number(kib) * 1024;
  };
  check(await tryDocker(plan.engine, args, { signal, onLine }));
}

/** Pipes one `docker cp` into another. The archive holds the volume's own folder, and so its owner and mode. */
async function throughEngine(
  plan: CopyPlan,
  index: number,
  meter: Meter,
  { signal }: Operation,
): Promise<void> {
  const { engine, helper } = plan;
  const reader = start(dockerCommand(engine, ['cp', `${readerOf(plan)}:/from/${index}`, '-']), 'pipe');
  const { stdout, stderr } = reader as ChildProcessWithoutNullStreams;
  const read = Promise.all([exitStatus(reader), text(stderr)]);
  const input = stdout.pipe(new PassThrough());
  stdout.on('data', (chunk: Buffer) => {
    meter.copied += chunk.length;
  });
  try {
    check(await tryDocker(engine, ['cp', '-', `${helper}:/to`], { signal, input }));
    // The writer stops at the archive's end mark, which padding may follow.
    input.resume();
    const [status, errors] = await read;
    check({ status, stdout: '', stderr: errors });
  } finally {
    reader.kill();
    stdout.destroy();
  }
}

function check(result: RunResult): void {
  if (result.status === 0) return;
  if (!/no space left|quota exceeded/i.test(result.stderr)) throw dockerFailure('Copying volumes', result);
  throw new KtrdrError('disk-full', 'Docker ran out of disk space during the copy', {
    hint: "Free some, then repeat the command. 'ktrdr sandbox snapshot list' and 'docker system df' show what takes it up.",
  });
}
