import { composeCommand } from '../docker/compose.ts';
import { hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { recordAnonymousVolumes } from './belongings.ts';
import { composeProjectOf } from './environment.ts';
import type { Sandbox } from './sandbox.ts';
import { withEngineChosen } from './stack/engine.ts';
import { prepareStack } from './stack/stack.ts';
import { withSandbox } from './state/lock.ts';

/** A `docker compose` command for this sandbox, with an overlay that matches its files as they are now. */
export function composeIn(given: Sandbox, args: readonly string[], operation: Operation): Promise<Command> {
  return withSandbox(given, operation, async (current) => {
    let { sandbox } = await prepareStack(current, operation);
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
