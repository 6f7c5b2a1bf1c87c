import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { trackedFiles } from '../git/repository.ts';
import type { Worktree } from '../git/worktrees.ts';
import type { Variables } from '../system/dotenv.ts';
import { KtrdrError } from '../system/errors.ts';
import { isInside, realPath } from '../system/files.ts';
import { PRESET_COMPOSE_FILE } from './preset.ts';
import { SETTINGS_FILE, type Settings } from './settings.ts';

// Compose's own order. Its search would climb out of the repository, so we do the search.
const BASE_NAMES = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'];
const OVERRIDE_NAMES = [
  'compose.override.yml',
  'compose.override.yaml',
  'docker-compose.override.yml',
  'docker-compose.override.yaml',
];

interface Checkout extends Worktree {
  mainPath?: string;
}

/** A checkout's Compose files as absolute paths, in order. `dotenv` is what the user has in its `.env`. */
export async function findComposeFiles(
  checkout: Checkout,
  settings: Settings,
  dotenv: Variables,
): Promise<string[]> {
  const { path } = checkout;
  if (settings.compose) return settings.compose.map((file) => join(path, file));
  if (existsSync(join(path, PRESET_COMPOSE_FILE))) return [join(path, PRESET_COMPOSE_FILE)];
  if (dotenv.COMPOSE_FILE) {
    const named = dotenv.COMPOSE_FILE.split(dotenv.COMPOSE_PATH_SEPARATOR || ':').map((file) =>
      ownCopy(checkout, file),
    );
    if (named.every((file) => isInside(path, file))) return named;
  }
  const inRoot = defaultFilesIn(path);
  if (inRoot.length > 0) return inRoot;
  const folder = await onlyComposeFolder(checkout);
  return folder ? defaultFilesIn(join(path, folder)) : [];
}

/** An override file is often personal, and ignored by git. */
export function isOverrideFile(name: string): boolean {
  return OVERRIDE_NAMES.includes(name);
}

/** A copied `.env` may name the main checkout's files by their absolute paths. */
export function ownCopy({ path, mainPath }: Omit<Checkout, 'gitDir'>, file: string): string {
  const named = resolve(path, file);
  const real = realPath(named);
  return mainPath && !isInside(path, real) && isInside(mainPath, real)
    ? join(path, relative(mainPath, real))
    : named;
}

export function defaultFilesIn(folder: string): string[] {
  const firstOf = (names: string[]) =>
    names.map((name) => join(folder, name)).find((file) => existsSync(file));
  const base = firstOf(BASE_NAMES);
  return base ? [base, firstOf(OVERRIDE_NAMES)].filter((file) => file !== undefined) : [];
}

async function onlyComposeFolder(checkout: Checkout): Promise<string | undefined> {
  const globs = BASE_NAMES.map((name) => `*/**/${name}`);
  const files = await trackedFiles(checkout, globs);
  const depth = (file: string) => file.split('/').length;
  const nearest = files.filter((file) => depth(file) === Math.min(...files.map(depth)));
  const folders = [...new Set(nearest.map((file) => dirname(file)))];
  if (folders.length <= 1) return folders[0];
  const message = `There is no Compose file in the root, and several below: ${nearest.join(', ')}`;
  const hint = `Name yours in ${SETTINGS_FILE} and commit it, for example: compose: [${nearest[0]}]`;
  throw new KtrdrError('compose-ambiguous', message, { hint });
}
