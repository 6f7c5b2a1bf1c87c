import { hasHosts } from '../../remote/record/host.ts';
import { listSandboxes } from '../../sandbox/list.ts';
import type { Overview, SandboxOverview } from '../../sandbox/overview.ts';
import { portOf } from '../../sandbox/record/sandbox.ts';
import type { SandboxStatus } from '../../sandbox/status.ts';
import { paint, printable, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { paintStatus } from './status.ts';

export async function listCommand(terminal: Terminal): Promise<void> {
  // Prompts and scripts call this often, and git's figures take several processes for each sandbox.
  if (terminal.json)
    return terminal.result(
      (await Promise.all([listSandboxes(terminal.operation), onHosts(terminal)])).flat(),
    );
  const { overview } = await import('../../sandbox/overview.ts');
  const [{ sandboxes, worktrees }, remote] = await Promise.all([
    overview(terminal.operation),
    onHosts(terminal),
  ]);
  terminal.result(undefined, () => [
    ...localLines(sandboxes, remote.length > 0),
    ...remoteLines(remote),
    ...sandboxes.flatMap((sandbox) => realPortLines(sandbox, sandboxes)),
    ...worktreeLines(worktrees),
  ]);
}

async function onHosts(terminal: Terminal): Promise<SandboxStatus[]> {
  if (!hasHosts()) return [];
  return (await (await import('../../remote/list.ts')).listRemoteWork(terminal.operation)).sandboxes;
}

function localLines(sandboxes: SandboxOverview[], hasRemote: boolean): string[] {
  const rows = sandboxes.map((sandbox) => [paint('cyan', labelOf(sandbox, sandboxes)), ...cellsOf(sandbox)]);
  if (rows.length > 0)
    return table(['INSTANCE', 'SLOT', 'STATUS', 'API PORT', 'URL', 'BRANCH', 'WORK'], rows);
  return hasRemote
    ? ['No sandboxes on this machine.']
    : ['No sandbox instances found.', 'Create one with: ktrdr switch <branch>'];
}

function remoteLines(sandboxes: SandboxStatus[]): string[] {
  const rows = sandboxes.map(({ name, host, status, trusted, project, branch }) => {
    const state = paintStatus(status) + (trusted ? '' : paint('yellow', ', untrusted'));
    return [paint('cyan', name), host ?? '-', state, project, branch ?? '-'];
  });
  return rows.length > 0 ? ['', ...table(['INSTANCE', 'HOST', 'STATUS', 'PROJECT', 'BRANCH'], rows)] : [];
}

function realPortLines(sandbox: SandboxOverview, all: SandboxOverview[]): string[] {
  if (sandbox.realPorts.length === 0) return [];
  const [ports, label] = [sandbox.realPorts.join(', '), labelOf(sandbox, all)];
  return ['', `The real ports (${ports}) lead to ${label}. 'ktrdr sandbox use --off' ends that.`];
}

function worktreeLines(worktrees: Overview['worktrees']): string[] {
  if (worktrees.length === 0) return [];
  return [
    '',
    "Worktrees with no sandbox. 'ktrdr switch BRANCH', or 'ktrdr sandbox init' there, adopts one:",
    ...worktrees.map(({ branch, path }) => printable(`  ${branch ?? '(detached)'}  ${path}`)),
  ];
}

/** Its name, or its id if it belongs to another repository or the name is ambiguous. */
function labelOf({ id, name, isHere }: SandboxOverview, all: SandboxOverview[]): string {
  const isClear = all.every((other) => !other.isHere && (other.name !== name || other.id === id));
  return isHere || isClear ? name : id;
}

function cellsOf(sandbox: SandboxOverview): string[] {
  const { slot, status, trusted, realPorts, mainService, url, branch, work } = sandbox;
  const marks = [...(trusted ? [] : [', untrusted']), ...(realPorts.length > 0 ? [', real ports'] : [])];
  const figures = [
    work.uncommitted ? paint('yellow', `${work.uncommitted} uncommitted`) : [],
    work.ahead ? `${work.ahead} ahead` : [],
    work.behind ? `${work.behind} behind` : [],
  ].flat();
  return [
    String(slot),
    paintStatus(status) + marks.map((mark) => paint('yellow', mark)).join(''),
    String(portOf(sandbox, mainService)?.published ?? '-'),
    url ?? '-',
    branch ?? '-',
    [...(work.uncommitted === undefined ? ['unknown'] : []), ...figures].join(', ') || 'clean',
  ];
}
