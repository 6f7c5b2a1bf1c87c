import type { ContainerState } from '../../docker/inspect.ts';
import type { ServiceProgress } from '../../system/operation.ts';
import { plural } from '../../system/text.ts';
import type { ProbeResult } from './probe.ts';

/** Everything that the gate knows about one container at one moment. */
export interface Observation extends ProbeResult {
  /** False until this `up` has started it, if it needed starting. */
  started: boolean;
  state: ContainerState;
  exitCode: number;
  /** Docker's own probes have failed too often. */
  unhealthy: boolean;
  hasHealthCommand: boolean;
  /** It has checks from `ready:` or the preset. */
  hasChecks: boolean;
  /** It publishes TCP ports, and `ready:` doesn't exempt it. */
  mustListen: boolean;
  /** Another service waits for it to end. */
  awaited: boolean;
  /** An early start may yet crash it, and nothing would restart it. */
  atRisk: boolean;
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
const STABLE_MS = 1000;

export function judge(observed: Observation): Verdict {
  const { state, exitCode, restarts } = observed;
  if (!observed.started) return { state: 'waiting' };
  // One that must answer a check is no job, whatever its exit code.
  if (state === 'exited' && exitCode === 0 && (observed.awaited || !observed.hasChecks))
    return { state: 'completed' };
  if (['exited', 'dead', 'removing'].includes(state))
    return { state: 'failed', detail: `exited with code ${exitCode}` };
  if (observed.lastRestartAfterMs >= RESTART_GRACE_MS) {
    return {
      state: 'failed',
      detail: `still restarts ${RESTART_GRACE_MS / 1000} s after its dependencies were ready`,
    };
  }
  if (state === 'running' && observed.unhealthy && !observed.healthy)
    return { state: 'failed', detail: 'is unhealthy' };

  if (state === 'running' && !observed.awaited) {
    if (observed.passed) return { state: 'ready' };
    const checked = observed.hasHealthCommand || observed.hasChecks || observed.mustListen;
    if (!checked && !observed.atRisk && observed.runningForMs >= STABLE_MS) return { state: 'unverified' };
  }
  return restarts > 0 || state === 'restarting'
    ? { state: 'restarting', detail: plural(Math.max(restarts, 1), 'time') }
    : { state: 'starting' };
}

export function hasPassed({ state }: Verdict): boolean {
  return state === 'ready' || state === 'unverified' || state === 'completed';
}
