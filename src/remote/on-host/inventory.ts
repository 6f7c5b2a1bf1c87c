// What a worker has for the user's machine.
import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Refs, readRefs, writePack } from '../../git/packs.ts';
import { resolveCommit } from '../../git/refs.ts';
import type { RunSummary } from '../../orchestrator/record/summary.ts';
import { listRuns } from '../../orchestrator/status.ts';
import { listSandboxes } from '../../sandbox/list.ts';
import type { SandboxStatus } from '../../sandbox/status.ts';
import { isInside, readText } from '../../system/files.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { BRANCHES, COPIED_REFS, RESCUED } from '../transfer/refs.ts';
import { checkoutOf, folderOf, type MirrorName } from './location.ts';
import type { Peer } from './serve.ts';

const REPORT_LIMIT_MIB = 16;

export interface Inventory {
  /** Absent if the worker has no such mirror. */
  head?: string;
  refs: Refs;
  sandboxes: SandboxStatus[];
  runs: RunSummary[];
  /** By the run's id. */
  reports: Record<string, string>;
}

/** `reported` has each run's `updatedAt` when its report last came home. */
export async function takeInventory(
  { mirror, reported }: { mirror: MirrorName; reported: Record<string, string> },
  { signal }: Peer,
): Promise<Inventory> {
  const { gitDir } = checkoutOf(mirror);
  const isOwn = ({ path }: { path: string }) => isInside(folderOf(mirror), path);
  // The runs are read before the refs, so that every commit that they name is among those.
  const runs = listRuns().filter(isOwn);
  const [head, refs, sandboxes] = await Promise.all([
    resolveCommit({ gitDir }, 'HEAD'),
    existsSync(join(gitDir, 'HEAD')) ? readRefs(gitDir, [BRANCHES, RESCUED, ...COPIED_REFS]) : {},
    listSandboxes({ signal }),
  ]);
  const reports = runs.flatMap(({ id, updatedAt, report }) => {
    const text = reported[id] === updatedAt ? undefined : readText(report, REPORT_LIMIT_MIB);
    return text === undefined ? [] : [[id, text] as const];
  });
  return { head, refs, sandboxes: sandboxes.filter(isOwn), runs, reports: Object.fromEntries(reports) };
}

/** Sends a pack on stdout. */
export function sendPack(
  { mirror, ...range }: { mirror: MirrorName; wanted: string[]; known: string[] },
  peer: Peer,
): Promise<void> {
  return withScratchFolder(async (scratch) => {
    await writePack(checkoutOf(mirror).gitDir, range, join(scratch, 'pack'), peer);
    await peer.send('stdout', createReadStream(join(scratch, 'pack')));
  });
}
