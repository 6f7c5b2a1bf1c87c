// A copy between volumes as plain data, and the docker commands that carry it out.
import { shellWord } from '../../system/text.ts';
import type { Engine } from '../engine.ts';
import { SANDBOX } from '../labels.ts';
import SETTLE from './settle.sh?raw';
import { BARE_SHELL, type Tools } from './tools.ts';

export interface VolumePair {
  from: string;
  to: string;
}

export interface CopyPlan {
  engine: Engine;
  pairs: VolumePair[];
  /** Makes the targets, with these labels. Without it they exist, and what they hold is replaced. */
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

/** Shell scripts for the host. `end` follows whatever became of the others, and may be repeated. */
export interface Steps {
  begin: string;
  commit: string;
  end: string;
}

export function stepsOf(plan: CopyPlan): Steps {
  const { helper, pause, stop, restart } = plan;
  const stage = stageOf(plan);
  return {
    begin: script(makeHelpers(plan), onEach('stop -t 0', stop), onEach('pause', pause)),
    commit: script(onEach('stop -t 0', restart), stage && docker('exec', helper, 'mkdir', commitMark(stage))),
    end: script(
      ifPossible(onEach('unpause', pause)),
      stage && settle(plan, stage),
      ifPossible(onEach('start', [...new Set([...restart, ...stop])])),
      removeHelpers(plan),
    ),
  };
}

/** The folder in each target where the new data waits until all of it is there. */
export function stageOf({ newVolumeLabels, tools, helper }: CopyPlan): string | undefined {
  return newVolumeLabels || tools.kind === 'none' ? undefined : `.${helper}`;
}

/**
 * After a restart of the engine the helper has stopped, and may have been pruned since. Services with
 * `restart: always` are running again by then, and their files must not be swapped under them.
 */
function settle(plan: CopyPlan, stage: string): string {
  const attempt = docker('exec', plan.helper, 'sh', '-c', SETTLE, 'settle', stage);
  const targetsRemain = docker('volume', 'inspect', ...plan.pairs.map(({ to }) => to));
  const isCommitted = docker('exec', plan.helper, 'stat', commitMark(stage));
  const stopAgain = onEach('stop -t 0', plan.restart);
  return script(
    `if ! ${attempt} 2>/dev/null && ${targetsRemain}; then`,
    removeHelpers(plan),
    startHelper(plan, targetsOf(plan)),
    ifPossible(stopAgain && `${isCommitted} 2>/dev/null && ${stopAgain}`),
    attempt,
    'fi',
  );
}

function commitMark(stage: string): string {
  return `/to/0/${stage}/committed`;
}

/** A container can take part in only one `docker cp` at a time, so the engine's copying reads from a second. */
export function readerOf({ helper }: CopyPlan): string {
  return `${helper}-reader`;
}

function makeHelpers(plan: CopyPlan): string {
  const { helper, tools } = plan;
  if (tools.kind !== 'none') return startHelper(plan, [...sourcesOf(plan), ...targetsOf(plan)]);
  const create = (name: string, mounts: string[]) => docker('create', ...container(plan, name, mounts));
  return `${create(readerOf(plan), sourcesOf(plan))}\n${create(helper, targetsOf(plan))}`;
}

/** With its input held open, the shell waits for ever. */
function startHelper(plan: CopyPlan, mounts: string[]): string {
  return docker('run', '--detach', '--interactive', ...container(plan, plan.helper, mounts));
}

function removeHelpers(plan: CopyPlan): string {
  return docker(
    'rm',
    '--force',
    '--volumes',
    plan.helper,
    ...(plan.tools.kind === 'none' ? [readerOf(plan)] : []),
  );
}

function container({ sandboxId, tools }: CopyPlan, name: string, mounts: string[]): string[] {
  return [`--name=${name}`, `--label=${SANDBOX}=${sandboxId}`, ...BARE_SHELL, ...mounts, tools.image];
}

function sourcesOf({ pairs }: CopyPlan): string[] {
  return pairs.map(
    ({ from }, index) => `--mount=source=${from},target=/from/${index},volume-nocopy,readonly`,
  );
}

function targetsOf({ pairs, newVolumeLabels = {} }: CopyPlan): string[] {
  const labels = Object.entries(newVolumeLabels)
    .map(([key, value]) => `,volume-label=${key}=${value}`)
    .join('');
  return pairs.map(({ to }, index) => `--mount=source=${to},target=/to/${index},volume-nocopy${labels}`);
}

function script(...commands: (string | undefined)[]): string {
  return commands.filter(Boolean).join('\n');
}

function onEach(command: string, ids: string[]): string {
  return ids.length > 0 ? `docker ${command} ${ids.join(' ')}` : '';
}

/** A container may have been removed or released meanwhile. */
function ifPossible(command: string): string {
  return command && `${command} 2>/dev/null || true`;
}

function docker(...args: string[]): string {
  return ['docker', ...args].map(shellWord).join(' ');
}
