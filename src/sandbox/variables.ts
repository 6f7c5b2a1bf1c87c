import { presetVariables } from '../project/preset.ts';
import type { Settings } from '../project/settings.ts';
import type { Variables } from '../system/dotenv.ts';
import { homePath } from '../system/home.ts';
import type { Sandbox } from './sandbox.ts';

/** Works out what `.env.sandbox` holds. `found` is what it holds now: the user's additions are kept. */
export function withVariables(sandbox: Sandbox, settings: Settings, found: Variables): Sandbox {
  const own: Variables = {
    ...(sandbox.preset && presetVariables(sandbox.slot)),
    ...Object.fromEntries(sandbox.ports.map(({ variable, published }) => [variable, String(published)])),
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
  const wasOurs = (name: string) => name in sandbox.variables && !sandbox.addedVariables.includes(name);
  const added = Object.entries(found).filter(([name]) => !(name in ours) && !wasOurs(name));
  return {
    ...sandbox,
    variables: { ...Object.fromEntries(added), ...ours },
    addedVariables: added.map(([name]) => name),
  };
}

/** Only the sandbox's own variables are filled in. The shell's may be secrets, and any other `$` is text. */
function expand(value: string, variables: Variables): string {
  return value.replace(
    /\$\{(\w+)\}/g,
    (reference, name: string) => (Object.hasOwn(variables, name) && variables[name]) || reference,
  );
}
