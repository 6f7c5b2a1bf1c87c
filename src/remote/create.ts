import { resolveCommit } from '../git/refs.ts';
import { loadCatalog } from '../sandbox/catalog.ts';
import type { CreateOptions } from '../sandbox/create.ts';
import { isUntrustedSource } from '../sandbox/trust/state.ts';
import { chooseBranch } from '../sandbox/worktree/branch.ts';
import { projectAt, sandboxName } from '../sandbox/worktree/identity.ts';
import { KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { findRemoteSandbox, type RemoteSandbox } from './find.ts';
import { bringingHome, mirrorOn } from './mirrors.ts';
import { nameOf } from './on-host/location.ts';
import { findHost } from './record/host.ts';
import { readMirror, workerOf } from './record/mirror.ts';
import { measureWorkers, roomiest, sandboxCount } from './room.ts';
import { call } from './session/call.ts';
import { sendProject } from './transfer/send.ts';

export interface RemoteCreateOptions extends Omit<CreateOptions, 'confirmHooks'> {
  host: string;
  /** Starts it too. */
  up?: boolean;
  /** False keeps the secrets on this machine, as for an untrusted sandbox. Use it for one that an agent is to work in. */
  secrets?: boolean;
}

/** Creates a sandbox on the host's worker with the most room. Its branch is made here too, and follows it. */
export async function createRemoteSandbox(options: RemoteCreateOptions): Promise<RemoteSandbox> {
  const { host: hostName, secrets = true, cwd, signal, onEvent, ...wanted } = options;
  const operation = { signal, onEvent };
  const [host, name] = [findHost(hostName), sandboxName(options.name)];
  if (options.dataFrom === 'main') {
    const hint = 'Name a snapshot or a sandbox on that host, or load the data with a hook.';
    throw new KtrdrError('not-for-hosts', "The main checkout's data can't be copied to a host", { hint });
  }
  const { all } = await loadCatalog(operation);
  const project = await projectAt(workingFolder(cwd), all);
  const { repository } = project;
  const earlier = await findRemoteSandbox(name, { cwd, ask: false });
  const isUnfinished = earlier?.sandbox.status === 'unfinished' && earlier.mirror.host === host.name;
  if (
    (earlier && !isUnfinished) ||
    all.some((other) => other.commonDir === repository.commonDir && other.name === name)
  ) {
    const message = `There is a sandbox named ${name} already, on ${earlier?.mirror.host ?? 'this machine'}`;
    throw new KtrdrError('name-taken', message, {
      hint: `Choose another name, or run 'ktrdr sandbox destroy ${name}'.`,
    });
  }

  // The worker has the same branches, and says which it uses.
  const branch = await chooseBranch(repository, `${project.name}--${name}`, { ...wanted, signal });
  const start = branch.start?.commit ?? (await resolveCommit(repository, `refs/heads/${branch.name}`)) ?? '';
  const trusted = secrets && !options.untrusted && !(await isUntrustedSource(repository, start));
  // Data is copied within one mirror.
  const source =
    options.dataFrom === undefined
      ? undefined
      : await findRemoteSandbox(options.dataFrom, { cwd, ask: false });
  const beside = earlier?.mirror ?? (source?.mirror.host === host.name ? source.mirror : undefined);
  const worker = beside
    ? workerOf(beside)
    : roomiest(await measureWorkers(host, operation), sandboxCount).worker;
  const mirror = await mirrorOn(worker, project, trusted, operation);
  await sendProject(
    mirror,
    project,
    { starts: [start], granted: [branch.name], ignoredFiles: true },
    operation,
  );

  const base = branch.start?.from === start ? start : undefined;
  const request = { mirror: nameOf(mirror), options: { ...wanted, branch: branch.name, base } };
  const id = await bringingHome(mirror, operation, () =>
    call(worker, 'create', request, { ...operation, durable: true }),
  );
  const sandbox = readMirror(mirror)?.sandboxes.find((one) => one.id === id);
  if (sandbox) return { mirror, sandbox };
  throw new KtrdrError('sandbox-gone', `Sandbox ${name} was destroyed as soon as it was made`, {
    hint: 'Repeat the command.',
  });
}
