import { statSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { hasCgroups } from '../../docker/capabilities.ts';
import { dockerFailure, type Engine } from '../../docker/engine.ts';
import {
  type IsolatedContainer,
  isolatedRunCommand,
  removeIsolated,
} from '../../docker/isolated-container.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { KtrdrError } from '../../system/errors.ts';
import { homePath } from '../../system/files.ts';
import { type Operation, withoutRepeatedNotices } from '../../system/operation.ts';
import { exitStatus, start } from '../../system/process.ts';
import { type Relay, serveRelay } from '../relay/router.ts';
import { guardDotGit } from './dot-git.ts';
import { missingPrograms } from './image.ts';
import { INSIDE, prepareMounts } from './mounts.ts';
import { Processes } from './processes.ts';

// Run the relay under a separate uid, so that neither the agent nor our `kill -1` can signal it.
const RELAY_USER = '65533:65533';
const DEFAULT_MEMORY = '8g';
const MAX_PROCESSES = 4096;
const CLOSE_TIMEOUT_MS = 10_000;

export interface LaunchOptions {
  image: string;
  env: Record<string, string>;
}

/** Starts the container, and waits for its relay. */
export async function launch(
  sandbox: Sandbox,
  { image, env }: LaunchOptions,
  operation: Operation,
): Promise<{ processes: Processes; relay: Relay }> {
  const engine = engineOf(sandbox);
  const container: IsolatedContainer = {
    name: `ktrdr-coding-agent-${sandbox.id}`,
    sandboxId: sandbox.id,
    image,
    program: `${INSIDE.kit}/relay`,
    user: RELAY_USER,
    mounts: prepareMounts(sandbox),
    env,
    memory: memoryLimit(process.env.KTRDR_AGENT_MEMORY || DEFAULT_MEMORY),
    processes: MAX_PROCESSES,
  };
  // The container of a ktrdr that was just killed may still exist.
  await removeIsolated(engine, container, operation);
  const { ready, close: closeRelay } = runRelay(engine, container);
  const cancel = () => void close();
  const endGuard = guardDotGit(sandbox, cancel, withoutRepeatedNotices(operation));
  const close = () => closeRelay().finally(endGuard);
  operation.signal?.addEventListener('abort', cancel);
  try {
    const relay = await ready;
    const user = agentUser(relay.workspaceOwner, sandbox.path);
    const target = { engine, container: container.name, user, folder: INSIDE.workspace };
    const canPause = await hasCgroups(engine, operation);
    return { processes: new Processes(target, { id: sandbox.id, canPause }, close), relay };
  } catch (error) {
    await close();
    operation.signal?.throwIfAborted();
    throw error;
  } finally {
    operation.signal?.removeEventListener('abort', cancel);
  }
}

/** Docker would take a bare number for bytes, and 0 for no limit at all. */
function memoryLimit(size: string): string {
  if (/^\d+(\.\d+)?[mg]b?$/i.test(size) && Number.parseFloat(size) > 0) return size;
  const message = `KTRDR_AGENT_MEMORY is ${JSON.stringify(size)}, which is not a memory limit`;
  throw new KtrdrError('bad-memory-limit', message, {
    hint: 'Give it a size such as 16g or 512m, or unset it.',
  });
}

/** Docker Desktop shows a shared folder as owned by the current user. Any user works there, except the relay's. */
function agentUser(ownerSeenInside: string, folder: string): string {
  if (/^\d+:\d+$/.test(ownerSeenInside) && ownerSeenInside !== RELAY_USER) return ownerSeenInside;
  const { uid, gid } = statSync(folder);
  return `${uid}:${gid}`;
}

/** As in a shell, status 127 means that a program wasn't found, and 126 that it may not be run. Podman's init has only its text. */
function startFailure(image: string, status: number, stderr: string): KtrdrError {
  if (!/env: .*node|exec \S+relay failed|failed to exec pid1/.test(stderr))
    return dockerFailure('docker run', { status, stderr });
  if (status !== 126 && !stderr.includes('pid1: Permission denied')) return missingPrograms(image, ['node']);
  return new KtrdrError(
    'permission-denied',
    `The agent's container may not run its first program: ${stderr.trim()}`,
    {
      hint: `Under SELinux, let containers use ${homePath()} and the sandbox's folder: chcon -R -t container_file_t FOLDER. Otherwise check that the first isn't on a noexec mount, and that any user may run the image's node.`,
    },
  );
}

function runRelay(engine: Engine, container: IsolatedContainer) {
  const child = start(isolatedRunCommand(engine, container), 'pipe');
  let stderr = '';
  child.stderr?.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-4096)));
  const wire = Duplex.from({ readable: child.stdout, writable: child.stdin }).on('error', () => {});
  const ended = exitStatus(child);
  const failed = ended.then((status) => {
    throw startFailure(container.image, status, stderr);
  });
  const close = async () => {
    child.stdin?.destroy();
    const timer = setTimeout(() => child.kill('SIGKILL'), CLOSE_TIMEOUT_MS);
    const status = await ended.catch(() => undefined);
    clearTimeout(timer);
    wire.destroy();
    // If the engine doesn't answer, the next start or `destroy` removes it.
    if (status !== 0) await removeIsolated(engine, container).catch(() => {});
  };
  return { ready: Promise.race([serveRelay(wire), failed]), close };
}
