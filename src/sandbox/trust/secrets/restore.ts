// Puts the real secrets back. Edits made in the meantime stay, and no real value is dropped.
import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homePath, isInside, realPath, unlessMissing, writeAtomic } from '../../../system/files.ts';
import { notice, type Operation } from '../../../system/operation.ts';
import { timestamp } from '../../../system/text.ts';
import { hasFolder, type Sandbox } from '../../record/sandbox.ts';
import { secretsIn } from './detect.ts';
import { readSecretFile, replaceValues, type SecretFile, valuesOf } from './files.ts';
import { type KeptFile, readVault, removeVault } from './vault.ts';

/** Call it under the sandbox's lock. It can be repeated. What has no place in the folder goes to the rescue folder. */
export function restoreSecrets(sandbox: Sandbox, operation: Operation): void {
  const rescue = homePath('rescue', sandbox.id, `${timestamp()}-secrets`);
  const rescued: string[] = [];
  for (const [file, kept] of Object.entries(readVault(sandbox.id).files)) {
    const bytes = restoreFile(sandbox, file, kept);
    const lost = kept.values.filter(({ real }) => !bytes.includes(real));
    const versions = new Set(
      lost.map(({ real }) => kept.versions.findLast((version) => version.includes(real))),
    );
    for (const [index, version = ''] of [...versions].entries())
      writeAtomic(join(rescue, index === 0 ? file : `${file}.${index}`), Buffer.from(version, 'latin1'));
    if (lost.length > 0) rescued.push(file);
  }
  removeVault(sandbox.id);
  if (rescued.length === 0) return;
  const message = `Not every real secret could be put back in ${rescued.join(', ')}`;
  notice(operation, {
    code: 'secrets-rescued',
    subject: sandbox.name,
    message,
    hint: `The earlier files are in ${rescue}`,
  });
}

/** Returns what the file now holds. */
function restoreFile(sandbox: Sandbox, file: string, kept: KeptFile): string {
  const path = join(sandbox.path, file);
  const current = readSecretFile(sandbox, file, kept.kind);
  const isFree = () =>
    hasFolder(sandbox) &&
    isInside(sandbox.path, realPath(dirname(path))) &&
    !unlessMissing(() => lstatSync(path));
  if (!current && !isFree()) return '';
  const bytes = current ? withLostVariables(revealed(current, kept), kept) : (kept.versions.at(-1) ?? '');
  if (bytes !== current?.bytes) writeAtomic(path, Buffer.from(bytes, 'latin1'), current?.mode ?? kept.mode);
  return bytes;
}

/** A placeholder counts only under its own name, so that untrusted code can't have a secret put where it chooses. */
export function revealed(
  file: SecretFile,
  { values }: KeptFile,
  wanted: (name: string) => boolean = () => true,
): string {
  const realOf = (name: string, value: string) =>
    values.findLast((one) => one.name === name && one.placeholder === value && wanted(name))?.real ?? value;
  // A file that isn't text was emptied.
  if (file.bytes === '')
    return values.findLast(({ name, placeholder }) => placeholder === '' && wanted(name))?.real ?? '';
  return replaceValues(file, realOf);
}

/** Brings back the variables that were deleted or blanked, as `cp .env.example .env` does. A new secret stays. */
function withLostVariables(bytes: string, { kind, values, versions }: KeptFile): string {
  if (kind !== 'env') return bytes;
  const present = valuesOf({ kind, bytes }).filter(({ name, value }) => secretsIn(name, value).length > 0);
  const lost = new Map(
    values
      .filter(
        ({ name, real }) =>
          !name.startsWith('#') && !bytes.includes(real) && !present.some((one) => one.name === name),
      )
      .map(({ name, real }) => [name, real]),
  );
  const lines = [...lost].map(([name, real]) => {
    const version = versions.findLast((text) => text.includes(real)) ?? '';
    const quote = /["']/.exec(version.charAt(version.indexOf(real) - 1))?.[0] ?? '';
    return `${name}=${quote}${real}${quote}\n`;
  });
  // Of two lines for one variable, the last counts.
  return lines.length > 0 ? bytes.replace(/[^\n]$/, '$&\n') + lines.join('') : bytes;
}
