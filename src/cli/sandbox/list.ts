import { hasHosts } from '../../remote/record/host.ts';
import { listSandboxes } from '../../sandbox/list.ts';
import type { SandboxOverview } from '../../sandbox/overview.ts';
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
  const labelOf = ({ id, name, isHere }: SandboxOverview) =>
    isHere || sandboxes.every((other) => !other.isHere && (other.name !== name || other.id === id))
      ? name
      : id;
  const heading = ['INSTANCE', 'SLOT', 'STATUS', 'API PORT', 'URL', 'BRANCH', 'WORK'];
  terminal.result(undefined, () => [
    ...(sandboxes.length > 0
      ? table(
          heading,
          sandboxes.map((sandbox) => [paint('cyan', labelOf(sandbox)), ...cellsOf(sandbox)]),
        )
      : remote.length > 0
        ? ['No sandboxes on this machine.']
        : ['No sandbox instances found.', 'Create one with: ktrdr switch <branch>']),
    ...(remote.length > 0
      ? ['', ...table(['INSTANCE', 'HOST', 'STATUS', 'PROJECT', 'BRANCH'], remote.map(remoteRow))]
      : []),
    ...sandboxes.flatMap((sandbox) =>
      sandbox.realPorts.length > 0
        ? [
            '',
            `The real ports (${sandbox.realPorts.join(', ')}) lead to ${labelOf(sandbox)}. 'ktrdr sandbox use --off' ends that.`,
          ]
        : [],
    ),
    ...(worktrees.length > 0
      ? ['', "Worktrees with no sandbox. 'ktrdr switch BRANCH', or 'ktrdr sandbox init' there, adopts one:"]
      : []),
    ...worktrees.map(({ branch, path }) => printable(`  ${branch ?? '(detached)'}  ${path}`)),
  ]);
}

async function onHosts(terminal: Terminal): Promise<SandboxStatus[]> {
  if (!hasHosts()) return [];
  return (await (await import('../../remote/list.ts')).listRemoteWork(terminal.operation)).sandboxes;
}

function remoteRow({ name, host, status, trusted, project, branch }: SandboxStatus): string[] {
  const state = paintStatus(status) + (trusted ? '' : paint('yellow', ', untrusted'));
  return [paint('cyan', name), host ?? '-', state, project, branch ?? '-'];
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
