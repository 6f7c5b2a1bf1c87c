// The commands that make and remove the container that copies.
import { SANDBOX } from '../labels.ts';
import { type CopyPlan, readerOf } from './plan.ts';
import { docker, script } from './script.ts';
import { BARE_SHELL } from './tools.ts';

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
