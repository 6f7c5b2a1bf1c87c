// Brings a worker's commits and reports home. All that it sends is data: it names no path here, and its refs are kept
// in a namespace of their own.
import { createWriteStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { checkedOutBranches } from '../../git/checkout.ts';
import { knownBase, presentObjects, type Refs, readRefs, receivePack, swapRef } from '../../git/packs.ts';
import { isAncestor, setRef } from '../../git/refs.ts';
import { hasCommits } from '../../git/work.ts';
import { markUntrustedCommits } from '../../sandbox/trust/commits.ts';
import { writeAtomic } from '../../system/files.ts';
import { type Notice, notice, type Operation, progress } from '../../system/operation.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { shellWord } from '../../system/text.ts';
import type { Inventory } from '../on-host/inventory.ts';
import { nameOf } from '../on-host/location.ts';
import { workerName } from '../record/host.ts';
import { type Mirror, updateMirror, workerOf } from '../record/mirror.ts';
import { type CallOptions, call } from '../session/call.ts';
import { checkedInventory, reportPath } from './checked.ts';
import { BRANCHES, commitRef, homeRef, homeRefs, mayMove } from './refs.ts';

export interface FetchOptions extends Operation, Pick<CallOptions, 'answerSeconds'> {
  /** A branch whose notice is repeated if it still can't be moved. */
  remindOf?: string;
}

/** Returns the mirror's record, which is then up to date. */
export function fetchWork(mirror: Mirror, options: FetchOptions): Promise<Mirror> {
  return updateMirror(mirror, options, async (current) => {
    await fetchInto(current, options);
    return current;
  });
}

/** `fetchWork` for a caller that holds the mirror's lock. */
export async function fetchInto(mirror: Mirror, options: FetchOptions): Promise<Inventory> {
  const reported = mirror.runs.flatMap(({ id, updatedAt, report }) =>
    existsSync(report) ? [[id, updatedAt]] : [],
  );
  const request = { mirror: nameOf(mirror), reported: Object.fromEntries(reported) };
  const inventory = checkedInventory(mirror, await call(workerOf(mirror), 'inventory', request, options));
  if (inventory.head === undefined) mirror.agreed = {};
  // The project may have been deleted here, and its sandboxes there must still be listed and destroyed.
  if (existsSync(mirror.commonDir)) await fetchRefs(mirror, inventory, options);
  else notice(options, repositoryLost(mirror));
  for (const { id } of inventory.runs) {
    const text = inventory.reports[id];
    if (typeof text === 'string') writeAtomic(reportPath(mirror, id), text);
  }
  [mirror.sandboxes, mirror.runs] = [inventory.sandboxes, inventory.runs];
  return inventory;
}

async function fetchRefs(mirror: Mirror, { head, refs }: Inventory, options: FetchOptions): Promise<void> {
  const { commonDir, agreed } = mirror;
  const worker = workerName(workerOf(mirror));
  const changed = Object.entries(refs).flatMap(([ref, tip]) => {
    const keptAs = homeRef(worker, ref);
    return keptAs && tip !== agreed[ref] ? [{ ref, tip, keptAs }] : [];
  });
  if (changed.length === 0) return;
  const local = await readRefs(commonDir, [BRANCHES, homeRefs(worker)]);
  const fresh = changed.filter(({ tip, keptAs }) => local[keptAs] !== tip && !local[commitRef(worker, tip)]);
  const known = [...Object.values(agreed), ...Object.values(local), ...(head ? [head] : [])];
  await download(mirror, { wanted: fresh.map(({ tip }) => tip), known }, options);

  for (const change of changed) {
    const { ref, tip } = change;
    // Set only the first time, so that each thing is said once. A branch's move is tried again at each fetch.
    const keptAs = fresh.includes(change) ? await keep(commonDir, worker, change, local) : undefined;
    if (!ref.startsWith(BRANCHES)) {
      if (keptAs) progress(options, `Work that was rescued on ${worker} is in ${keptAs}`);
      continue;
    }
    const branch = ref.slice(BRANCHES.length);
    const earlierRef = local[change.keptAs] === tip ? change.keptAs : commitRef(worker, tip);
    const obstacle = await advance(mirror, branch, local[ref], tip, options);
    if (!obstacle) agreed[ref] = tip;
    else if (keptAs || branch === options.remindOf)
      notice(options, notHome({ worker, branch, keptAs: keptAs ?? earlierRef, obstacle }));
  }
}

async function download(
  mirror: Mirror,
  range: { wanted: string[]; known: string[] },
  options: FetchOptions,
): Promise<void> {
  const present = await presentObjects(mirror.commonDir, range.wanted);
  const wanted = range.wanted.filter((tip) => !present.includes(tip));
  if (wanted.length === 0) return;
  const request = {
    mirror: nameOf(mirror),
    wanted,
    known: await presentObjects(mirror.commonDir, range.known),
  };
  await withDownload(
    (stdout) => call(workerOf(mirror), 'pack', request, { ...options, answerSeconds: undefined, stdout }),
    (file) => receivePack(mirror.commonDir, file),
  );
}

/** Calls `use` with a file that has all that `send` wrote. */
export function withDownload(
  send: (output: Writable) => Promise<unknown>,
  use: (file: string) => Promise<void>,
): Promise<void> {
  return withScratchFolder(async (scratch) => {
    const output = createWriteStream(join(scratch, 'download'));
    const written = finished(output);
    await Promise.all([send(output).finally(() => output.end()), written]);
    await use(join(scratch, 'download'));
  });
}

/** Returns the ref that now has `tip`. No commit that came home earlier is left without a ref. */
async function keep(
  commonDir: string,
  worker: string,
  { tip, keptAs }: { tip: string; keptAs: string },
  local: Refs,
): Promise<string> {
  const earlier = local[keptAs];
  // Whoever made them there, no one here has reviewed the commits. They are marked before any ref leads to them.
  await markUntrustedCommits({ commonDir }, tip, await knownBase(commonDir, tip), earlier);
  if (earlier && (await hasCommits({ gitDir: commonDir }, [earlier, '--not', tip, '--branches'])))
    await setRef(commonDir, commitRef(worker, earlier), earlier);
  if (await swapRef(commonDir, keptAs, earlier, tip)) return keptAs;
  // git can't have `a/b` beside the `a` of a branch that has since been deleted.
  await setRef(commonDir, commitRef(worker, tip), tip);
  return commitRef(worker, tip);
}

function repositoryLost({ host, project, commonDir }: Mirror): Notice {
  const message = `The commits of ${project} on ${host} can't come home, as ${commonDir} is gone`;
  return {
    code: 'repository-lost',
    subject: project,
    message,
    hint: 'If you moved the project, move it back or leave a symlink there.',
  };
}

type Obstacle = 'not-granted' | 'diverged' | 'checked-out';

/** Moves the local branch forward to `tip`, or returns why not. */
async function advance(
  mirror: Mirror,
  branch: string,
  ours: string | undefined,
  tip: string,
  operation: Operation,
): Promise<Obstacle | undefined> {
  const { commonDir } = mirror;
  if (ours && (await isAncestor(commonDir, tip, ours))) return undefined;
  if (!mayMove(mirror, branch, ours !== undefined)) return 'not-granted';
  if (ours && !(await isAncestor(commonDir, ours, tip))) return 'diverged';
  // Even a clean checkout stays as it is: unreviewed files must not turn up in a folder that has real secrets.
  if ((await checkedOutBranches(mirror)).has(branch)) return 'checked-out';
  if (!(await swapRef(commonDir, BRANCHES + branch, ours, tip))) return 'diverged';
  if (!mirror.granted.includes(branch)) mirror.granted.push(branch);
  progress(operation, `✓ Your branch ${branch} is at ${tip.slice(0, 7)}, as on ${mirror.host}`);
  return undefined;
}

function notHome({
  worker,
  branch,
  keptAs,
  obstacle,
}: Record<'worker' | 'branch' | 'keptAs', string> & { obstacle: Obstacle }): Notice {
  const [name, ref] = [shellWord(branch), shellWord(keptAs)];
  const [cause, next] = {
    'not-granted': ['it was not given to a sandbox or a run there', `git merge ${ref}`],
    diverged: [
      'it has commits that those lack',
      `git merge ${ref}, or to replace yours: git branch --force ${name} ${ref}`,
    ],
    'checked-out': ['it is checked out', `git merge --ff-only ${ref}`],
  }[obstacle];
  const message = `The commits of ${branch} on ${worker} are in ${keptAs}. Your ${branch} was not moved, as ${cause}`;
  return { code: 'branch-not-moved', subject: branch, message, hint: `Review them, and then: ${next}` };
}
