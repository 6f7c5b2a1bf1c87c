// Tells installed packages and build output, which can be made again, from data, which can't.
import { basename, normalize } from 'node:path';

const PACKAGE_FOLDERS = /(^|\/)(node_modules|\.?venv|vendor|vendor\/bundle|bower_components|\.pnpm-store)$/;

/** Names that no one would give to data, so they count at any depth of an ignored folder. */
const ALWAYS_GENERATED =
  /^(node_modules|\.venv|\.tox|\.nox|__pycache__|\.(pytest|mypy|ruff|parcel)[_-]cache|\.DS_Store)$/;

const BUILD_OUTPUT =
  /^(dist|_?build|target|obj|coverage|htmlcov|\.(next|nuxt|output|svelte-kit|angular|astro|turbo|gradle|eslintcache|coverage)|.+\.(py[co]|o|class|tsbuildinfo|egg-info))$/;

/** Whether a mount path holds installed packages. `listed` is the `dependencies` setting. */
export function holdsDependencies(path: string, listed: readonly string[]): boolean {
  const plain = (text: string) => normalize(text).replace(/\/$/, '');
  return PACKAGE_FOLDERS.test(plain(path)) || listed.some((other) => plain(other) === plain(path));
}

/** Whether a path that git lists as ignored is installed packages or build output. */
export function isGenerated(path: string): boolean {
  return holdsDependencies(path, []) || BUILD_OUTPUT.test(basename(path)) || isAlwaysGenerated(path);
}

/** The stricter test for a path inside an ignored folder, where `uploads/build` may well be data. */
export function isAlwaysGenerated(path: string): boolean {
  return path.split('/').some((name) => ALWAYS_GENERATED.test(name));
}
