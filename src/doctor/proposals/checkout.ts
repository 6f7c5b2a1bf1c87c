import type { Hook } from '../../project/settings.ts';

/** A project's files, as the proposals read them. Paths are relative to its root. */
export interface Checkout {
  /** The files that git tracks. */
  files: readonly string[];
  read: (path: string) => string | undefined;
  /** The text of `.git/hooks/pre-commit`. */
  installedHook?: string;
}

/** What a check is for, in the order in which they run. The quick ones come first, and tests need the schema. */
export const PURPOSES = ['format', 'lint', 'types', 'migrate', 'test'] as const;
export type Purpose = (typeof PURPOSES)[number];

/** How one folder installs its packages and checks itself. The commands run in that folder. */
export interface Toolchain {
  /** The file that says so. */
  source: string;
  setup?: string;
  /** Goes before each check in the agent's container, so that it finds what `setup` installed. */
  runner?: string;
  /** The default agent image lacks the language. */
  needsService?: boolean;
  env?: Record<string, string>;
  hosts?: string[];
  checks: Partial<Record<Purpose, Hook>>;
  /** Matches the image or Dockerfile of a service that has the language. */
  runtime: RegExp;
}

const IN_SERVICE =
  /^docker[ -]compose (?:exec|run) (?:(?:-T|-it?|-t|--rm|--no-deps) )*(\w[\w.-]*) ([^;&|$\n]+)$/;
const NEEDS_DOCKER = /\bdocker\b|\$[({](DC|\w*(COMPOSE|DOCKER)\w*)[)}]/;
const NEVER_ENDS = /--watch(All)?(?![\w=-])|\b(nodemon|vitest watch|cypress open)\b/;
const EDITS_FILES = /--(fix|write)\b/;

/** The check that runs `script` by the name `command`. Undefined if the script needs Docker, never ends or edits files. */
export function checkFor(command: string, script: string): Hook | undefined {
  if (NEVER_ENDS.test(script) || EDITS_FILES.test(script)) return undefined;
  const [, service, run] = IN_SERVICE.exec(script.trim()) ?? [];
  if (service && run) return { service, run };
  return NEEDS_DOCKER.test(script) ? undefined : { run: command };
}

/** For each purpose, the check of the first of its names that has one. */
export function checksNamed(
  names: Record<Purpose, string[]>,
  checkOf: (name: string) => Hook | undefined,
): Toolchain['checks'] {
  return Object.fromEntries(
    PURPOSES.flatMap((purpose) => {
      const check = names[purpose].map(checkOf).find(Boolean);
      return check ? [[purpose, check]] : [];
    }),
  );
}

/** A folder of the checkout, as if it were the root. */
export function within({ files, read }: Checkout, folder: string): Checkout {
  const prefix = folder === '.' ? '' : `${folder}/`;
  return {
    files: files.flatMap((file) => (file.startsWith(prefix) ? file.slice(prefix.length) : [])),
    read: (path) => read(prefix + path),
  };
}
