import type { MergedPlan } from '../../sandbox/clean-up.ts';
import {
  type Destroyed,
  type DestroyPlan,
  destroy,
  planDestroy,
  workToRescue,
} from '../../sandbox/destroy.ts';
import { findRecord } from '../../sandbox/find.ts';
import { prune } from '../../sandbox/prune.ts';
import { agentProcess } from '../../sandbox/record/agent.ts';
import { hasFolder, type Sandbox, sandboxHolding } from '../../sandbox/record/sandbox.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { RESCUE_DAYS } from '../../sandbox/worktree/rescue-folder.ts';
import { KtrdrError } from '../../system/errors.ts';
import { workingFolder } from '../../system/files.ts';
import { plural } from '../../system/text.ts';
import { paint } from '../format.ts';
import { changeShellFolder } from '../shell-init.ts';
import type { Terminal } from '../terminal.ts';
import { hookPolicy } from './options.ts';

type Flags = { force?: boolean; keepWorktree?: boolean; dryRun?: boolean; hooks?: boolean; merged?: boolean };

export async function destroyCommand(terminal: Terminal, names: string[], flags: Flags): Promise<void> {
  if (names.length > 0 && terminal.sandboxName !== undefined && !names.includes(terminal.sandboxName))
    throw new KtrdrError('usage', 'Sandboxes were named in two ways', { hint: 'Leave out --sandbox.' });
  const options = { keepWorktree: flags.keepWorktree, ...hookPolicy(terminal, flags), ...terminal.operation };
  // All are looked up first, so that a misspelt name destroys nothing.
  const found = new Map<string, Sandbox>();
  for (const name of names.length > 0 ? names : [terminal.sandboxName]) {
    const sandbox = await findRecord({ name, ...terminal.operation });
    found.set(sandbox.id, sandbox);
  }
  const sandboxes = [...found.values()];
  const noun = sandboxes.length > 1 ? 'Instances' : 'Instance';
  const listed = sandboxes.map(({ name }) => `'${name}'`).join(', ');
  if (!flags.force) {
    for (const sandbox of sandboxes)
      for (const line of await describePlan(await planDestroy(sandbox, options))) terminal.log(line);
    await terminal.confirm(`Destroy ${noun.toLowerCase()} ${listed}? This cannot be undone.`);
  }
  const destroyed: Destroyed[] = [];
  await leavingDeletedFolder(sandboxes, async () => {
    for (const sandbox of sandboxes) destroyed.push(await destroy(sandbox, options));
  });
  terminal.result(names.length > 1 ? destroyed : destroyed[0], () => [
    '',
    paint('green', `${noun} ${listed} destroyed`),
  ]);
}

/** With `shell-init`, a shell whose folder is removed goes to the main checkout. */
async function leavingDeletedFolder<T>(sandboxes: Sandbox[], work: () => Promise<T>): Promise<T> {
  const current = sandboxHolding(sandboxes, workingFolder());
  try {
    return await work();
  } finally {
    if (current && !hasFolder(current)) changeShellFolder(current.mainPath ?? current.commonDir);
  }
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

export async function pruneCommand(terminal: Terminal, flags: Flags): Promise<void> {
  const { dryRun, force, merged } = flags;
  if (merged) return pruneMergedCommand(terminal, flags);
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

async function pruneMergedCommand(terminal: Terminal, flags: Flags): Promise<void> {
  const { dryRun, force } = flags;
  const review = async (plans: readonly MergedPlan[]) => {
    for (const plan of plans) {
      const { branch, how, into } = plan.merge;
      terminal.print(
        [`${paint('cyan', branch)} was ${how} into ${into}`, ...(await describePlan(plan)), ''].join('\n'),
      );
    }
    if (!dryRun && !force)
      await terminal.confirm(`Destroy ${plural(plans.length, 'instance')}? This cannot be undone.`);
  };
  const { pruneMerged } = await import('../../orchestrator/clean-up.ts');
  const options = { dryRun, review, ...hookPolicy(terminal, flags), ...terminal.operation };
  const pruned = await leavingDeletedFolder(allRecords(), () => pruneMerged(options));
  if (pruned.length === 0) terminal.result(pruned, () => ['No merged sandbox to prune.']);
  else terminal.result(pruned, () => (dryRun ? [] : [`Pruned ${plural(pruned.length, 'instance')}`]));
}
