// Labels, colours and units for the page.
import type { RunView, SandboxView, ServiceView } from '../protocol.ts';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'idle';

export interface BadgeProps {
  label: string;
  tone: Tone;
}

const MIB = 1024 * 1024;
const HEALTH_TONES = { healthy: 'good', starting: 'busy', unhealthy: 'bad' } as const;
const RUN_TONES = {
  running: 'busy',
  waiting: 'warn',
  interrupted: 'idle',
  completed: 'good',
  failed: 'bad',
} as const;

export function sandboxBadge({ status, services, activity }: SandboxView): BadgeProps {
  if (activity?.step !== undefined)
    return { label: activity.verb === 'up' ? 'starting' : 'stopping', tone: 'busy' };
  if (status === 'stopped' || status === 'no compose') return { label: status, tone: 'idle' };
  if (status !== 'running') return { label: status, tone: 'bad' };
  const isUnhealthy = services.some(({ health }) => health === 'unhealthy');
  return isUnhealthy ? { label: 'unhealthy', tone: 'bad' } : { label: status, tone: 'good' };
}

export function serviceBadge({ state, health, exitCode }: ServiceView): BadgeProps {
  switch (state) {
    case 'running':
      return { label: health ?? state, tone: HEALTH_TONES[health ?? 'healthy'] };
    case 'missing':
      return { label: 'stopped', tone: 'idle' };
    case 'exited':
    case 'restarting':
    case 'dead':
      return { label: exitCode === undefined ? state : `${state} (${exitCode})`, tone: 'bad' };
    default:
      return { label: state, tone: 'idle' };
  }
}

export function runBadge({ status, error }: RunView): BadgeProps {
  return { label: status, tone: error ? 'bad' : RUN_TONES[status] };
}

/** Empty when nothing was measured. */
export function memoryOf(services: ServiceView[]): string {
  const mib = services.reduce((sum, { memoryBytes = 0 }) => sum + memoryBytes, 0) / MIB;
  if (mib === 0) return '';
  return mib < 1000 ? `${mib.toFixed(mib < 10 ? 1 : 0)} MiB` : `${(mib / 1024).toFixed(1)} GiB`;
}

export function ago(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
}
