import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { docker, type Engine } from './engine.ts';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const TIMEOUT_MS = 30_000;

/** The bytes that each running container uses, by its name. The engine takes about two seconds to say. */
export async function memoryByContainer(engine: Engine, { signal }: Operation): Promise<Map<string, number>> {
  // Naming the containers would fail the whole command when one of them goes meanwhile.
  const args = ['stats', '--no-stream', '--format={{.Name}} {{.MemUsage}}'];
  return parseMemory(await docker(engine, args, { signal, timeoutMs: TIMEOUT_MS }));
}

/** An engine without the memory controller reports `0B`, which is no measurement. */
export function parseMemory(output: string): Map<string, number> {
  const memory = new Map<string, number>();
  for (const line of lines(output)) {
    const [, name, amount, unit = ''] = /^(\S+) ([\d.]+)([KMGT]iB|B) /.exec(line) ?? [];
    const bytes = Math.round(Number(amount) * 1024 ** UNITS.indexOf(unit));
    if (name && bytes > 0) memory.set(name, bytes);
  }
  return memory;
}
