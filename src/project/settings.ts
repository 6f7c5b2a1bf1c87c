import { readText } from '../system/files.ts';
import type { AgentKindName } from './agent-kinds.ts';

/** A shell command line: on the host in the sandbox's folder, or in one of its services. */
export interface Hook {
  run: string;
  service?: string;
}

/** A shell command line for the agent's container, or for a service. */
export type Check = string | Required<Hook>;

export type HookName = 'create' | 'up' | 'destroy' | 'notify';

export interface ReadyCheck {
  service: string;
  /** A path that must answer with a 2xx status on the service's first published port. */
  http?: string;
  /** A shell command line that must succeed in the service. */
  exec?: string;
  /** False for a service that is ready though nothing listens on its published ports. */
  listens?: false;
}

/** `ktrdr.yaml`, with its defaults filled in. */
export interface Settings {
  /** Set for a branch without the file. Its stack may lack services that the settings name. */
  inherited?: true;
  project?: string;
  compose?: string[];
  profiles?: string[];
  slots: number;
  bind: string;
  share: string[];
  /** Patterns of ignored files for a new worktree, besides the `.env` files. */
  copy: string[];
  /** Mount paths that hold installed packages, besides the usual ones. */
  dependencies: string[];
  /** Patterns of more files in which the main stack's addresses become the sandbox's. */
  rewrite: string[];
  /** The ports of programs that run on the host, by the variable that they read. */
  ports: Record<string, number>;
  env: Record<string, string>;
  shell?: string;
  ready: ReadyCheck[];
  hooks: Partial<Record<HookName, Hook[]>>;
  checks: Check[];
  /** Patterns of files that a task may change only with a person's approval. */
  protect: string[];
  /** `message` is the template for the subject of a run's commits. */
  commit?: { message: string };
  agent: {
    kind?: AgentKindName;
    image?: string;
    allow: string[];
    registries?: boolean;
    secrets: string[];
    command?: string[];
    /** A shell command line that installs the project's packages in the agent's container. */
    setup?: string;
    env?: Record<string, string>;
    /** Where `stack exec` may run. */
    services?: string[];
    /** Files and folders to copy from the user's home folder, each starting with `~/`. */
    home?: string[];
    /** By model. */
    prices?: Record<string, TokenPrices>;
  };
}

/** US dollars for a million tokens. Cached tokens cost as much as input unless they are given. */
export interface TokenPrices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** The only settings that a sandbox's own file sets. They describe its stack, which its Compose files do anyway. */
export const BRANCH_KEYS = ['compose', 'profiles', 'bind', 'env', 'shell', 'ready'] as const;

export type BranchSettings = Pick<Settings, (typeof BRANCH_KEYS)[number]>;

export const SETTINGS_LIMIT_KIB = 128;
export const SETTINGS_FILE = 'ktrdr.yaml';
export const MAX_SLOTS = 200;

export const DEFAULT_SETTINGS: Settings = {
  slots: 10,
  bind: '127.0.0.1',
  ports: {},
  env: {},
  ready: [],
  hooks: {},
  agent: { allow: [], secrets: [] },
  checks: [],
  protect: [],
  copy: [],
  dependencies: [],
  rewrite: [],
  share: [],
};

export function readSettingsText(file: string): string | undefined {
  return readText(file, SETTINGS_LIMIT_KIB / 1024);
}

export function branchSettings(settings: Settings): BranchSettings {
  return Object.fromEntries(BRANCH_KEYS.map((key) => [key, settings[key]])) as BranchSettings;
}

/** The YAML and schema libraries load only for a project that has settings. */
export async function settingsFrom(text: string | undefined, file: string): Promise<Settings> {
  if (!text) return DEFAULT_SETTINGS;
  const { parseSettings } = await import('./parse-settings.ts');
  return parseSettings(text, file);
}

/** A request that must succeed before a service counts as ready. */
export interface HttpCheck {
  service: string;
  /** The variable of the port to ask. Default: the service's first. */
  variable?: string;
  path: string;
  /** Returns what is still wrong with a 2xx response, if anything. */
  fault?: (body: string) => string | undefined;
  /** A 404 skips the check, with a notice. */
  optional?: boolean;
}
