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
  /** Creates the targets, with these labels. Without it they exist, and their content is replaced. */
  newVolumeLabels?: Record<string, string>;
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

/** The folder in each existing target where the new data waits until it is complete. */
export function stagingFolder({ newVolumeLabels, helper }: CopyPlan): string | undefined {
  return newVolumeLabels ? undefined : `.${helper}`;
}
