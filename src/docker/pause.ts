import type { ChildProcess } from 'node:child_process';
import { start } from '../system/process.ts';
import { api } from './api.ts';
import { type Engine, withEngine } from './engine.ts';

/** Reads containers' ids until its input ends, which it does however ktrdr ends. */
const GUARD = 'docker unpause $(cat)';

export async function setPaused(engine: Engine, container: string, paused: boolean): Promise<void> {
  await api(engine, `POST /containers/${container}/${paused ? 'pause' : 'unpause'}`);
}

/** Gives `work` a function that pauses a container. All run again afterwards, even if this process is killed. */
export async function withPauses<T>(
  engine: Engine,
  work: (pause: (id: string) => Promise<void>) => Promise<T>,
): Promise<T> {
  const ids = new Set<string>();
  let guard: ChildProcess | undefined;
  try {
    return await work((id) => {
      guard ??= startGuard(engine);
      guard.stdin?.write(`${id}\n`);
      ids.add(id);
      return setPaused(engine, id, true);
    });
  } finally {
    // One may have been stopped or removed meanwhile.
    await Promise.allSettled([...ids].map((id) => setPaused(engine, id, false)));
    guard?.kill('SIGKILL');
    guard?.stdin?.destroy();
  }
}

function startGuard(engine: Engine): ChildProcess {
  const env = withEngine(process.env, engine);
  const guard = start({ program: '/bin/sh', args: ['-c', GUARD], env, detached: true }, [
    'pipe',
    'ignore',
    'ignore',
  ]);
  guard.stdin?.on('error', () => {});
  return guard.on('error', () => {});
}
