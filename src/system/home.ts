import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** A path under `~/.ktrdr`, or under `KTRDR_HOME` when that is set. */
export function homePath(...parts: string[]): string {
  return resolve(process.env.KTRDR_HOME || join(homedir(), '.ktrdr'), ...parts);
}
