import { relative } from 'node:path';
import { upArguments, whyUpFailed } from '../docker/compose.ts';
import { onlyComposeCanStart } from '../docker/model.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { shellWord } from '../system/text.ts';
import { applyStack } from './apply/apply.ts';
import { explainingGitFile } from './apply/git-file.ts';
import { type HookPolicy, permitHooks, runHooks } from './apply/hooks.ts';
import { bringFiles } from './files/bring.ts';
import { planChecks } from './gate/checks.ts';
import { passGate } from './gate/gate.ts';
import { servicesWithReplaceableMounts } from './overlay/restarts.ts';
import { assertPortsFree } from './ports/conflicts.ts';
import { forwarderOf } from './ports/real-ports.ts';
import { withEngineChosen } from './record/engine.ts';
import type { Sandbox } from './record/sandbox.ts';
import { saveRecord } from './record/store.ts';
import { isUntrusted } from './record/trust.ts';
import { assertDataComplete, withSandboxData } from './snapshots/unfinished.ts';
import { assertHasServices } from './stack/services.ts';
import { prepareStack, sharingOf } from './stack/stack.ts';
import { type ApprovalOptions, assertApproved } from './trust/approval.ts';

export interface UpOptions extends ApprovalOptions, HookPolicy, Operation {
  /** Rebuilds images. Missing ones are always built. */
  build?: boolean;
  /** False returns once the containers have started, without the gate or the `up` hooks. */
  wait?: boolean;
  /** How long the gate waits. Builds and pulls don't count. Default: 120. */
  timeoutSeconds?: number;
  /** Services that are known to be jobs. The gate waits for them to end, even if no service does. */
  jobs?: readonly string[];
}

/** Starts the stack as its files now describe it, and returns once it serves. It can always be repeated. */
export function up(sandbox: Sandbox, options: UpOptions = {}): Promise<Sandbox> {
  const { wait = true } = options;
  return withSandboxData(sandbox, options, async (current) => {
    assertDataComplete(current);
    const permitted = wait ? await permitHooks(current, 'up', options) : {};
    step(options, `Starting instance: ${current.name} (slot ${current.slot})`);
    const prepared = await assertApproved(
      await prepareStack(await withMainsFiles(current, options), options),
      options,
    );
    assertHasServices(prepared.sandbox, prepared.model);
    const checks = planChecks(prepared);
    prepared.sandbox = await withEngineChosen(prepared.sandbox, options);
    warnIfRemote(prepared.sandbox, options);
    await assertPortsFree(prepared.sandbox, options);
    if (forwarderOf(current)) await (await import('./use.ts')).refreshRealPorts(prepared.sandbox, options);

    // The gate starts containers sooner than Compose would, and only it checks each one's mounts.
    const needsChecks = servicesWithReplaceableMounts(sharingOf(prepared)).length > 0;
    const applying = { ...options, start: !needsChecks && (!wait || onlyComposeCanStart(prepared.model)) };
    const files = prepared.sandbox.composeFiles.map(
      (file) => `-f ${shellWord(relative(current.path, file))}`,
    );
    step(options, ['Running: docker compose', ...files, ...upArguments(applying)].join(' '));
    const stack = await explainingGitFile(current, options, (watching) =>
      applyStack(prepared, { ...applying, ...watching }),
    ).catch((error: unknown) => {
      // The gate will name the service at fault, with its logs.
      if (wait && whyUpFailed(error) === 'dependency-failed') return prepared;
      throw error;
    });
    if (wait || !applying.start) {
      await explainingGitFile(current, options, () =>
        passGate(stack, { ...options, checks, started: applying.start }),
      );
    }
    if (wait) await runHooks(stack.sandbox, 'up', { ...options, ...permitted });
    return stack.sandbox;
  });
}

/** Catches up a sandbox that an earlier release created. An untrusted one must not be handed more secrets. */
async function withMainsFiles(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  if (sandbox.filesBrought || sandbox.origin !== 'created' || isUntrusted(sandbox.id)) return sandbox;
  return saveRecord(await bringFiles(sandbox, operation));
}

function warnIfRemote({ remoteHost }: Sandbox, operation: Operation): void {
  if (!remoteHost) return;
  const message = `The Docker engine is on ${remoteHost}, so bind mounts and localhost URLs won't work`;
  const hint =
    "Mounts are looked for on that machine, and ports are published there (see 'bind' in ktrdr.yaml).";
  notice(operation, { code: 'remote-engine', subject: remoteHost, message, hint });
}
