import { readFileSync } from 'node:fs';
import manifest from '../../../package.json' with { type: 'json' };
import { KtrdrError } from '../../system/errors.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { run } from '../../system/process.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { pack } from '../../system/tar.ts';
import { isAtLeast } from '../../system/text.ts';
import { type Worker, workerName } from '../record/host.ts';
import script from './install.sh?raw';
import { releaseFolder, releaseId } from './release.ts';
import { type Mode, transport, unreachable } from './transport.ts';

const OLDEST_NODE = manifest.engines.node.replace('>=', '');

/** Copies this release to a worker, or throws what the worker lacks for it. It can be repeated. */
export async function install(worker: Worker, mode: Mode, operation: Operation): Promise<void> {
  progress(operation, `Copying ktrdr ${manifest.version} to ${workerName(worker)}...`);
  const archive = await withScratchFolder(async (scratch) => {
    await pack(releaseFolder(), `${scratch}/release`, operation);
    return readFileSync(`${scratch}/release`, 'base64').replace(/.{76}/g, '$&\n');
  });
  const input = `${script}\ninstall_release ${releaseId()} <<'END.'\n${archive}\nEND.\n`;
  const { stdout, stderr } = await run(transport(worker, 'exec sh', mode), {
    input,
    signal: operation.signal,
  });

  const missing = [...stdout.matchAll(/^ktrdr:missing (\w+)$/gm)].map(([, program]) => program);
  const node = /^ktrdr:node v([\d.]+)/m.exec(stdout)?.[1];
  if (missing.length === 0 && node === undefined) throw unreachable(worker, stderr);
  const problems = [
    ...missing.map((program) => `${program}: not found`),
    ...(node && !isAtLeast(node, OLDEST_NODE) ? [`node: ${node} is too old`] : []),
  ];
  if (problems.length > 0) {
    const hint = `Install what is missing there, on the PATH of a login shell. Node.js must be ${OLDEST_NODE} or later.`;
    throw unfit(worker, problems, hint);
  }
  if (!stdout.includes('ktrdr:installed'))
    throw unfit(
      worker,
      [`ktrdr could not be unpacked: ${stderr.trim()}`],
      'Check its disk, and your connection.',
    );
}

export function unfit(worker: Worker, problems: string[], hint: string): KtrdrError {
  const message = [`Host ${workerName(worker)} is not ready for ktrdr:`, ...problems].join('\n  ');
  return new KtrdrError('host-unfit', message, { hint });
}
