import { delimiter, resolve } from 'node:path';
import { listServiceContainers } from '../docker/containers.ts';
import { activeServices } from '../docker/model.ts';
import { explain, KtrdrError, messageOf } from '../system/errors.ts';
import { isInside, realPath } from '../system/files.ts';
import { notice, type Operation, progress } from '../system/operation.ts';
import { applyStack } from './apply/apply.ts';
import { down } from './down.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { isUntrusted, readTrust } from './record/trust.ts';
import { withSandboxData } from './snapshots/unfinished.ts';
import { prepareStack, type Stack } from './stack/stack.ts';
import { assertApproved, ensurePinned, pinOf } from './trust/approval.ts';
import { mapHostPaths } from './trust/host-paths.ts';
import { machineAccess } from './trust/reach.ts';
import { markUntrusted, tryPrepareStack, withholdSecrets } from './trust/state.ts';
import { up } from './up.ts';

/**
 * Makes a sandbox untrusted, before unreviewed code gets its folder. When it returns, no file or container of the
 * sandbox has an outside credential. Its data stays. It can always be repeated.
 */
export async function distrustSandbox(given: Sandbox, operation: Operation = {}): Promise<Sandbox> {
  const sandbox = await withSandboxData(given, operation, async (current) => {
    removeFromPath(current, operation);
    const stack = await tryPrepareStack(current, operation);
    if (isUntrusted(current.id)) await ensurePinned(current, operation);
    if (stack) assertConfined(stack);
    if (!isUntrusted(current.id)) await markUntrusted(current, stack);
    return withholdSecrets(stack?.sandbox ?? current, stack, operation);
  });
  return readTrust(sandbox.id).outdated && sandbox.engine ? replaceContainers(sandbox, operation) : sandbox;
}

/** `npx` and an active virtual environment put a sandbox's folders in PATH, where its code could leave a `git` for us to run. */
function removeFromPath({ name, path }: Sandbox, operation: Operation): void {
  const entries = process.env.PATH?.split(delimiter) ?? [];
  const isInFolder = (entry: string) =>
    [resolve(entry), realPath(resolve(entry))].some((folder) => isInside(path, folder));
  const inFolder = entries.filter(isInFolder);
  if (inFolder.length === 0) return;
  process.env.PATH = entries.filter((entry) => !inFolder.includes(entry)).join(delimiter);
  notice(operation, {
    code: 'path-in-sandbox',
    subject: name,
    message: `PATH has ${inFolder.join(', ')}, where untrusted code can put programs`,
    hint: "This command leaves that out. If your shell has it too, take it out there, as with 'deactivate'.",
  });
}

/** A service runs the sandbox's code, or can be made to, so its power over the machine is that code's too. */
function assertConfined({ sandbox, settings, model }: Stack): void {
  const { services } = mapHostPaths(model, realPath);
  const approved = isUntrusted(sandbox.id) ? Object.keys(pinOf(sandbox) ?? {}) : undefined;
  for (const name of activeServices(model, sandbox.profiles)) {
    const access = machineAccess(model.services[name] ?? {}) ?? machineAccess(services[name] ?? {});
    if (!access || settings.share.some((entry) => entry === name || entry === access.socket)) continue;
    // An unapproved change is never applied, and an agent must be able to start in order to undo it.
    if (approved && !approved.some((entry) => entry.startsWith(`services.${name}.${access.key}`))) continue;
    const cause = access.key === 'privileged' ? 'is privileged' : 'has the Docker socket';
    throw new KtrdrError(
      'service-unconfined',
      `Service ${name} ${cause}, so it would give untrusted code this machine`,
      {
        hint: `Take that away, or put the service in a profile that isn't started. To accept the risk, put 'share: [${name}]' in the main checkout's ktrdr.yaml.`,
      },
    );
  }
}

/** Existing containers have the real secrets and an open network. If they can't be replaced, they are removed. */
async function replaceContainers(sandbox: Sandbox, { signal, onEvent }: Operation): Promise<Sandbox> {
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, { signal });
  if (containers.length === 0) return sandbox;
  // The steps of `up` and `down` are no part of this command's result.
  const operation: Operation = { signal, onEvent: (event) => event.type === 'step' || onEvent?.(event) };
  progress(operation, "Recreating the stack's containers for untrusted code. Their volumes stay");
  try {
    if (containers.some(({ state }) => ['running', 'paused', 'restarting'].includes(state)))
      return await up(sandbox, { ...operation, hostHooks: false });
    return await withSandboxData(sandbox, operation, async (current) => {
      const stack = await assertApproved(await prepareStack(current, operation), operation);
      return (await applyStack(stack, operation)).sandbox;
    });
  } catch (error) {
    signal?.throwIfAborted();
    const isReplaced = !readTrust(sandbox.id).outdated;
    const message = `The stack ${isReplaced ? 'is not ready' : 'could not be recreated, so it is stopped'}. ${messageOf(error)}`;
    notice(operation, { code: 'stack-not-ready', subject: sandbox.name, message, hint: explain(error).hint });
    return isReplaced ? sandbox : down(sandbox, operation);
  }
}
