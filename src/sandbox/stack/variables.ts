import { presetVariables } from '../../project/preset.ts';
import type { Settings } from '../../project/settings.ts';
import type { Variables } from '../../system/dotenv.ts';
import { homePath } from '../../system/files.ts';
import { readOwnVariables } from '../files/env-file.ts';
import { allPorts, type Sandbox } from '../record/sandbox.ts';

/** Works out what `.env.sandbox` holds. The user's additions are kept. */
export function withVariables(sandbox: Sandbox, settings: Settings): Sandbox {
  const own: Variables = {
    ...(sandbox.preset && presetVariables(sandbox.slot)),
    ...Object.fromEntries(allPorts(sandbox).map(({ variable, published }) => [variable, String(published)])),
    INSTANCE_ID: sandbox.id,
    COMPOSE_PROJECT_NAME: sandbox.id,
    SLOT_NUMBER: String(sandbox.slot),
    KTRDR_SHARED_DIR: homePath('shared'),
    CREATED_AT: sandbox.createdAt,
    SANDBOX_VERSION: '1',
  };
  const configured = Object.fromEntries(
    Object.entries(settings.env).map(([name, value]) => [name, expand(value, own)]),
  );
  const ours = { ...configured, ...own };
  const addedVariables = sandbox.addedVariables.filter((name) => !(name in ours));
  return { ...sandbox, variables: { ...pick(sandbox.variables, addedVariables), ...ours }, addedVariables };
}

/** Reads the variables that the user added to `.env.sandbox`. A new sandbox ignores a file that came with its folder. */
export function withAdditions(sandbox: Sandbox): Sandbox {
  const found = sandbox.slot === 0 ? {} : readOwnVariables(sandbox.path);
  const ours = Object.keys(sandbox.variables).filter((name) => !sandbox.addedVariables.includes(name));
  const addedVariables = Object.keys(found).filter((name) => !ours.includes(name));
  return { ...sandbox, variables: { ...found, ...pick(sandbox.variables, ours) }, addedVariables };
}

function pick(variables: Variables, names: readonly string[]): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => names.includes(name)));
}

/** Only the sandbox's own variables are filled in. The shell's may be secrets, and any other `$` is text. */
export function expand(value: string, variables: Variables): string {
  return value.replace(
    /\$\{(\w+)\}/g,
    (reference, name: string) => (Object.hasOwn(variables, name) && variables[name]) || reference,
  );
}
