// The real secrets of an untrusted sandbox. They are stored with its record, where no container can read them.
import { rmSync } from 'node:fs';
import { readState, writeState } from '../../../system/state-file.ts';
import { statePath } from '../../record/sandbox.ts';
import type { FileKind } from './files.ts';

const FORMAT_VERSION = 1;

export interface Secret {
  /** Its variable, or its file. */
  name: string;
  value: string;
}

export interface KeptFile {
  kind: FileKind;
  mode: number;
  /** The real file, as it was each time that it had a new secret. The newest is last. */
  versions: string[];
  values: { name: string; real: string; placeholder: string }[];
}

export interface Vault {
  files: Record<string, KeptFile>;
  /** By the secret's digest, so that the shell's secrets aren't stored. */
  placeholders: Record<string, string>;
  /** The passwords of the last trusted stack's own servers. */
  own: string[];
  /** Values that look secret, but that a tracked file has too. */
  tracked: string[];
  /** Every secret that was found in a file, whether it was replaced or not. */
  found: Secret[];
}

/** A setting's name, without the mark of one that is commented out. */
export function variableOf(name: string): string {
  return name.replace(/^#/, '');
}

export function isReplaced(kept: KeptFile | undefined, name: string, value: string): boolean {
  return kept?.values.some((one) => one.name === name && one.placeholder === value) ?? false;
}

export function readVault(id: string): Vault {
  return (
    readState<Vault>(vaultFile(id), FORMAT_VERSION) ?? {
      files: {},
      placeholders: {},
      own: [],
      tracked: [],
      found: [],
    }
  );
}

export function saveVault(id: string, vault: Vault): void {
  if (JSON.stringify(vault) !== JSON.stringify(readVault(id)))
    writeState(vaultFile(id), FORMAT_VERSION, vault);
}

export function removeVault(id: string): void {
  rmSync(vaultFile(id), { force: true });
}

function vaultFile(id: string): string {
  return statePath(id, 'secrets.json');
}
