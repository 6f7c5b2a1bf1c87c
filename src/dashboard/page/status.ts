// What the page says about the state of a sandbox, a service, a run or a task.
import { isFinished, nameOf } from '../../orchestrator/record/run.ts';
import { plural } from '../../system/text.ts';
import type { RunSummary, SandboxView, ServiceView, TaskSummary } from '../protocol.ts';
import { memoryOf } from './format.ts';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'idle';

export interface Status {
  label: string;
  tone: Tone;
}

/** Its engine, or its host, doesn't answer. */
const UNKNOWN = ['unknown', 'unreachable'];
const HEALTH_TONES = { healthy: 'good', starting: 'busy', unhealthy: 'bad' } as const;
const TONES = {
  pending: 'idle',
  running: 'busy',
  waiting: 'warn',
  parked: 'warn',
  interrupted: 'idle',
  skipped: 'warn',
  completed: 'good',
  failed: 'bad',
} as const;

/** A sandbox whose state is unknown is neither up nor down. */
export function totals(sandboxes: SandboxView[], runs: RunSummary[], isSlow: boolean): string {
  const known = sandboxes.filter(({ status }) => !UNKNOWN.includes(status));
  const unknown = sandboxes.filter(({ status }) => status === 'unknown').length;
  const hosts = new Set(
    [...sandboxes.filter(({ status }) => status === 'unreachable'), ...runs].flatMap(({ host, problem }) =>
      host && problem ? host : [],
    ),
  );
  const up = known.filter(({ services }) => services.some(({ state }) => state === 'running'));
  const running = runs.filter(isAtWork);
  const parts = [
    known.length > 0 && !isSlow && `${up.length} of ${known.length} up`,
    unknown > 0
      ? `Docker is unreachable${known.length > 0 ? ` for ${unknown}` : ''}`
      : isSlow && 'Docker is slow',
    ...[...hosts].map((host) => `${host} is unreachable`),
    memoryOf(known.flatMap(({ services }) => services)),
    running.length > 0 && `${plural(running.length, 'run')} at work`,
  ];
  return parts.filter(Boolean).join(' · ');
}

export function sandboxStatus({ status, services, activity }: SandboxView): Status {
  if (activity?.step !== undefined)
    return { label: activity.verb === 'up' ? 'starting' : 'stopping', tone: 'busy' };
  if (['stopped', 'no compose', ...UNKNOWN].includes(status)) return { label: status, tone: 'idle' };
  if (status !== 'running') return { label: status, tone: 'bad' };
  const isUnhealthy = services.some(({ health }) => health === 'unhealthy');
  return isUnhealthy ? { label: 'unhealthy', tone: 'bad' } : { label: status, tone: 'good' };
}

export function serviceStatus({ state, health, exitCode }: ServiceView): Status {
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

/** Green is only for a run that left nothing out. */
export function runStatus(run: RunSummary): Status {
  const { status, error, paused } = run;
  const skipped = allTasks(run).filter((task) => task.status === 'skipped').length;
  if (status === 'completed' && skipped > 0) return { label: `completed, ${skipped} skipped`, tone: 'warn' };
  const label = paused ? 'paused' : status;
  if (run.problem && !isFinished(run)) return { label: `last seen ${label}`, tone: 'idle' };
  return { label, tone: error ? 'bad' : TONES[status] };
}

/** A run whose host doesn't answer may have stopped long ago. */
export function isAtWork({ status, problem }: RunSummary): boolean {
  return status === 'running' && !problem;
}

/** A task's record says `running` from its first attempt on, also while the run stands still. */
export function taskStatus({ id, status }: TaskSummary, run: RunSummary): Status {
  const escalation = run.escalations.find(({ taskId }) => taskId === id);
  if (status === 'pending' && isFinished(run)) return { label: 'not run', tone: 'idle' };
  if (status === 'parked') return { label: status, tone: escalation?.kind === 'failure' ? 'bad' : 'warn' };
  if (escalation?.kind === 'failure') return { label: 'failing', tone: 'bad' };
  if (escalation) return { label: 'waiting', tone: 'warn' };
  if (status === 'running' && run.status !== 'running') return { label: 'interrupted', tone: 'idle' };
  return { label: status, tone: TONES[status] };
}

/** The plan's tasks that are done, and then whatever went wrong with the tests that follow them. */
export function progressOf(run: RunSummary): { done: string; shortfalls: Status[] } {
  const completed = run.tasks.filter(({ status }) => status === 'completed').length;
  const shortfalls = allTasks(run).flatMap((task) => {
    const { label, tone } = taskStatus(task, run);
    return tone === 'warn' || tone === 'bad' ? { label: `${nameOf(task)} ${label}`, tone } : [];
  });
  return { done: `${completed} of ${plural(run.tasks.length, 'task')} done`, shortfalls };
}

export function allTasks({ tasks, review, e2e, proof }: RunSummary): TaskSummary[] {
  return [...tasks, review, e2e, proof].filter((task) => task !== null);
}

/** With parked tasks, a run can have open questions while it is still running. */
export function needsPerson({ escalations, sandboxGone }: RunSummary): boolean {
  return escalations.length > 0 && !sandboxGone;
}

/**
 * Runs that need a person, then those at work, then the rest by their last activity. The first two groups keep
 * their order, oldest first, since a save after each model call would shuffle them.
 */
export function inListOrder(runs: RunSummary[]): RunSummary[] {
  const group = (run: RunSummary) => (needsPerson(run) ? 0 : run.status === 'running' ? 1 : 2);
  const time = (run: RunSummary) => (group(run) < 2 ? Date.parse(run.startedAt) : -Date.parse(run.updatedAt));
  return runs.toSorted((a, b) => group(a) - group(b) || time(a) - time(b));
}

/** What Up or Down is about to do, where the person might not expect it. */
export function warningFor(verb: 'up' | 'down', sandbox: SandboxView, run?: RunSummary): string | undefined {
  const inUse = run?.status === 'running' ? `"${run.title}" is using this stack.` : undefined;
  if (verb === 'down') return inUse && `${inUse} Stop it anyway?`;
  if (sandbox.trusted) return undefined;
  const sentences = [
    `Up starts ${sandbox.name} from its files as they are now, which you may not have reviewed.`,
    'It refuses a change to the stack that you have not approved, and a hook that would run on this machine.',
    run?.escalations.some(({ kind }) => kind === 'stack-change') &&
      `"${run.title}" is asking about such a change. Up does not approve it.`,
    inUse && `${inUse} Up recreates the services whose settings have changed.`,
  ];
  return `${sentences.filter(Boolean).join(' ')}\n\nGo ahead?`;
}
