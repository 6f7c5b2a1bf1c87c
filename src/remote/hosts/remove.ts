import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { isFinished } from '../../orchestrator/record/run.ts';
import type { HookPolicy } from '../../sandbox/apply/hooks.ts';
import { explain, KtrdrError } from '../../system/errors.ts';
import { homePath, listFolder } from '../../system/files.ts';
import { allEnded, type Operation, step } from '../../system/operation.ts';
import { run } from '../../system/process.ts';
import { removeTree } from '../../system/remove.ts';
import { unpack } from '../../system/tar.ts';
import { slugify, timestamp } from '../../system/text.ts';
import { deleteWorkload } from '../cluster/workload.ts';
import { nameOf } from '../on-host/location.ts';
import {
  findHost,
  type Host,
  hostPath,
  isCluster,
  type Worker,
  workerName,
  workersOf,
} from '../record/host.ts';
import { allMirrors, type Mirror, mirrorFile, workerOf } from '../record/mirror.ts';
import { call } from '../session/call.ts';
import { disconnect } from '../session/transport.ts';
import { fetchWork, withDownload } from '../transfer/fetch.ts';

export interface RemoveHostOptions extends Operation, Pick<HookPolicy, 'hooks'> {
  /** Only drops this machine's records, for a host that is gone. What it still has stays there. */
  forget?: boolean;
  /** Called with the names of the sandboxes that will be destroyed. Throw to refuse. */
  review?: (sandboxes: string[]) => Promise<void>;
}

/** Destroys what this machine has put on the host, and forgets it. Refuses while work there hasn't come home. */
export async function removeHost(name: string, options: RemoveHostOptions = {}): Promise<void> {
  const host = findHost(name);
  let mirrors = allMirrors([host]);
  if (!options.forget) {
    mirrors = await allEnded(mirrors.map((mirror) => fetchWork(mirror, options))).catch(mentionForget(name));
    await assertAllHome(host, mirrors, options);
  }
  await options.review?.(mirrors.flatMap(({ sandboxes }) => sandboxes.map((sandbox) => sandbox.name)));
  if (!options.forget) {
    for (const worker of workersOf(host))
      await clear(
        worker,
        mirrors.filter((mirror) => mirror.worker === worker.index),
        options,
      );
    if (isCluster(host)) await deleteWorkload(host, options);
  }
  await forgetHost(host);
}

async function assertAllHome({ name }: Host, mirrors: Mirror[], operation: Operation): Promise<void> {
  const reasons: string[] = [];
  for (const mirror of mirrors) {
    const { runs, sandboxes, commonDir } = mirror;
    const unfinished = runs.filter(
      (one) => !isFinished(one) && sandboxes.some(({ id }) => id === one.sandboxId),
    );
    reasons.push(
      ...unfinished.map(({ id, status }) => `Run ${id} is ${status}`),
      ...(await call(workerOf(mirror), 'uncommitted', nameOf(mirror), operation)),
      ...(existsSync(commonDir)
        ? []
        : [`The commits of ${mirror.project} can't come home, as ${commonDir} is gone`]),
    );
  }
  if (reasons.length === 0) return;
  throw new KtrdrError(
    'host-has-work',
    [`Host ${name} has work that hasn't come home:`, ...reasons].join('\n  '),
    {
      hint: `Finish a run, or end it with 'ktrdr orchestrator stop RUN'. 'ktrdr sandbox destroy NAME' rescues uncommitted work to this machine.\nTo leave it all there: ktrdr host remove ${name} --forget`,
    },
  );
}

async function clear(
  worker: Worker,
  mirrors: Mirror[],
  { signal, onEvent, hooks }: RemoveHostOptions,
): Promise<void> {
  const operation = { signal, onEvent };
  for (const mirror of mirrors) {
    await call(worker, 'destroy', { mirror: nameOf(mirror), hooks }, operation);
    // Something may have been written, and so rescued, since the check.
    await fetchWork(mirror, operation);
  }
  if (isCluster(worker.host) && mirrors.length > 0) await fetchRescuedFiles(worker, operation);
  for (const mirror of mirrors) {
    await call(worker, 'delete', nameOf(mirror), operation);
    rmSync(mirrorFile(mirror));
    step(operation, `✓ ${mirror.project} removed from ${workerName(worker)}`);
  }
}

/** The ignored files that `destroy` kept would go with the pod's volume. Here they expire as this machine's own do. */
async function fetchRescuedFiles(worker: Worker, { signal, onEvent }: Operation): Promise<void> {
  const folder = homePath('rescue', `host-${slugify(workerName(worker))}`, timestamp());
  await withDownload(
    (stdout) => call(worker, 'rescued', null, { signal, stdout }),
    (archive) => unpack(archive, folder, { keepModes: false }),
  );
  if (listFolder(folder).length === 0) rmdirSync(folder);
  else step({ onEvent }, `✓ Ignored files from ${workerName(worker)} kept in ${folder}`);
}

function mentionForget(name: string): (thrown: unknown) => never {
  return (thrown) => {
    const { code, message, hint } = explain(thrown);
    const forGood = `If it is gone for good, with any work that it has: ktrdr host remove ${name} --forget`;
    throw new KtrdrError(code, message, { hint: `${hint}\n${forGood}`, cause: thrown });
  };
}

export async function forgetHost(host: Host): Promise<void> {
  const command = disconnect(host);
  if (command) await run(command).catch(() => {});
  await removeTree(hostPath(host.name));
}
