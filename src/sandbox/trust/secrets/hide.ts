// Replaces an untrusted sandbox's outside credentials with placeholders: in its files, and in what Compose is given.

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { foundInFiles } from '../../../git/repository.ts';
import { isSettable } from '../../../system/dotenv.ts';
import { writeAtomic } from '../../../system/files.ts';
import { notice, type Operation } from '../../../system/operation.ts';
import { agentFolder } from '../../record/agent.ts';
import { callersEnvironment } from '../../record/environment.ts';
import { readTrust, saveTrust, type Withheld } from '../../record/trust.ts';
import type { Stack } from '../../stack/stack.ts';
import { envFilesOf, outsideWords } from '../origins.ts';
import { replacer, secretsIn } from './detect.ts';
import { type FileKind, findSecretFiles, mapValues, type SecretFile, valuesOf, WHOLE_FILE } from './files.ts';
import { emptyMounts } from './mounts.ts';
import { isLocalTlsKey, ownPasswords } from './own.ts';
import { placeholderFor } from './placeholder.ts';
import { revealed } from './restore.ts';
import { type KeptFile, readVault, type Secret, saveVault, type Vault } from './vault.ts';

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
  const files = await findSecretFiles(sandbox, filesReadBy(stack));
  const inFiles = files.flatMap((file) => newSecretsIn(file, stack, vault));
  const inShell = shellSecrets();
  const inOutsideFiles = outsideSecrets(stack, inShell);
  // Only those of the shell that the stack can get are worth a search of the repository.
  const used = inShell.filter(({ name }) => mentions(stack, files, name));
  await recordFound(stack, vault, [...inFiles, ...inOutsideFiles], used);

  // A stranger's stack could call any key a database's password, so it has no say until the keys are gone. An agent's
  // new database does, as it sets that password itself.
  const trust = readTrust(sandbox.id);
  const claimed = trust.withheld || existsSync(agentFolder(sandbox.id)) ? ownPasswords(model) : [];
  vault.own = [
    ...new Set([
      ...vault.own,
      ...claimed.filter((value) => inFiles.some((secret) => secret.value === value)),
    ]),
  ];
  const needed = new Set([...vault.own, ...vault.tracked]);
  const isHidden = ({ name, value }: Secret) =>
    !needed.has(value) && !allowed.includes(name.replace(/^#/, ''));
  const hidden = [
    ...inFiles.filter((secret) => isHidden(secret) && !allowed.includes(secret.file)),
    ...[...inShell, ...inOutsideFiles].filter(isHidden),
  ];
  const disguise = disguiser(hidden, vault);
  const edited = files.flatMap((file) => withPlaceholders(file, vault, allowed, disguise) ?? []);
  const shell = Object.entries(callersEnvironment()).flatMap(([name, real = '']) => {
    const placeholder = isSettable(name) && !allowed.includes(name) ? disguise(name, real) : real;
    return placeholder === real ? [] : [[name, placeholder] as const];
  });
  const withheld: Withheld = {
    shell: Object.fromEntries(shell),
    values: inOutsideFiles
      .filter(isHidden)
      .map(({ at, name, whole }) => ({ at, name, placeholder: disguise(name, whole) })),
    paths: emptyMounts(sandbox, model, allowed),
    ssh: !allowed.includes('SSH_AUTH_SOCK'),
  };

  // The vault comes first, so that no interruption loses a real value.
  saveVault(sandbox.id, vault);
  for (const { file, bytes, mode } of edited)
    writeAtomic(join(sandbox.path, file), Buffer.from(bytes, 'latin1'), mode);
  saveTrust(sandbox.id, { ...trust, withheld });
  const fromShell = used.map(({ name }) => name).filter((name) => name in withheld.shell);
  report(stack, vault, { ...withheld, shell: fromShell }, operation);
  return edited.length > 0 || JSON.stringify(trust.withheld) !== JSON.stringify(withheld);
}

/** The secrets among this process's variables. Those that steer Docker itself, such as a proxy's, must stay real. */
export function shellSecrets(): Secret[] {
  return Object.entries(callersEnvironment()).flatMap(([name, value = '']) =>
    isSettable(name) ? secretsIn(name, value).map((part) => ({ name, value: part })) : [],
  );
}

function filesReadBy(stack: Stack): Map<string, FileKind> {
  const keys = Object.values(stack.model.secrets ?? {}).flatMap(({ file }) => file ?? []);
  const entry = (kind: FileKind) => (path: string) => [relative(stack.sandbox.path, path), kind] as const;
  return new Map([...keys.map(entry('key')), ...envFilesOf(stack).map(entry('env'))]);
}

function mentions({ source = '' }: Stack, files: SecretFile[], name: string): boolean {
  return source.includes(name) || files.some(({ kind, bytes }) => kind === 'env' && bytes.includes(name));
}

function newSecretsIn(found: SecretFile, { sandbox }: Stack, vault: Vault): (Secret & { file: string })[] {
  const { file, kind } = found;
  const placeholders = Object.values(vault.placeholders);
  const isOurs = (name: string) =>
    name.startsWith('COMPOSE_') || (name in sandbox.variables && !sandbox.addedVariables.includes(name));
  return valuesOf(found).flatMap(({ name, value }) => {
    if (isOurs(name) || isReplaced(vault.files[file], name, value)) return [];
    const parts = value.includes('\0') ? [value] : secretsIn(name, value, kind === 'env');
    return parts
      .filter((part) => !placeholders.includes(part))
      .filter((part) => !(part.startsWith('-----') && isLocalTlsKey(join(sandbox.path, file), part)))
      .map((part) => ({ file, name: kind === 'key' ? file : name, value: part }));
  });
}

function isReplaced(kept: KeptFile | undefined, name: string, value: string): boolean {
  return kept?.values.some((one) => one.name === name && one.placeholder === value) ?? false;
}

/** Secrets that Compose read from a file outside the folder, such as `env_file: ../keys.env`. */
function outsideSecrets(stack: Stack, inShell: Secret[]): (Secret & { at: string[]; whole: string })[] {
  const outside = outsideWords(stack);
  return Object.entries(stack.model.services).flatMap(([service, { environment, build }]) => {
    const sections = [
      { at: [service, 'environment'], variables: environment },
      { at: [service, 'build', 'args'], variables: build?.args },
    ];
    return sections.flatMap(({ at, variables = {} }) =>
      Object.entries(variables).flatMap(([name, whole]) =>
        secretsIn(name, whole ?? '')
          .filter((value) => outside(value).length > 0 && !inShell.some((secret) => secret.value === value))
          .map((value) => ({ name, value, at, whole: whole ?? '' })),
      ),
    );
  });
}

/** Sorts the values that are new to the vault into real secrets and those that a tracked file has too. */
async function recordFound(
  { sandbox }: Stack,
  vault: Vault,
  inFiles: Secret[],
  inShell: Secret[],
): Promise<void> {
  const known = new Set([...vault.tracked, ...vault.found.map(({ value }) => value)]);
  const values = [...inFiles, ...inShell].map(({ value }) => value).filter((value) => !known.has(value));
  // Later on, a new value may be an agent's own, with a test or an example that it hasn't committed yet.
  const tracked = await foundInFiles(
    sandbox,
    [...new Set(values)],
    readTrust(sandbox.id).withheld ? 'checkout' : 'HEAD',
  );
  vault.tracked.push(...tracked);
  for (const { name, value } of inFiles) {
    if (known.has(value) || tracked.includes(value) || value.includes('\0')) continue;
    known.add(value);
    vault.found.push({ name: name.replace(/^#/, ''), value });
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
  return (name, value) => {
    const inValue = hidden.filter(
      (secret) =>
        (secret.name === name || secret.value.length >= SHORTEST_COPY) && value.includes(secret.value),
    );
    if (inValue.some((secret) => secret.value === value)) return placeholder(value);
    return replacer(new Map(inValue.map((secret) => [secret.value, placeholder(secret.value)])))(value);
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
  const bytes = mapValues({ kind, bytes: revealed(found, kept, isAllowed) }, (name, real) => {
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

function report(
  { sandbox, settings }: Stack,
  vault: Vault,
  withheld: Omit<Withheld, 'shell'> & { shell: string[] },
  operation: Operation,
): void {
  const allowed = settings.agent.secrets;
  const line = (names: string[], place: string) =>
    names.length > 0 ? [`${[...new Set(names)].join(', ')} ${place}`] : [];
  const lines = [
    ...Object.entries(vault.files).flatMap(([file, { values }]) => {
      const names = values
        .map(({ name }) => name.replace(/^#/, ''))
        .filter((name) => !allowed.includes(name));
      return allowed.includes(file)
        ? []
        : names.every((name) => name === WHOLE_FILE)
          ? names.slice(0, 1).map(() => file)
          : line(names, `in ${file}`);
    }),
    ...line(withheld.shell, 'from your shell'),
    ...line(
      withheld.values.map(({ name }) => name),
      'from outside its folder',
    ),
    ...Object.keys(withheld.paths).map((path) => `${path}, which is mounted empty`),
  ];
  if (lines.length === 0) return;
  notice(operation, {
    code: 'secrets-withheld',
    subject: sandbox.name,
    message: [`Sandbox ${sandbox.name} is untrusted, so it has placeholders for:`, ...lines].join('\n  '),
    hint: "To let one through, list it under agent.secrets in the main checkout's ktrdr.yaml. 'ktrdr sandbox trust' puts them all back.",
  });
}
