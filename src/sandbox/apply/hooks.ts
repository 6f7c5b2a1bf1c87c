import { execIn } from '../../docker/exec.ts';
import type { Hook, HookName } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { homePath } from '../../system/files.ts';
import { forwardOutput, notice, type Operation, progress } from '../../system/operation.ts';
import { type Command, type RunResult, run } from '../../system/process.ts';
import { hostEnvironment } from '../record/environment.ts';
import { HOOK_CALLER } from '../record/lock.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { isUntrusted } from '../record/trust.ts';
import { runningContainer } from '../stack/services.ts';

/** What to do about hooks. A host hook of an untrusted sandbox could run the files in its folder. */
export interface HookPolicy {
  /** False skips every hook. */
  hooks?: boolean;
  /** False skips the hooks that run on the host. */
  hostHooks?: boolean;
  /** Asks a person whether these commands may run on the host, though the sandbox is untrusted. */
  confirmHooks?: (commands: string[]) => Promise<boolean>;
}

interface HookOptions extends HookPolicy, Operation {
  /** Given to each hook on stdin. */
  input?: string;
}

const LINES_SHOWN = 20;

/**
 * Call it before a command changes anything. Throws unless the hooks may run, and returns the policy to pass to
 * `runHooks`, which then doesn't ask again.
 */
export async function permitHooks(sandbox: Sandbox, name: HookName, policy: HookPolicy): Promise<HookPolicy> {
  // `notify` runs outside the sandbox's folder.
  if (name === 'notify' || policy.hooks === false || !isUntrusted(sandbox.id)) return {};
  return permitUntrustedHooks(sandbox, name, (await trustedSettingsOf(sandbox)).hooks[name] ?? [], policy);
}

/** `permitHooks` for a sandbox that is about to be untrusted. */
export async function permitUntrustedHooks(
  sandbox: Pick<Sandbox, 'name'>,
  name: HookName,
  hooks: readonly Hook[],
  policy: HookPolicy,
): Promise<HookPolicy> {
  const commands = hooks.filter((hook) => !hook.service && !isSkipped(hook, policy)).map((hook) => hook.run);
  if (commands.length === 0) return {};
  if (await policy.confirmHooks?.(commands)) return { confirmHooks: async () => true };
  const headline = `Sandbox ${sandbox.name} is untrusted, and its ${name} hook could run unreviewed files on this machine:`;
  const trust = `ktrdr sandbox trust --sandbox ${sandbox.name}`;
  const inService = `{ service: NAME, run: ${JSON.stringify(commands[0])} }`;
  const ways =
    name === 'create'
      ? [
          `Create it with --no-hooks, review its files, and then: ${trust}`,
          `Or have a service run it, under hooks.up: ${inService}`,
        ]
      : [
          `Review its files, and then: ${trust}`,
          `Or leave the hooks out: ktrdr sandbox ${name} --sandbox ${sandbox.name} --no-hooks`,
          `Or have a service run it, in the main checkout's ktrdr.yaml: ${inService}`,
        ];
  throw new KtrdrError('hook-untrusted', [headline, ...commands].join('\n  '), { hint: ways.join('\n') });
}

/** Runs the hooks of one name in order, and throws at the first that fails. Returns how many there are. */
export async function runHooks(sandbox: Sandbox, name: HookName, options: HookOptions): Promise<number> {
  const { input, signal } = options;
  await permitHooks(sandbox, name, options);
  const hooks = (await trustedSettingsOf(sandbox)).hooks[name] ?? [];
  for (const hook of hooks) {
    if (isSkipped(hook, options)) {
      const message = `The ${name} hook '${hook.run}' was skipped`;
      const hint =
        options.hooks === false
          ? undefined
          : "On the host it could run unreviewed files. Give it a 'service' to run in.";
      notice(options, { code: 'hook-skipped', subject: hook.run, message, hint });
      continue;
    }
    progress(options, `Running the ${name} hook: ${hook.run}`);
    const runOptions = { input, signal, onLine: forwardOutput(options) };
    const result = hook.service
      ? await execIn(
          engineOf(sandbox),
          await runningContainer(sandbox, hook.service, options),
          ['sh', '-c', hook.run],
          runOptions,
        )
      : await run(hostCommand(hook, name, sandbox), runOptions);
    if (result.status !== 0) throw hookFailed(hook, name, result);
  }
  return hooks.length;
}

function isSkipped({ service }: Hook, { hooks = true, hostHooks = true }: HookPolicy): boolean {
  return !hooks || (!service && !hostHooks);
}

function hostCommand(hook: Hook, name: HookName, sandbox: Sandbox): Command {
  // `notify` runs unasked beside untrusted files, so a relative path must not lead to them.
  const outside = sandbox.mainPath && sandbox.mainPath !== sandbox.path ? sandbox.mainPath : homePath();
  return {
    program: 'sh',
    args: ['-c', hook.run],
    cwd: name === 'notify' ? outside : sandbox.path,
    env: { ...hostEnvironment(sandbox), [HOOK_CALLER]: String(process.pid) },
  };
}

function hookFailed(hook: Hook, name: HookName, { status, stdout, stderr }: RunResult): KtrdrError {
  const lastLines = `${stdout}${stderr}`.trimEnd().split('\n').slice(-LINES_SHOWN);
  const message = [`The ${name} hook '${hook.run}' exited with ${status}`, ...lastLines].join('\n').trimEnd();
  const hint = "Fix it, or take it out of the main checkout's ktrdr.yaml. Then repeat the command.";
  return new KtrdrError('hook-failed', message, { hint });
}
