// The docker commands that carry out a plan, except for the copying itself.

import { shellWord } from '../../system/text.ts';
import { SANDBOX } from '../labels.ts';
import { isHostFolder, mountFlag } from '../mounts.ts';
import { type CopyPlan, JOURNAL_SUFFIXES, stagingFolder } from './plan.ts';
import SWAP from './swap.sh?raw';
import { BARE_SHELL } from './tools.ts';

// Before coreutils 8.24, sync has no -f, and can only flush every file system.
const FLUSH = 'if sync -f /dev 2>/dev/null; then sync -f /to/*; elif command -v sync; then sync; fi';

/** Starts the helper, and pauses the containers. */
export function beginScript(plan: CopyPlan): string {
  const sources = plan.pairs.map(({ from }, index) =>
    isHostFolder(from)
      ? mountFlag({ source: from, target: `/from/${index}` })
      : `--volume=${from}:/from/${index}:ro,nocopy`,
  );
  return script(
    createTargets(plan),
    startHelper(plan, sources),
    onEach('stop -t 0', plan.stop),
    onEach('pause', plan.pause),
  );
}

/** The copy must be on disk before the old data is given up for it, or a power cut could lose both. */
export function commitScript(plan: CopyPlan): string {
  const stage = stagingFolder(plan);
  const sourceWriters = plan.pause.filter((id) => !plan.restart.includes(id));
  return script(
    ignoreFailure(onEach('unpause', sourceWriters)),
    onEach('stop -t 0', plan.restart),
    docker('exec', plan.helper, 'sh', '-ec', script(FLUSH, stage && `mkdir ${commitMark(stage)}`)),
  );
}

/** Runs whether or not the copy was committed, and may be repeated. `start` lists the containers to start. */
export function finishScript(plan: CopyPlan, start: string[]): string {
  const stage = stagingFolder(plan);
  const unpause = ignoreFailure(onEach('unpause', plan.pause));
  // A stored journal may be of a `docker cp` between two helpers, which had no shell and staged nothing.
  if (plan.tools.kind === 'none') return script(unpause, remove(plan.helper, `${plan.helper}-reader`));
  const restart = ignoreFailure(onEach('start', start));
  return script(unpause, stage && swap(plan, stage), restart, remove(plan.helper));
}

/**
 * After a restart of the engine the helper has stopped, and may have been pruned since. Services with
 * `restart: always` are running again by then, and their files must not be swapped under them.
 */
function swap(plan: CopyPlan, stage: string): string {
  const attempt = docker('exec', plan.helper, 'sh', '-c', SWAP, 'swap', stage);
  const targetsExist = plan.pairs
    .map(({ to }) => (isHostFolder(to) ? `test -d ${shellWord(to)}` : docker('volume', 'inspect', to)))
    .join(' && ');
  const isCommitted = docker('exec', plan.helper, 'stat', commitMark(stage));
  const stopAgain = onEach('stop -t 0', plan.restart);
  return script(
    `if ! ${attempt} 2>/dev/null && ${targetsExist}; then`,
    remove(plan.helper),
    startHelper(plan, []),
    ignoreFailure(stopAgain && `${isCommitted} 2>/dev/null && ${stopAgain}`),
    attempt,
    'fi',
  );
}

/** Podman's CLI takes neither a label nor `nocopy` in `--mount`, and refuses to create a volume twice. */
function createTargets({ pairs, newVolumeLabels }: CopyPlan): string | undefined {
  if (!newVolumeLabels) return undefined;
  const labels = Object.entries(newVolumeLabels).map(([key, value]) => `--label=${key}=${value}`);
  const create = (name: string) =>
    `${docker('volume', 'inspect', name)} 2>/dev/null || ${docker('volume', 'create', ...labels, name)}`;
  return script(...pairs.filter(({ to }) => !isHostFolder(to)).map(({ to }) => create(to)));
}

/** With its stdin open, the helper's shell waits until the container is removed. */
function startHelper(plan: CopyPlan, sourceMounts: string[]): string {
  const { helper, sandboxId, pairs, tools } = plan;
  const targetMounts = pairs.map(({ to }, index) =>
    isHostFolder(to)
      ? mountFlag({ source: to, target: `/to/${index}`, writable: true })
      : `--volume=${to}:/to/${index}:nocopy`,
  );
  const options = ['--detach', '--interactive', `--name=${helper}`, `--label=${SANDBOX}=${sandboxId}`];
  const variables = [
    `--env=SUFFIXES=${JOURNAL_SUFFIXES.join(' ')}`,
    ...pairs.map(({ file = '' }, index) => `--env=FILE_${index}=${file}`),
  ];
  return docker(
    'run',
    ...options,
    ...variables,
    ...BARE_SHELL,
    ...sourceMounts,
    ...targetMounts,
    tools.image,
  );
}

function commitMark(stage: string): string {
  return `/to/0/${stage}/committed`;
}

function remove(...helpers: string[]): string {
  return docker('rm', '--force', '--volumes', ...helpers);
}

function onEach(command: string, ids: string[]): string {
  return ids.length > 0 ? `docker ${command} ${ids.join(' ')}` : '';
}

/** A container may have been removed or unpaused meanwhile. */
function ignoreFailure(command: string): string {
  return command && `${command} 2>/dev/null || true`;
}

function docker(...args: string[]): string {
  return ['docker', ...args].map(shellWord).join(' ');
}

function script(...commands: (string | undefined)[]): string {
  return commands.filter(Boolean).join('\n');
}
