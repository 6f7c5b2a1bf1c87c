// Compose's own settings, such as COMPOSE_FILE and COMPOSE_PROFILES, as a plain `docker compose` would find them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expandVariables } from '../../docker/compose.ts';
import { ownCopy } from '../../project/compose-files.ts';
import { parseDotenv, type Variables } from '../../system/dotenv.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, readText } from '../../system/files.ts';
import { callersEnvironment } from '../record/environment.ts';
import { isUntrusted } from '../record/trust.ts';
import { withoutBlock } from './env-file.ts';

interface Checkout {
  /** Absent for a main checkout that isn't a sandbox. */
  id?: string;
  path: string;
  mainPath?: string;
}

const NAMES = ['COMPOSE_FILE', 'COMPOSE_PATH_SEPARATOR', 'COMPOSE_PROFILES'];

/** The settings in a checkout's env files, of which a later one wins. Default: those that Compose reads in its root. */
export async function readComposeSettings(
  checkout: Checkout,
  files = envFilesFromShell(checkout) ?? [join(checkout.path, '.env')],
): Promise<Variables> {
  const text = files.map((file) => withoutBlock(readText(file) ?? '')).join('\n');
  const found = Object.entries(parseDotenv(text)).filter(([name]) => NAMES.includes(name));
  const names = found.filter(([, value]) => value.includes('$')).map(([name]) => name);
  // The settings are written back into the folder, so an agent's `COMPOSE_PROFILES=$TOKEN` would reveal a secret.
  const { PATH, HOME, DOCKER_CONFIG } = process.env;
  const shell = isUnreviewed(checkout) ? { PATH, HOME, DOCKER_CONFIG } : callersEnvironment();
  const env = { ...shell, PWD: checkout.path };
  // Compose takes over 100 ms to start, so it is asked only when there is something to expand.
  const expanded = names.length > 0 ? await expandVariables(text, names, env, {}) : {};
  return { ...Object.fromEntries(found), ...expanded };
}

/** The checkout's copies of the files in COMPOSE_ENV_FILES, which Compose then reads in place of `.env`. */
export function envFilesFromShell(checkout: Checkout): string[] | undefined {
  const named = callersEnvironment().COMPOSE_ENV_FILES?.split(',').filter(Boolean) ?? [];
  const files = named.map((file) => ownCopy(checkout, file));
  const outside = isUnreviewed(checkout) && files.find((file) => !isInside(checkout.path, file));
  if (outside) {
    const message = `COMPOSE_ENV_FILES names ${outside}, whose secrets can't be kept from an untrusted sandbox`;
    throw new KtrdrError('usage', message, {
      hint: 'Unset the variable, or name only files in the project.',
    });
  }
  const missing = files.find((file) => !existsSync(file));
  if (!missing) return files.length > 0 ? files : undefined;
  throw new KtrdrError('compose-failed', `COMPOSE_ENV_FILES names ${missing}, which doesn't exist`, {
    hint: "Unset the variable, or create the file. If git ignores it, list it under 'copy' in ktrdr.yaml.",
  });
}

function isUnreviewed({ id }: Checkout): boolean {
  return id !== undefined && isUntrusted(id);
}
