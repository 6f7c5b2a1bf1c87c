import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { committedText, type Repository } from '../../git/repository.ts';
import {
  branchSettings,
  DEFAULT_SETTINGS,
  readSettingsText,
  SETTINGS_FILE,
  type Settings,
  settingsFrom,
} from '../../project/settings.ts';
import type { Notice } from '../../system/operation.ts';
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
  if (!existsSync(join(sandbox.path, SETTINGS_FILE))) return forOlderBranch(main, sandbox);
  const own = await ownSettingsOf(sandbox);
  // `slots` counts the project's sandboxes, so a branch may raise it but not lower it.
  return { ...main, ...branchSettings(own), slots: Math.max(main.slots, own.slots) };
}

/** A branch without a `ktrdr.yaml` gets the main checkout's, less the Compose files that it doesn't have yet. */
function forOlderBranch(main: Settings, { path }: Sandbox): Settings {
  const compose = main.compose?.filter((file) => existsSync(join(path, file)));
  return { ...main, compose: compose?.length ? compose : undefined, inherited: true };
}

/** A notice of the keys that the sandbox's own file sets in vain, if there are any. */
export async function ignoredSettings(sandbox: Sandbox): Promise<Required<Notice> | undefined> {
  const [own, inForce] = [await ownSettingsOf(sandbox), await settingsOf(sandbox)];
  const keys = (Object.keys(own) as (keyof Settings)[]).filter((key) =>
    [inForce, DEFAULT_SETTINGS].every((other) => !isDeepStrictEqual(own[key], other[key])),
  );
  if (keys.length === 0) return undefined;
  const { mainPath } = sandbox;
  const isCopy = !mainPath || allRecords().some(({ path }) => path === mainPath);
  const source = isCopy ? 'the trusted copy' : 'the main checkout';
  return {
    code: 'setting-ignored',
    subject: SETTINGS_FILE,
    message: `These keys of the sandbox's ${SETTINGS_FILE} are ignored, and come from ${source}: ${keys.join(', ')}`,
    hint: isCopy
      ? `Review the file, then run 'ktrdr sandbox init' in ${mainPath ?? sandbox.path} to trust it.`
      : `A branch may not set them. To use its values, put them in ${join(mainPath, SETTINGS_FILE)}.`,
  };
}

function ownSettingsOf({ path }: Sandbox): Promise<Settings> {
  const file = join(path, SETTINGS_FILE);
  return settingsFrom(readSettingsText(file), file);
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
