// Replaces an untrusted sandbox's outside credentials with placeholders: in its files, and in what Compose is given.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { foundInFiles } from '../../../git/repository.ts';
import { writeAtomic } from '../../../system/files.ts';
import { notice, type Operation } from '../../../system/operation.ts';
import { agentFolder } from '../../record/agent.ts';
import { readTrust, saveTrust, type Withheld } from '../../record/trust.ts';
import type { Stack } from '../../stack/stack.ts';
import { writeMarker } from '../marker.ts';
import { replacer } from './detect.ts';
import { replaceValues, type SecretFile } from './files.ts';
import { type Findings, findSecrets } from './find.ts';
import { emptyMounts } from './mounts.ts';
import { ownPasswords } from './own.ts';
import { placeholderFor, publicKeyOf } from './placeholder.ts';
import { withheldNotice } from './report.ts';
import { revealed } from './restore.ts';
import { isReplaced, readVault, type Secret, saveVault, type Vault, variableOf } from './vault.ts';

/** A shorter secret could be part of any other value by chance. */
const SHORTEST_COPY = 8;

/**
 * Returns whether the stack must be resolved again. Call it under the sandbox's lock. It can be repeated, and
 * replaces what has been added since.
 */
export async function hideSecrets(stack: Stack, operation: Operation): Promise<boolean> {
  const { sandbox, settings, model } = stack;
  const allowed = settings.agent.secrets;
  const vault = readVault(sandbox.id);
  const { findings, isHidden, disguise, edited } = await planPlaceholders(stack, vault);
  const shell = findings.shell.filter(
    ([name, real]) => !allowed.includes(name) && disguise(name, real) !== real,
  );
  const withheld: Withheld = {
    shell: Object.fromEntries(shell.map(([name, real]) => [name, disguise(name, real)])),
    values: findings.outside
      .filter(isHidden)
      .map(({ at, name, whole }) => ({ at, name, placeholder: disguise(name, whole) })),
    paths: emptyMounts(sandbox, model, allowed),
    ssh: !allowed.includes('SSH_AUTH_SOCK'),
  };

  // The vault comes first, so that no interruption loses a real value.
  if (Object.keys(vault.files).length > 0) vault.backup ??= randomUUID();
  saveVault(sandbox.id, vault);
  writeMarker(sandbox);
  writeFiles(stack, edited);
  const trust = readTrust(sandbox.id);
  saveTrust(sandbox.id, { ...trust, withheld });
  const named = withheldNotice(stack, vault, withheld);
  if (named) notice(operation, named);
  return edited.length > 0 || JSON.stringify(trust.withheld) !== JSON.stringify(withheld);
}

/** The same for the files alone, in a folder that holds only copies. The real values are not kept. */
export async function dropSecrets(stack: Stack, own: string[]): Promise<void> {
  writeFiles(stack, (await planPlaceholders(stack, { ...readVault(stack.sandbox.id), own })).edited);
}

interface PlaceholderPlan {
  findings: Findings;
  isHidden: (secret: Secret) => boolean;
  disguise: Disguise;
  edited: SecretFile[];
}

/** Changes only `vault`. */
async function planPlaceholders(stack: Stack, vault: Vault): Promise<PlaceholderPlan> {
  const allowed = stack.settings.agent.secrets;
  const findings = await findSecrets(stack, vault);
  await classify(stack, findings, vault);

  const { files, inFiles, inShell, outside } = findings;
  const needed = new Set([...vault.own, ...vault.tracked]);
  const isHidden = ({ name, value }: Secret) => !needed.has(value) && !allowed.includes(variableOf(name));
  const secrets = [...inFiles.filter(({ file }) => !allowed.includes(file)), ...inShell, ...outside];
  const disguise = disguiser(secrets.filter(isHidden), vault);
  const edited = files.flatMap((file) => withPlaceholders(file, vault, allowed, disguise) ?? []);
  return { findings, isHidden, disguise, edited };
}

