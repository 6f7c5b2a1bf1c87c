// The docker commands that carry out a plan, all but the copying itself.

import { shellWord } from '../../system/text.ts';
import { SANDBOX } from '../labels.ts';
import { type CopyPlan, readerOf, sourceWriters, stageOf } from './plan.ts';
import SETTLE from './swap.sh?raw';
import { BARE_SHELL } from './tools.ts';

/** Shell scripts for the host. `release` and `tidy` follow whatever became of the others, and may be repeated. */
export interface Steps {
  begin: string;
  commit: string;
  release: string;
  tidy: string;
}

// Before coreutils 8.24, sync has no -f, and can only flush every file system.
const FLUSH = 'if sync -f /dev 2>/dev/null; then sync -f /to/*; elif command -v sync; then sync; fi';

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

/** The copy must be on disk before anything is given up for it, or a power cut could take both. */
function seal(plan: CopyPlan): string {
  if (plan.tools.kind === 'none') return '';
  const stage = stageOf(plan);
  return docker('exec', plan.helper, 'sh', '-ec', script(FLUSH, stage && `mkdir ${commitMark(stage)}`));
}

/**
 * After a restart of the engine the helper has stopped, and may have been pruned since. Services with
 * `restart: always` are running again by then, and their files must not be swapped under them.
 */
function settle(plan: CopyPlan, stage: string): string {
  const free = freesLater(plan) ? 'later' : 'now';
  const attempt = docker('exec', plan.helper, 'sh', '-c', SETTLE, 'settle', stage, free);
  const targetsRemain = docker('volume', 'inspect', ...plan.pairs.map(({ to }) => to));
  const isCommitted = docker('exec', plan.helper, 'stat', commitMark(stage));
  const stopAgain = onEach('stop -t 0', plan.restart);
  return script(
    `if ! ${attempt} 2>/dev/null && ${targetsRemain}; then`,
    replaceHelper(plan),
    ifPossible(stopAgain && `${isCommitted} 2>/dev/null && ${stopAgain}`),
    attempt,
    'fi',
  );
}

/** No database may see files vanish from its folder, so the old ones go before it starts. Their room can wait. */
function freesLater(plan: CopyPlan): boolean {
  return stageOf(plan) !== undefined && plan.restart.length > 0;
}

/** settle.sh leaves the freeing to `paste`. The engine gives a container only seconds to die, which may be too few. */
function awaitFreeing(plan: CopyPlan): string {
  const wait = 'while grep -qs "(paste) [^Z]" /proc/[0-9]*/stat; do sleep 0.05; done';
  return freesLater(plan) ? docker('exec', plan.helper, 'sh', '-c', wait) : '';
}

function commitMark(stage: string): string {
  return `/to/0/${stage}/committed`;
}

// The commands that make and remove the container that copies.

export function makeHelpers(plan: CopyPlan): string {
  const { helper, tools } = plan;
  if (tools.kind !== 'none') return startHelper(plan, [...sourcesOf(plan), ...targetsOf(plan)]);
  const create = (name: string, mounts: string[]) => docker('create', ...container(plan, name, mounts));
  return script(create(readerOf(plan), sourcesOf(plan)), create(helper, targetsOf(plan)));
}

/** For settling the targets once the first helper is lost. The sources may have gone by then. */
export function replaceHelper(plan: CopyPlan): string {
  return script(removeHelpers(plan), startHelper(plan, targetsOf(plan)));
}

/** With its input held open, the shell waits for ever. */
function startHelper(plan: CopyPlan, mounts: string[]): string {
  return docker('run', '--detach', '--interactive', ...container(plan, plan.helper, mounts));
}

export function removeHelpers(plan: CopyPlan): string {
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

// Docker commands as lines of a shell script.

export function script(...commands: (string | undefined)[]): string {
  return commands.filter(Boolean).join('\n');
}

export function onEach(command: string, ids: string[]): string {
  return ids.length > 0 ? `docker ${command} ${ids.join(' ')}` : '';
}

/** A container may have been removed or released meanwhile. */
export function ifPossible(command: string): string {
  return command && `${command} 2>/dev/null || true`;
}

export function docker(...args: string[]): string {
  return ['docker', ...args].map(shellWord).join(' ');
}
