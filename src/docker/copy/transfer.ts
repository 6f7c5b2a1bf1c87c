import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { KtrdrError } from '../../system/errors.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { exitStatus, type RunResult, start } from '../../system/process.ts';
import { byteSize } from '../../system/text.ts';
import { dockerCommand, dockerFailure, tryDocker } from '../engine.ts';
import COPY from './copy.sh?raw';
import { type CopyPlan, readerOf, sourceWriters, stageOf } from './plan.ts';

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
