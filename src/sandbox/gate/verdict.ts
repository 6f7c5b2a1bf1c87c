import type { ContainerState } from '../../docker/inspect.ts';
import type { ServiceProgress } from '../../system/operation.ts';
import { plural } from '../../system/text.ts';
import type { ProbeResult } from './probe.ts';

/** Everything that the gate knows about one container at one moment. */
export interface Observation extends ProbeResult {
  /** False until the start that this `up` owes it has happened. */
  started: boolean;
  state: ContainerState;
  exitCode: number;
  /** Docker's own probes have failed too often. */
  unhealthy: boolean;
  hasHealthCommand: boolean;
  /** It has checks from `ready:` or the preset. */
  hasChecks: boolean;
  hasPorts: boolean;
  /** Another service waits for it to end. */
  awaited: boolean;
  restarts: number;
  runningForMs: number;
  /** How long after its dependencies were ready it last restarted. */
  lastRestartAfterMs: number;
}

export interface Verdict {
  state: ServiceProgress;
  detail?: string;
}

const RESTART_GRACE_MS = 30_000;
const QUIET_MS = { withPorts: 5000, withoutPorts: 1000 };

export function judge(seen: Observation): Verdict {
  const { state, exitCode, restarts } = seen;
  if (!seen.started) return { state: 'waiting' };
  // One that must answer a check is no job, whatever its exit code.
  if (state === 'exited' && exitCode === 0 && (seen.awaited || !seen.hasChecks))
    return { state: 'completed' };
  if (['exited', 'dead', 'removing'].includes(state))
    return { state: 'failed', detail: `exited with code ${exitCode}` };
  if (seen.lastRestartAfterMs >= RESTART_GRACE_MS) {
    return {
      state: 'failed',
      detail: `still restarts ${RESTART_GRACE_MS / 1000} s after its dependencies were ready`,
    };
  }
  if (state === 'running' && seen.unhealthy && !seen.healthy)
    return { state: 'failed', detail: 'is unhealthy' };

  if (state === 'running' && !seen.awaited) {
    if (seen.passed) return { state: 'ready' };
    const checked = seen.hasHealthCommand || seen.hasChecks;
    if (!checked && seen.runningForMs >= QUIET_MS[seen.hasPorts ? 'withPorts' : 'withoutPorts'])
      return { state: 'unverified' };
  }
  return restarts > 0 || state === 'restarting'
    ? { state: 'restarting', detail: plural(Math.max(restarts, 1), 'time') }
    : { state: 'starting' };
}

export function isSettled({ state }: Verdict): boolean {
  return state === 'ready' || state === 'unverified' || state === 'completed';
}
