// What the filter knows of a sandbox. It is stored as JSON, since git runs the filter without the rest of ktrdr.
import { posix } from 'node:path';

export interface Rules {
  id: string;
  slot: number;
  /** The sandbox's host ports, by main's. */
  ports: Record<number, number>;
  /** The sandbox's ports by their variables, unless containers need main's value in the variable. */
  variables: Record<string, number>;
  /** The sandbox's port for each variable that keeps main's value. */
  keptVariables: Record<string, number>;
  /** Main's ports that a program on the host listens on. */
  programPorts?: number[];
  /** The sandbox's port for each variable that a `ports` entry takes its host port from. */
  hostVariables: Record<string, number>;
  apps: App[];
  /** Mounted configuration, services' own scripts and the files in `rewrite`, with the ports that `localhost` has where they are read. */
  files: Record<string, number[]>;
  /** The stack's Compose files. */
  stack: string[];
  /** The files that those include or extend. */
  included: string[];
  /** The services that must not start without the overlay, each with what it would take from the main checkout. */
  needOverlay: Record<string, string>;
  /** The names that the stack's Compose project has in the main checkout. */
  projects: string[];
  /** Whether Compose would derive the sandbox's id from its folder's name. */
  folderIsId: boolean;
  /** The sandbox's names by main's. A name that stays maps to itself. */
  names: Record<NameKind, Record<string, string>>;
  /** The sandbox's tags for the images that the stack builds, by main's. */
  images: Record<string, string>;
  /** The services that run one of those. */
  builtServices: string[];
  /** The private mounts, by each way to write their source: absolute, from `~`, and from the sandbox's folder. */
  mounts: Record<string, { source: string; own: string }>;
  /** Keys of the stack's volumes and networks whose names stay, as `volumes.cache`. */
  keptKeys: string[];
  /** Those of them that `share` lists. */
  sharedKeys: string[];
  /** Our own files, which don't belong in an image. */
  dockerignore: string[];
  /** Text to append to a tracked `.env`, by path. */
  blocks: Record<string, string>;
}

/** A folder that a service mounts or is built from. */
export interface App {
  folder: string;
  /** The ports that the service listens on. */
  ports: number[];
  /** The ports of the services whose host it is told, with no port. It must find those in its files. */
  untold?: number[];
}

export type NameKind = 'containers' | 'volumes' | 'networks';

/** A change to a file's original text. It stays within a line, or inserts whole lines. */
export interface Edit {
  start: number;
  end: number;
  text: string;
  /** The sandbox's port, name or path in `text`. */
  value?: string;
  /** Main's value in its place. Absent when the setting itself was inserted. */
  was?: string;
  /** What has the name, as `volumes.data`, `ports.db` or `container_name`. */
  subject?: string;
}

/** The subject of an edit to a host port of this service. */
export function portSubject(service: string): string {
  return `ports.${service}`;
}

/** The host ports that a file's edits move, one by one. A range has an edit at each end. */
export function portMoves(edits: readonly Edit[]): Required<Pick<Edit, 'subject' | 'was' | 'value'>>[] {
  return edits.flatMap(({ subject = '', was = '', value = '', end }, index) => {
    if (!subject.startsWith(portSubject(''))) return [];
    const last = edits[index + 1];
    const length = last?.start === end + 1 ? Number(last.value) - Number(value) : 1;
    if (length === 1) return { subject, was, value };
    const shifted = (port: string, offset: number) => String(Number(port) + offset);
    return Array.from({ length }, (_, n) => ({ subject, was: shifted(was, n), value: shifted(value, n) }));
  });
}

/** The subject of an edit to a reverse proxy's label. */
export const LABEL_SUBJECT = 'labels';

/** With the source's absolute path after it, the subject of an edit to a mount. */
export const MOUNT_SUBJECT = 'mounts.';

export type FileKind = 'env' | 'yaml' | 'script' | 'dockerignore';

