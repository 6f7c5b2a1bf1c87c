import { execIn } from '../../docker/exec.ts';
import type { Hook, HookName } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { forwardOutput, notice, type Operation, progress } from '../../system/operation.ts';
import { type Command, type RunResult, run } from '../../system/process.ts';
import { hostEnvironment } from '../record/environment.ts';
import { HOOK_CALLER } from '../record/lock.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { runningContainer } from '../stack/services.ts';

export interface HookOptions extends Operation {
  /** Given to each hook on stdin. */
  input?: string;
  /** False skips the hooks that run on the host, for a folder whose files no one has reviewed. */
  hostHooks?: boolean;
}

const LINES_SHOWN = 20;

/** Runs the hooks of one name in order, and throws at the first that fails. Returns how many there are. */
export async function runHooks(sandbox: Sandbox, name: HookName, options: HookOptions): Promise<number> {
  const { input, signal, hostHooks = true } = options;
  const hooks = (await trustedSettingsOf(sandbox)).hooks[name] ?? [];
  for (const hook of hooks) {
    if (!hook.service && !hostHooks) {
      notice(options, {
        code: 'hook-skipped',
        subject: hook.run,
        message: `The ${name} hook '${hook.run}' was skipped: on the host it could run unreviewed files`,
        hint: "Give it a 'service' to run in.",
      });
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

function hostCommand(hook: Hook, name: HookName, sandbox: Sandbox): Command {
  // `notify` runs while an agent is at work in the folder, so a relative path must not lead there.
  const outside = sandbox.mainPath === sandbox.path ? undefined : sandbox.mainPath;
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
