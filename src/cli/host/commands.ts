import { addHost, clusterFiles } from '../../remote/hosts/add.ts';
import { type HostStatus, listHosts } from '../../remote/hosts/list.ts';
import { removeHost } from '../../remote/hosts/remove.ts';
import { stopHost } from '../../remote/hosts/stop.ts';
import { KtrdrError } from '../../system/errors.ts';
import { byteSize, plural } from '../../system/text.ts';
import { paint, printable, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';

interface AddFlags {
  workers?: number;
  image?: string;
  print?: 'manifests' | 'dockerfile';
}

export async function addCommand(
  terminal: Terminal,
  name: string,
  url: string,
  { print, workers, image }: AddFlags,
): Promise<void> {
  const options = { name, url, workers, image };
  if (print) {
    const text = clusterFiles(options)[print];
    return terminal.result({ [print]: text }, () => [text.trimEnd()]);
  }
  const { interactive } = terminal;
  const review = async () => {
    if (!interactive || (await terminal.agrees('Create them?'))) return;
    throw new KtrdrError('declined', 'Aborted: nothing was changed', { hint: 'Answer y to go ahead.' });
  };
  const host = await addHost({ ...options, interactive, review, ...terminal.operation });
  terminal.result(host, () => [
    paint('green', `✓ Host ${name} is ready`),
    `Use it with: ktrdr sandbox create NAME --host ${name} --up`,
  ]);
}

export async function listCommand(terminal: Terminal): Promise<void> {
  const hosts = await listHosts(terminal.operation);
  terminal.result(hosts, () => {
    if (hosts.length === 0) return ['No hosts yet.', 'Add one with: ktrdr host add NAME ssh://USER@HOST'];
    const problems = hosts.flatMap(({ status, workers }) =>
      status === 'stopped' ? [] : workers.flatMap(({ problem }) => problem ?? []),
    );
    const rows = table(
      ['HOST', 'STATUS', 'WORKERS', 'SANDBOXES', 'RUNNING', 'FREE MEMORY', 'URL'],
      hosts.map(row),
    );
    return [...rows, ...problems.map(printable)];
  });
}

function row({ name, status, workers, sandboxes, url }: HostStatus): string[] {
  const answering = workers.filter(({ problem }) => !problem);
  const runs = answering.reduce((sum, worker) => sum + (worker.runs ?? 0), 0);
  const memory = answering.map(({ freeMemory = 0 }) => byteSize(freeMemory)).join(', ');
  return [
    paint('cyan', name),
    paint(status === 'ready' ? 'green' : status === 'unreachable' ? 'red' : 'yellow', status),
    `${answering.length}/${workers.length}`,
    String(sandboxes),
    answering.length > 0 ? plural(runs, 'run') : '-',
    memory || '-',
    url,
  ];
}

export async function stopCommand(terminal: Terminal, name: string): Promise<void> {
  await stopHost(name, terminal.operation);
  terminal.result({ name }, () => [paint('green', `Host ${name} stopped. Its data stays`)]);
}

export async function removeCommand(
  terminal: Terminal,
  name: string,
  { forget, force, hooks }: { forget?: boolean; force?: boolean; hooks?: boolean },
): Promise<void> {
  const review = async (sandboxes: string[]) => {
    const names = sandboxes.length > 0 ? ` (${sandboxes.join(', ')})` : '';
    const all = `${sandboxes.length} ${sandboxes.length === 1 ? 'sandbox' : 'sandboxes'}${names}`;
    terminal.log(
      forget
        ? `${all} will stay on ${name}, with any work that hasn't come home.`
        : `${name} will lose ${all}, their data, its snapshots and its transcripts. Branches and reports are here.`,
    );
    await terminal.confirm(`Remove host '${name}'? This cannot be undone.`);
  };
  await removeHost(name, { forget, hooks, review: force ? undefined : review, ...terminal.operation });
  terminal.result({ name }, () => [paint('green', `Host ${name} removed`)]);
}
