import { type DestroyPlan, workToRescue } from '../../sandbox/destroy.ts';
import { agentProcess } from '../../sandbox/record/agent.ts';
import { plural } from '../../system/text.ts';

const NAMES_SHOWN = 8;

/** What will go, what is rescued first, and what stays. */
export async function describePlan(plan: DestroyPlan): Promise<string[]> {
  const { sandbox, docker, folder, branch } = plan;
  const { changed, detached, edited } = await workToRescue(plan);
  const agent = agentProcess(sandbox.id);
  const row = (label: string, names: string[]) => (names.length > 0 ? [`  ${label}: ${some(names)}`] : []);
  const anonymous = docker.anonymousVolumes.length > 0 ? [`${docker.anonymousVolumes.length} anonymous`] : [];
  const folders = {
    remove: [`${sandbox.path}, with its ignored files`],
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
      ? [`Rescued first: ${plural(changed.length, 'uncommitted file')} (${some(changed)})`]
      : []),
    ...(detached ? ['Rescued first: commits on a detached HEAD'] : []),
    ...(edited.length > 0 ? [`Kept outside git: ${some(edited)}`] : []),
    ...(folder === 'keep' ? [`Kept: ${sandbox.path}`] : []),
    ...(branch ? [`Kept: branch ${branch}`] : []),
  ];
}

function some(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return names.slice(0, NAMES_SHOWN).join(', ') + more;
}