function writeFiles({ sandbox }: Stack, files: SecretFile[]): void {
  for (const { file, bytes, mode } of files)
    writeAtomic(join(sandbox.path, file), Buffer.from(bytes, 'latin1'), mode);
}

/** Sorts the values that are new to the vault: those that a tracked file has too, real secrets, and the stack's own. */
async function classify({ sandbox, model }: Stack, findings: Findings, vault: Vault): Promise<void> {
  const { inFiles, inShell, outside } = findings;
  // Once the folder's keys are gone, a new value may be an agent's: a new database's password, or a test's secret.
  // Until then, a stranger's stack could call any key its database's password.
  const hasNoKeys = readTrust(sandbox.id).withheld !== undefined || existsSync(agentFolder(sandbox.id));
  const known = new Set([...vault.tracked, ...vault.found.map(({ value }) => value)]);
  const isNew = (password: string) => !known.has(password) && inFiles.some(({ value }) => value === password);
  const claimed = hasNoKeys ? ownPasswords(model).filter(isNew) : [];
  vault.own = [...new Set([...vault.own, ...claimed])];

  const values = [...inFiles, ...inShell, ...outside]
    .map(({ value }) => value)
    .filter((value) => !known.has(value));
  const tracked = await foundInFiles(sandbox, [...new Set(values)], hasNoKeys ? 'checkout' : 'HEAD');
  vault.tracked.push(...tracked);
  for (const { name, value } of [...inFiles, ...outside]) {
    if (known.has(value) || tracked.includes(value) || value.includes('\0')) continue;
    known.add(value);
    vault.found.push({ name: variableOf(name), value });
  }
}

type Disguise = (name: string, value: string) => string;

/** Replaces the secrets that were found under a name, and copies of any of them. One secret has one placeholder. */
function disguiser(hidden: Secret[], { placeholders }: Vault): Disguise {
  const placeholder = (value: string) => {
    if (value.includes('\0')) return '';
    const digest = createHash('sha256').update(value).digest('base64url');
    placeholders[digest] ??= placeholderFor(value);
    return placeholders[digest];
  };
  // An app that signs with a new private key must verify with the new public one.
  const publicKeys = hidden.flatMap(({ value }): [string, string][] => {
    const old = publicKeyOf(value);
    return old ? [[old, publicKeyOf(placeholder(value)) ?? old]] : [];
  });
  return (name, value) => {
    const inValue = hidden.filter(
      (secret) =>
        (secret.name === name || secret.value.length >= SHORTEST_COPY) && value.includes(secret.value),
    );
    if (inValue.some((secret) => secret.value === value)) return placeholder(value);
    return replacer(
      new Map([
        ...publicKeys,
        ...inValue.map((secret) => [secret.value, placeholder(secret.value)] as const),
      ]),
    )(value);
  };
}

/** The file as the sandbox may have it, if that differs from what it has. Adds what it replaces to the vault. */
function withPlaceholders(
  found: SecretFile,
  vault: Vault,
  allowed: readonly string[],
  disguise: Disguise,
): SecretFile | undefined {
  const { file, kind, mode } = found;
  const kept = vault.files[file] ?? { kind, mode, versions: [], values: [] };
  const before = kept.values.length;
  const isAllowed = (name: string) => allowed.includes(name) || allowed.includes(file);
  const bytes = replaceValues({ kind, bytes: revealed(found, kept, isAllowed) }, (name, real) => {
    const placeholder =
      isAllowed(name) || isReplaced(kept, name, real) ? real : disguise(kind === 'key' ? file : name, real);
    if (placeholder !== real && !kept.values.some((one) => one.name === name && one.real === real))
      kept.values.push({ name, real, placeholder });
    return placeholder;
  });
  if (kept.values.length > before) {
    kept.versions.push(revealed(found, kept));
    vault.files[file] = kept;
  }
  return bytes === found.bytes ? undefined : { ...found, bytes };
}
