import { composeCommand } from '../docker/compose.ts';
import { hasCode } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { withEngineChosen } from './record/engine.ts';
import { composeProjectOf } from './record/environment.ts';
import type { Sandbox } from './record/sandbox.ts';
import { withSandboxData } from './snapshots/unfinished.ts';
import { recordAnonymousVolumes } from './stack/resources.ts';
import { prepareStack } from './stack/stack.ts';
import { unapprovedChanges } from './trust/approval.ts';

/** A `docker compose` command for this sandbox, with an overlay that matches its files as they are now. */
export function composeIn(given: Sandbox, args: readonly string[], operation: Operation): Promise<Command> {
  return withSandboxData(given, operation, async (current) => {
    const stack = await prepareStack(current, operation);
    // It isn't refused, because `config` is how a person looks into it.
    const objection = unapprovedChanges(stack);
    if (objection)
      notice(operation, {
        code: 'stack-unapproved',
        subject: current.name,
        message: objection.message,
        hint: 'Compose uses them, as they are in the files.',
      });
    let { sandbox } = stack;
    try {
      // The command may start containers, or remove them.
      sandbox = await recordAnonymousVolumes(await withEngineChosen(sandbox, operation), operation);
    } catch (error) {
      // `config` needs no engine, and Compose says so itself for the rest.
      if (!hasCode(error, 'docker-unreachable')) throw error;
    }
    return composeCommand(composeProjectOf(sandbox), args);
  });
}
