import { execCommand } from '../docker/exec.ts';
import type { Hook, HookName } from '../project/settings.ts';
import { KtrdrError } from '../system/errors.ts';
import { forwardOutput, notice, type Operation, progress } from '../system/operation.ts';
import { type Command, run } from '../system/process.ts';
import { hostEnvironment } from './environment.ts';
import { runningContainer } from './exec.ts';
import { engineOf, type Sandbox } from './sandbox.ts';
import { trustedSettingsOf } from './settings.ts';

export interface HookOptions extends Operation {
  /** Given to each hook on stdin. */
  input?: string;
  /** False skips the hooks that run on the host, for a folder whose files no one has reviewed. */
  hostHooks?: boolean;
}

/** Runs the hooks of one name in order, and throws at the first that fails. */
export async function runHooks(sandbox: Sandbox, name: HookName, options: HookOptions): Promise<void> {
  const { input, signal, hostHooks = true } = options;
  for (const hook of (await trustedSettingsOf(sandbox)).hooks[name] ?? []) {
    if (!hook.service && !hostHooks) {
      notice(
        options,
        `The ${name} hook '${hook.run}' was skipped: on the host it could run unreviewed files`,
        "Give it a 'service' to run in.",
      );
      continue;
    }
    progress(options, `Running the ${name} hook: ${hook.run}`);
    const command = await commandOf(hook, name, sandbox, options);
    const { status, stdout, stderr } = await run(command, { input, signal, onLine: forwardOutput(options) });
    if (status === 0) continue;
    const lastLines = `${stdout}${stderr}`.trimEnd().split('\n').slice(-20).join('\n');
    throw new KtrdrError(
      'hook-failed',
      `The ${name} hook '${hook.run}' exited with ${status}\n${lastLines}`.trimEnd(),
      {
        hint: "Mend it, or take it out of the main checkout's ktrdr.yaml. Then repeat the command.",
      },
    );
  }
}

async function commandOf(
  hook: Hook,
  name: HookName,
  sandbox: Sandbox,
  operation: Operation,
): Promise<Command> {
  const argv = ['-c', hook.run];
  if (hook.service) {
    return execCommand(engineOf(sandbox), await runningContainer(sandbox, hook.service, operation), [
      'sh',
      ...argv,
    ]);
  }
  // `notify` runs while an agent is at work in the folder, so a relative path must not lead there.
  const outside = sandbox.mainPath === sandbox.path ? undefined : sandbox.mainPath;
  return {
    program: 'sh',
    args: argv,
    cwd: name === 'notify' ? outside : sandbox.path,
    env: hostEnvironment(sandbox),
  };
}
