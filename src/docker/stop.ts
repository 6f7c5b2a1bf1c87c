import type { Operation } from '../system/operation.ts';
import { docker, type Engine } from './engine.ts';

/** Asks the containers to stop, all at once, and kills those that haven't after `graceSeconds`. */
export async function stopContainers(
  engine: Engine,
  ids: readonly string[],
  graceSeconds: number,
  { signal }: Operation,
): Promise<void> {
  if (ids.length > 0) await docker(engine, ['stop', '-t', String(graceSeconds), ...ids], { signal });
}
