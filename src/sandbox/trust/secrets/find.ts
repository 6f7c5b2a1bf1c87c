// Finds the secrets that a stack can get: in its files, from the shell, and from files outside its folder.
import { join, relative } from 'node:path';
import { callersEnvironment } from '../../record/environment.ts';
import { readTrust } from '../../record/trust.ts';
import type { Stack } from '../../stack/stack.ts';
import { envFilesOf, outsideWords, shellVariables } from '../origins.ts';
import { secretsIn } from './detect.ts';
import { type FileKind, findSecretFiles, type SecretFile, valuesOf } from './files.ts';
import { isLocalTlsKey } from './own.ts';
import { isReplaced, type Secret, type Vault } from './vault.ts';

export interface Findings {
  files: SecretFile[];
  /** Without the placeholders that the files have already. */
  inFiles: (Secret & { file: string })[];
  /** The shell's variables that the stack names. It can't use another without approval. */
  shell: [name: string, value: string][];
  inShell: Secret[];
  /** `whole` is the variable's value, and `at` its place below `services`. */
  outside: (Secret & { at: string[]; whole: string })[];
}

export async function findSecrets(stack: Stack, vault: Vault): Promise<Findings> {
  const files = await findSecretFiles(stack.sandbox, filesReadBy(stack));
  const text = [stack.source, ...files.filter(({ kind }) => kind === 'env').map(({ bytes }) => bytes)].join();
  const words = new Set([...(text.match(/\w+/g) ?? []), ...shellVariables(stack, false)]);
  const shell = Object.entries(callersEnvironment()).flatMap(([name, value]): Findings['shell'] =>
    value && words.has(name) ? [[name, value]] : [],
  );
  const inShell = secretsAmong(Object.fromEntries(shell));
  const inFiles = files.flatMap((file) => newSecretsIn(file, stack, vault));
  return { files, inFiles, shell, inShell, outside: outsideSecrets(stack, inShell) };
}

export function secretsAmong(variables: NodeJS.ProcessEnv): Secret[] {
  return Object.entries(variables).flatMap(([name, value = '']) =>
    secretsIn(name, value).map((part) => ({ name, value: part })),
  );
}

function filesReadBy(stack: Stack): Map<string, FileKind> {
  const keys = Object.values(stack.model.secrets ?? {}).flatMap(({ file }) => file ?? []);
  const entry = (kind: FileKind) => (path: string) => [relative(stack.sandbox.path, path), kind] as const;
  return new Map([...keys.map(entry('key')), ...envFilesOf(stack).map(entry('env'))]);
}

function newSecretsIn(found: SecretFile, { sandbox }: Stack, vault: Vault): (Secret & { file: string })[] {
  const { file, kind } = found;
  const placeholders = Object.values(vault.placeholders);
  const isOurs = (name: string) =>
    name.startsWith('COMPOSE_') || (name in sandbox.variables && !sandbox.addedVariables.includes(name));
  // A stranger can make a certificate for any key whose public half is known.
  const isUsers = (path: string) =>
    readTrust(sandbox.id).commit !== undefined || relative(sandbox.path, path) in sandbox.copied;
  return valuesOf(found).flatMap(({ name, value }) => {
    if (isOurs(name) || isReplaced(vault.files[file], name, value)) return [];
    const parts = value.includes('\0') ? [value] : secretsIn(name, value, kind === 'env');
    return parts
      .filter((part) => !placeholders.includes(part))
      .filter((part) => !(part.startsWith('-----') && isLocalTlsKey(join(sandbox.path, file), part, isUsers)))
      .map((part) => ({ file, name: kind === 'key' ? file : name, value: part }));
  });
}

/** Secrets that Compose read from a file outside the folder, such as `env_file: ../keys.env`. */
function outsideSecrets(stack: Stack, inShell: Secret[]): Findings['outside'] {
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
