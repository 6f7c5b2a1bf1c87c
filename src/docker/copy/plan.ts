// A copy between volumes as plain data. It is stored as it is in the copy's journal.
import type { Engine } from '../engine.ts';
import type { Tools } from './tools.ts';

export interface VolumePair {
  from: string;
  to: string;
}

export interface CopyPlan {
  engine: Engine;
  pairs: VolumePair[];
  /** Makes the targets, with these labels. Without it they exist, and what they hold is replaced. */
  newVolumeLabels?: Record<string, string>;
  /** What the targets hold is of no value, and may be lost even if the copy fails. */
  expendable?: boolean;
  tools: Tools;
  /** The container that mounts pair N at `/from/N` and `/to/N`. */
  helper: string;
  /** The sandbox whose command this is. */
  sandboxId: string;
  /** Containers to pause. */
  pause: string[];
  /** Containers in a restart loop, which can't be paused. */
  stop: string[];
  /** Containers that have the targets' old files open, in the order in which they were started. */
  restart: string[];
}

/** The paused containers that can go on as soon as the last byte is read, without waiting for the disk. */
export function sourceWriters({ pause, restart }: CopyPlan): string[] {
  return pause.filter((id) => !restart.includes(id));
}

/** The folder in each target where the new data waits until all of it is there, if the old data must be spared. */
export function stageOf(plan: CopyPlan): string | undefined {
  const nothingToSpare = plan.newVolumeLabels || (plan.expendable && plan.restart.length === 0);
  return nothingToSpare || plan.tools.kind === 'none' ? undefined : `.${plan.helper}`;
}

/** A container can take part in only one `docker cp` at a time, so the engine's copying reads from a second. */
export function readerOf({ helper }: CopyPlan): string {
  return `${helper}-reader`;
}
