// Whether a sandbox's files may hold code that the user hasn't reviewed. `list` reads this for every sandbox.
import { existsSync } from 'node:fs';
import type { Settings } from '../../project/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { agentFolder } from './agent.ts';
import { statePath } from './sandbox.ts';

const FORMAT_VERSION = 1;

export interface Trust {
  trusted: boolean;
  /** The last commit that was trusted, if that is known. */
  commit?: string;
  /** Set while images and containers may date from before `trusted` last changed, or a pull request's last update. */
  outdated?: boolean;
  /** The package registries that its services installed from when it became untrusted. */
  registries?: string[];
  /** When untrusted code first had the folder, in milliseconds. */
  since?: number;
  /** The variables that it had then, and those that the main checkout's settings give it. */
  variables?: Record<string, string>;
  withheld?: Withheld;
}

/** What an untrusted sandbox's stack gets in place of the credentials outside its folder. */
export interface Withheld {
  /** Placeholders for the shell's secrets, by variable. */
  shell: Record<string, string>;
  /** Placeholders for variables that Compose reads from outside files. `at` is their path below `services`. */
  values: { at: string[]; name: string; placeholder: string }[];
  /** An empty file or folder for each path that holds credentials. */
  paths: Record<string, string>;
  /** Whether builds lose the ssh agent and keys. */
  ssh: boolean;
}

/**
 * The image for our own containers beside an untrusted sandbox, whose services' images may hold any program.
 * The default is the base of the default agent image, so its layers are there already.
 */
export function helperImage(settings: Pick<Settings, 'agent'> | undefined): string {
  return settings?.agent.image ?? 'node:22-bookworm-slim';
}

export function isUntrusted(id: string): boolean {
  return !readTrust(id).trusted;
}

export function readTrust(id: string): Trust {
  const unknown = { trusted: false, outdated: true };
  try {
    // Earlier releases wrote no such file, but left the folder of any agent that had run.
    return (
      readState<Trust>(trustFile(id), FORMAT_VERSION) ??
      (existsSync(agentFolder(id)) ? unknown : { trusted: true })
    );
  } catch (error) {
    if (hasCode(error, 'state-damaged')) return unknown;
    throw error;
  }
}

/** Call it under the sandbox's lock. */
export function saveTrust(id: string, trust: Trust): void {
  if (JSON.stringify(trust) !== JSON.stringify(readTrust(id)) || !hasTrustRecord(id))
    writeState(trustFile(id), FORMAT_VERSION, trust);
}

export function hasTrustRecord(id: string): boolean {
  return existsSync(trustFile(id));
}

function trustFile(id: string): string {
  return statePath(id, 'trust.json');
}
