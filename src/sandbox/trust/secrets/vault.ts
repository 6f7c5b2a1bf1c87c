// The real secrets of an untrusted sandbox. They are stored with its record, where no container can read them.
// They may be the only copy, so a backup lies outside KTRDR_HOME. The git folder won't do: a clone's services read it.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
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
  /** The name of its backup, once it holds a file. */
  backup?: string;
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
  const isNew = JSON.stringify(vault) !== JSON.stringify(readVault(id));
  const backup = vault.backup && backupFile(vault.backup);
  if (backup && (isNew || !existsSync(backup))) {
    mkdirSync(backupFolder(), { recursive: true, mode: 0o700 });
    writeState(backup, FORMAT_VERSION, vault);
  }
  if (isNew) writeState(vaultFile(id), FORMAT_VERSION, vault);
}

export function removeVault(id: string): void {
  const { backup } = readVault(id);
  if (backup) rmSync(backupFile(backup), { force: true });
  rmSync(vaultFile(id), { force: true });
}

/** Brings back a vault that was lost with the sandbox's record. */
export function recoverVault(id: string, backup: string): void {
  const vault = !existsSync(vaultFile(id)) && readState<Vault>(backupFile(backup), FORMAT_VERSION);
  if (vault) saveVault(id, vault);
}

/** Not by XDG_DATA_HOME: mounts of the home folder's hidden entries are emptied, and another folder's may not be. */
export function backupFolder(): string {
  return join(homedir(), '.local', 'share', 'ktrdr-secrets');
}

function backupFile(name: string): string {
  return join(backupFolder(), `${name}.json`);
}

function vaultFile(id: string): string {
  return statePath(id, 'secrets.json');
}