/** As git attributes match them. Any YAML file may be a Compose file, and only its content tells. */
export const FILE_PATTERNS: Record<FileKind, string[]> = {
  env: ['.env', '.env.*', '.env-*', '*.env', '.envrc', '.flaskenv'],
  yaml: ['*.yml', '*.yaml'],
  dockerignore: ['*.dockerignore'],
  script: [
    '*.sh',
    '*.bash',
    '*.zsh',
    '*.ps1',
    '*.bat',
    '*.cmd',
    '*.mk',
    '*.just',
    'Makefile',
    'Makefile.*',
    'Procfile*',
    'makefile',
    'GNUmakefile',
    'justfile',
    'Justfile',
    'package.json',
    'composer.json',
    '**/bin/*',
    '**/script/*',
    '**/scripts/*',
  ],
};

/** Endings of configuration files. There may be many, so only those that have an address get the filter. */
export const CONFIGURATION_ENDINGS =
  '.conf .cnf .cfg .config .ini .toml .json .jsonc .properties .xml .hcl .gradle .gradle.kts .prisma .tmpl .templ .template Caddyfile'.split(
    ' ',
  );

const CONFIGURATION = new RegExp(
  `(${[...CONFIGURATION_ENDINGS, '.yml', '.yaml'].join('|').replaceAll('.', '\\.')})(\\.(example|sample|dist))?$`,
);

export function isConfiguration(path: string): boolean {
  return CONFIGURATION.test(path);
}

const MATCHERS = Object.entries(FILE_PATTERNS).map(([kind, patterns]) => {
  const sources = patterns.map((glob) =>
    // A leading star matches anything, and without it the search is several times faster.
    glob
      .replace('**/', '')
      .replaceAll('.', '\\.')
      .replace(/^\*?/, (star) => (star ? '' : '(?:^|/)'))
      .replaceAll('*', '[^/]*'),
  );
  return [kind as FileKind, new RegExp(`(?:${sources.join('|')})$`)] as const;
});

export function kindOf(path: string): FileKind | undefined {
  return MATCHERS.find(([, matcher]) => matcher.test(path))?.[0];
}

/** A script in the root may have only its first line to tell it, as `./run` does. */
export function isScript(path: string, text = ''): boolean {
  return (
    kindOf(path) === 'script' ||
    /taskfile.*\.ya?ml$/i.test(path) ||
    (isBareName(path) && text.startsWith('#!'))
  );
}

export function isBareName(path: string): boolean {
  return /^[\w-]+$/.test(path);
}

export function isOfStack(path: string, { stack, included }: Rules): boolean {
  return stack.includes(path) || included.includes(path);
}

/** The services that may read a file. */
export function appsWith(path: string, { apps }: Pick<Rules, 'apps'>): App[] {
  return apps.filter(({ folder }) => folder === '' || path.startsWith(`${folder}/`));
}

/** Keys come from the user's files, and `constructor` is a fine name for a container. */
export function lookUp<T>(table: Record<string, T>, key: string | number): T | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** Edits are in order, and don't overlap. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  const parts = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return parts.join('') + text.slice(edits.at(-1)?.end ?? 0);
}

export function replacement(start: number, was: string, value: string, subject?: string): Edit {
  return { start, end: start + was.length, text: value, value, was, subject };
}

/** Inserts whole lines at the start of a line, with the file's own line ends. */
export function insertion(text: string, at: number, lines: string): Edit {
  return { start: at, end: at, text: text.includes('\r\n') ? lines.replaceAll('\n', '\r\n') : lines };
}

/** The sandbox's name for a Compose project of the main checkout. */
export function projectFor(name: string, { id, projects }: Rules): string {
  return projects.includes(name) ? id : `${id}_${name}`;
}

/** The name that Compose derives for a project from its folder. */
export function projectNameOf(folder: string): string {
  return posix
    .basename(folder)
    .toLowerCase()
    .replace(/[^\w-]/g, '');
}

/** Whether a name is the sandbox's own as it is written. */
export function isOwn(name: string, { id }: Rules): boolean {
  return name.includes(id) || name.includes('COMPOSE_PROJECT_NAME') || name.includes('INSTANCE_ID');
}

/** The part of a value before any variable. It is empty in `${NAME:-db}`, where a prefix works all the same. */
export function leadingName(value: string): string {
  return /^[\w.-]*/.exec(value)?.[0] ?? '';
}
