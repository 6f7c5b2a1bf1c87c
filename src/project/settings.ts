/** A shell command line: on the host in the sandbox's folder, or in one of its services. */
export interface Hook {
  run: string;
  service?: string;
}

export type HookName = 'create' | 'up' | 'destroy' | 'notify';

export interface ReadyCheck {
  service: string;
  /** A path that must answer with a 2xx status on the service's first published port. */
  http?: string;
  /** A shell command line that must succeed in the service. */
  exec?: string;
}

/** Settings that can run code or expose data. They never come from a sandbox's own files. */
export interface TrustedSettings {
  hooks: Partial<Record<HookName, Hook[]>>;
  agent: { image?: string; allow: string[]; command?: string[] };
  checks: string[];
  /** Patterns of ignored files for a new worktree, besides the `.env` files. */
  copy: string[];
  share: string[];
}

/** `ktrdr.yaml`, with its defaults filled in. */
export interface Settings extends TrustedSettings {
  project?: string;
  compose?: string[];
  profiles?: string[];
  slots: number;
  bind: string;
  env: Record<string, string>;
  shell?: string;
  ready: ReadyCheck[];
}

export const SETTINGS_FILE = 'ktrdr.yaml';
export const MAX_SLOTS = 200;

export const DEFAULT_SETTINGS: Settings = {
  slots: 10,
  bind: '127.0.0.1',
  env: {},
  ready: [],
  hooks: {},
  agent: { allow: [] },
  checks: [],
  copy: [],
  share: [],
};
