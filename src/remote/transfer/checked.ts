// What a worker says of its sandboxes and runs, made safe to store and to show.
import { isObjectId } from '../../git/packs.ts';
import type { RunSummary } from '../../orchestrator/record/summary.ts';
import { isValidId } from '../../sandbox/record/store.ts';
import type { SandboxStatus } from '../../sandbox/status.ts';
import { KtrdrError } from '../../system/errors.ts';
import { homePath } from '../../system/files.ts';
import type { Inventory } from '../on-host/inventory.ts';
import type { Mirror } from '../record/mirror.ts';

export function checkedInventory(mirror: Mirror, inventory: Inventory): Inventory {
  const { head, refs, sandboxes, runs } = inventory;
  if (![...Object.values(refs), ...(head === undefined ? [] : [head])].every(isObjectId))
    throw nonsense(mirror);
  return {
    ...inventory,
    sandboxes: sandboxes.map((sandbox) => checkedSandbox(mirror, sandbox)),
    runs: runs.map((run) => checkedRun(mirror, run)),
  };
}

export function checkedSandbox(mirror: Mirror, sandbox: SandboxStatus): SandboxStatus {
  if (![sandbox.id, sandbox.name].every(isValidId)) throw nonsense(mirror);
  return { ...withoutControls(sandbox), host: mirror.host };
}

/** Its `report` is the copy on this machine. */
export function checkedRun(mirror: Mirror, run: RunSummary): RunSummary {
  if (![run.id, run.sandbox, run.sandboxId].every(isValidId)) throw nonsense(mirror);
  return { ...withoutControls(run), host: mirror.host, report: reportPath(mirror, run.id) };
}

/** It outlives the host's own records. */
export function reportPath({ host }: Mirror, runId: string): string {
  return homePath('orchestrator', 'reports', host, `${runId}.md`);
}

function withoutControls<T>(data: T): T {
  const clean = (_: string, value: unknown) =>
    typeof value === 'string' ? value.replace(/[^\P{Cc}\t\n]/gu, '') : value;
  return JSON.parse(JSON.stringify(data), clean) as T;
}

function nonsense({ host }: Mirror): KtrdrError {
  return new KtrdrError('host-unfit', `Host ${host} sent a name that ktrdr never makes`, {
    hint: 'Nothing of it was used. Check who else can change that machine.',
  });
}
