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
  /** What the targets hold is of no value, and may be lost even if the copy fails. */
  expendable?: boolean;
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

/** Shell scripts for the host. `release` and `tidy` follow whatever became of the others, and may be repeated. */
export interface Steps {
  begin: string;
  commit: string;
  release: string;
  tidy: string;
}

export function stepsOf(plan: CopyPlan): Steps {
  const { pause, stop, restart } = plan;
  const stage = stageOf(plan);
  return {
    begin: script(makeHelpers(plan), onEach('stop -t 0', stop), onEach('pause', pause)),
    commit: script(
      ifPossible(onEach('unpause', sourceWriters(plan))),
      onEach('stop -t 0', restart),
      seal(plan),
    ),
    release: script(
      ifPossible(onEach('unpause', pause)),
      stage && settle(plan, stage),
      ifPossible(onEach('start', [...new Set([...restart, ...stop])])),
    ),
    tidy: script(ifPossible(awaitFreeing(plan)), removeHelpers(plan)),
  };
}

/** Those that are paused only for the sources' sake, and can go on as soon as the last byte is read. */
function sourceWriters({ pause, restart }: CopyPlan): string[] {
  return pause.filter((id) => !restart.includes(id));
}

/** The folder in each target where the new data waits until all of it is there. */
export function stageOf({
  newVolumeLabels,
  expendable,
  restart,
  tools,
  helper,
}: CopyPlan): string | undefined {
  const nothingToSpare = newVolumeLabels || (expendable && restart.length === 0);
  return nothingToSpare || tools.kind === 'none' ? undefined : `.${helper}`;
}

/** The copy must be on disk before anything is given up for it, or a power cut could take both. */
function seal(plan: CopyPlan): string {
  if (plan.tools.kind === 'none') return '';
  const stage = stageOf(plan);
  const flush = '! command -v sync || sync -f /to/*';
  return docker('exec', plan.helper, 'sh', '-ec', script(flush, stage && `mkdir ${commitMark(stage)}`));
}

/**
 * After a restart of the engine the helper has stopped, and may have been pruned since. Services with
 * `restart: always` are running again by then, and their files must not be swapped under them.
 */
function settle(plan: CopyPlan, stage: string): string {
  const attempt = docker(
    'exec',
    plan.helper,
    'sh',
    '-c',
    SETTLE,
    'settle',
    stage,
    freesLater(plan) ? 'later' : '',
  );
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

/** Services that wait to restart need the old files gone from sight, but not their room back. */
function freesLater(plan: CopyPlan): boolean {
  return stageOf(plan) !== undefined && plan.restart.length > 0;
}

/** settle.sh leaves that to `paste`. The engine gives a container only seconds to die, which may be too few. */
function awaitFreeing(plan: CopyPlan): string {
  const wait = 'while grep -qs "(paste) [^Z]" /proc/[0-9]*/stat; do sleep 0.05; done';
  return freesLater(plan) ? docker('exec', plan.helper, 'sh', '-c', wait) : '';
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
