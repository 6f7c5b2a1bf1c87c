import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Folder } from './folder.ts';
import type { Result } from './process.ts';
import type { World } from './world.ts';

export interface Interruption {
  /** Interrupts at the nth matching step, counting from 1. */
  at: number;
  /** SIGKILL hits only ktrdr, as `kill -9` does. SIGINT reaches its children too, as Ctrl-C does. */
  signal: 'SIGKILL' | 'SIGINT';
  /** Matched against each step's description: `run PROGRAM ARGS`, `request METHOD PATH`, `write PATH` and `delete PATH`. */
  matching: RegExp;
}

/** Runs ktrdr, and interrupts it at an exact step. `step` is undefined if the command ended before that step. */
export async function interrupted(
  world: World,
  folder: Folder,
  args: string[],
  { matching, ...when }: Interruption,
): Promise<Result & { step?: string }> {
  const log = join(world.path, 'interrupted-step');
  rmSync(log, { force: true });
  const env = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, 'interrupt.cjs'))}`,
    INTERRUPT: JSON.stringify({ ...when, matching: matching.source, log }),
  };
  const result = await folder.ktrdr(args, { env });
  return Object.assign(result, { step: existsSync(log) ? readFileSync(log, 'utf8') : undefined });
}
