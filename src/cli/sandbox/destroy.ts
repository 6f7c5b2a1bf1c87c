import { type DestroyPlan, destroy, planDestroy, workToRescue } from '../../sandbox/destroy.ts';
import { findRecord } from '../../sandbox/find.ts';
import { prune } from '../../sandbox/prune.ts';
import { agentProcess } from '../../sandbox/record/agent.ts';
import { RESCUE_DAYS } from '../../sandbox/worktree/rescue-folder.ts';
import { plural } from '../../system/text.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { hookPolicy } from './hooks.ts';

type Flags = { force?: boolean; keepWorktree?: boolean; dryRun?: boolean; hooks?: boolean };

export async function destroyCommand(
  terminal: Terminal,
  name: string | undefined,
  flags: Flags,
): Promise<void> {
  const options = { keepWorktree: flags.keepWorktree, ...hookPolicy(terminal, flags), ...terminal.operation };
  const sandbox = await findRecord({ name: name ?? terminal.sandboxName, ...terminal.operation });
  if (!flags.force) {
    for (const line of await describePlan(await planDestroy(sandbox, options))) terminal.log(line);
    await terminal.confirm(`Destroy instance '${sandbox.name}'? This cannot be undone.`);
  }
  terminal.result(await destroy(sandbox, options), () => [
    '',
    paint('green', `Instance '${sandbox.name}' destroyed`),
  ]);
}

const NAMES_SHOWN = 8;

/** Lists what will be removed, what is rescued first, and what is kept. */
async function describePlan(plan: DestroyPlan): Promise<string[]> {
  const { sandbox, docker, folder, branch } = plan;
  const { changed, detached, edited } = await workToRescue(plan);
  const agent = agentProcess(sandbox.id);
  const row = (label: string, names: string[]) =>
    names.length > 0 ? [`  ${label}: ${shortList(names)}`] : [];
  const anonymous = docker.anonymousVolumes.length > 0 ? [`${docker.anonymousVolumes.length} anonymous`] : [];
  const folders = {
    remove: [`${sandbox.path}, with its installed packages and build output`],
    gone: [`git's entry for ${sandbox.path}`],
    keep: [],
  };
  return [
    `${sandbox.id} will lose:`,
    ...(agent ? [`  A coding agent that is running now (process ${agent})`] : []),
    ...row('Containers', docker.containers),
    ...row('Volumes, with their data', [...docker.volumes, ...anonymous]),
    ...row('Networks', docker.networks),
    ...row('Images', docker.images),
    ...row('Worktree', folders[folder]),
    `  Slot ${sandbox.slot}`,
    ...(changed.length > 0
      ? [`Rescued first: ${plural(changed.length, 'uncommitted file')} (${shortList(changed)})`]
      : []),
    ...(detached ? ['Rescued first: commits on a detached HEAD'] : []),
    ...(edited.length > 0 ? [`Kept outside git: ${shortList(edited)}`] : []),
    ...(folder === 'keep' ? [`Kept: ${sandbox.path}`] : []),
    ...(branch ? [`Kept: branch ${branch}`] : []),
  ];
}

function shortList(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return names.slice(0, NAMES_SHOWN).join(', ') + more;
}

export async function pruneCommand(terminal: Terminal, { dryRun, force }: Flags): Promise<void> {
  let oldRescues = 0;
  const review = async (plans: readonly DestroyPlan[], rescues: readonly string[]) => {
    oldRescues = rescues.length;
    for (const plan of plans) terminal.print((await describePlan(plan)).join('\n'));
    if (rescues.length > 0)
      terminal.print([`Rescued files older than ${RESCUE_DAYS} days:`, ...rescues].join('\n  '));
    if (!dryRun && !force) await terminal.confirm('Remove all of that? This cannot be undone.');
  };
  const pruned = await prune({ dryRun, review, ...terminal.operation });
  const removed = [
    ...(pruned.length > 0 ? [plural(pruned.length, 'instance')] : []),
    ...(oldRescues > 0 ? [plural(oldRescues, 'rescue folder')] : []),
  ];
  if (removed.length === 0) terminal.result(pruned, () => ['Nothing to prune.']);
  else terminal.result(pruned, () => (dryRun ? [] : [`Pruned ${removed.join(' and ')}`]));
}
