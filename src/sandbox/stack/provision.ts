import { usesPreset } from '../../project/preset.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import type { SlotChoice } from '../ports/allocate.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { settingsOf } from '../record/settings.ts';
import type { Project } from '../worktree/identity.ts';
import { ignoreComposeDotenv, warnOfPlainCompose } from './plain-compose.ts';
import { withComposeFiles } from './resolve.ts';
import { prepareStack, prepareWithoutCompose, type Stack } from './stack.ts';

/** Only the sandbox, when Compose couldn't resolve its files. */
export type Provisioned = Stack | Pick<Stack, 'sandbox'>;

/** Allocates a new checkout's slot and ports, and writes its variables and overlay. */
export async function provision(
  checkout: Sandbox,
  project: Project,
  newSlot: SlotChoice | undefined,
  operation: Operation,
): Promise<Provisioned> {
  const { composeFiles } = await withComposeFiles(checkout, await settingsOf(checkout));
  const preset = composeFiles.length === 0 ? !project.hasCompose : usesPreset(composeFiles);
  const sandbox = { ...checkout, composeFiles, preset };
  await ignoreComposeDotenv(sandbox, operation);
  return assignSlot(sandbox, newSlot, operation);
}

/** The preset knows its ports, so it needs neither Docker nor a valid Compose file. */
export async function assignSlot(
  sandbox: Sandbox,
  newSlot: SlotChoice | undefined,
  operation: Operation,
): Promise<Provisioned> {
  try {
    const stack = await prepareStack(sandbox, { ...operation, newSlot });
    warnOfPlainCompose({ ...stack, share: stack.settings.share }, operation);
    return stack;
  } catch (error) {
    if (!sandbox.preset || !hasCode(error, 'no-compose-file', 'compose-failed', 'program-missing'))
      throw error;
    notice(operation, {
      code: 'stack-unreadable',
      subject: sandbox.name,
      message: `The stack can't start yet. ${messageOf(error)}`,
    });
    return { sandbox: await prepareWithoutCompose(sandbox, { ...operation, newSlot }) };
  }
}
