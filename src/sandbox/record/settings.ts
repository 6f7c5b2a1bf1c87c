import { join } from 'node:path';
import { committedText, type Repository } from '../../git/repository.ts';
import {
  branchSettings,
  readSettingsText,
  SETTINGS_FILE,
  type Settings,
  settingsFrom,
} from '../../project/settings.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { type Sandbox, statePath } from './sandbox.ts';
import { allRecords } from './store.ts';

const FORMAT_VERSION = 1;

/** The text of a `ktrdr.yaml` that no sandbox can have edited. */
interface Trusted {
  text?: string;
  file: string;
}

/** The main checkout's settings, with the few that a branch may set. Its files may be a stranger's or an agent's. */
export async function settingsOf(sandbox: Sandbox): Promise<Settings> {
  const main = await trustedSettingsOf(sandbox);
  const file = join(sandbox.path, SETTINGS_FILE);
  const own = await settingsFrom(readSettingsText(file), file);
  // `slots` counts the project's sandboxes, so a branch may raise it but not lower it.
  return { ...main, ...branchSettings(own), slots: Math.max(main.slots, own.slots) };
}

/** The main checkout's settings alone. Reads nothing in the sandbox's folder. */
export function trustedSettingsOf(sandbox: Sandbox): Promise<Settings> {
  const { text, file } = sandbox.mainPath ? ofMainCheckout(sandbox.mainPath) : keptCopy(sandbox.id);
  return settingsFrom(text, file);
}

/** The settings for a new sandbox. A bare repository has no main checkout, so they come from its HEAD. */
export async function projectSettingsText({ mainPath, commonDir }: Repository): Promise<Trusted> {
  if (mainPath) return ofMainCheckout(mainPath);
  return { text: await committedText({ gitDir: commonDir }, SETTINGS_FILE), file: `HEAD:${SETTINGS_FILE}` };
}

export function keepTrustedCopy(id: string, text: string | undefined): void {
  writeState(statePath(id, 'trusted.json'), FORMAT_VERSION, { text });
}

/** An agent can edit a main checkout that is itself a sandbox, so use the copy that `init` took. */
function ofMainCheckout(mainPath: string): Trusted {
  const adopted = allRecords().find(({ path }) => path === mainPath);
  const file = join(mainPath, SETTINGS_FILE);
  return adopted ? keptCopy(adopted.id) : { text: readSettingsText(file), file };
}

function keptCopy(id: string): Trusted {
  const file = statePath(id, 'trusted.json');
  return { text: readState<{ text?: string }>(file, FORMAT_VERSION)?.text, file };
}
