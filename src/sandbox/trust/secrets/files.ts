// The ignored files that may hold secrets, and the settings in them.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ignoredFiles } from '../../../git/repository.ts';
import { isInside, isRegularFile, readBytes, realPath, unlessUnreadable } from '../../../system/files.ts';
import type { Sandbox } from '../../record/sandbox.ts';

/** `env` has a variable on each line, `config` has named settings in any syntax, and a `key` is one secret. */
export type FileKind = 'env' | 'config' | 'key';

export interface SecretFile {
  /** Relative to the sandbox's folder. */
  file: string;
  kind: FileKind;
  /** One character for each byte, so that the rest of the file stays exactly as it is. */
  bytes: string;
  mode: number;
}

const ENV = /^\.env|\.env($|\.)|^\.(dev\.vars|flaskenv|secrets)$/;
const CONFIG =
  /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|tfvars)$|^\.(npmrc|yarnrc|pypirc)$|^credentials$/;
const KEY = /\.(key|pem|p8|p12|pfx|jks|keystore|secret|token)$|^id_(rsa|ecdsa|ed25519)$|^\.(pgpass|netrc)$/;
const SECRET_FOLDER = /(^|\/)\.?(secrets?|credentials|keys|certs|ssl|tls|aws|ssh)\/$/;
const SECRET_PATH =
  /secret|credential|service.?account|auth\.json|local\.settings|\.(npmrc|yarnrc|pypirc|tfvars)/i;

/** `named` are files that the stack reads, with the kind that it reads them as. */
export async function findSecretFiles(
  sandbox: Sandbox,
  named: ReadonlyMap<string, FileKind>,
): Promise<SecretFile[]> {
  const listed = await ignoredFiles(sandbox);
  const folders = listed.filter((entry) => SECRET_FOLDER.test(entry)).map((folder) => `${folder}**`);
  const inFolders = folders.length > 0 ? await ignoredFiles(sandbox, folders) : [];
  const isIgnored = (file: string) =>
    listed.some((entry) => entry === file || (entry.endsWith('/') && file.startsWith(entry)));
  // A copy counts even if a stranger's .gitignore says that it isn't ignored.
  const known = [...Object.keys(sandbox.copied), ...[...named.keys()].filter(isIgnored)];
  return [...new Set([...listed, ...inFolders, ...known])].flatMap((file) => {
    const kind = kindOf(file, file in sandbox.copied || named.has(file)) ?? named.get(file);
    return (kind && readSecretFile(sandbox, file, kind)) || [];
  });
}

function kindOf(file: string, isUsed: boolean): FileKind | undefined {
  const name = basename(file);
  if (CONFIG.test(name)) return isUsed || SECRET_PATH.test(file) || ENV.test(name) ? 'config' : undefined;
  if (ENV.test(name)) return 'env';
  return KEY.test(name) || /(^|\/)\.?secrets?\/[^.]/.test(file) ? 'key' : undefined;
}

/** Whether a file's name says that it holds credentials. */
export function isCredentialFile(path: string): boolean {
  return kindOf(path, false) !== undefined;
}

/** Undefined for a file that is too large to be one, that a symlink leads to, or that a service made as another user. */
export function readSecretFile({ path }: Sandbox, file: string, kind: FileKind): SecretFile | undefined {
  const full = join(path, file);
  if (!isRegularFile(full) || !isInside(path, realPath(full))) return undefined;
  const { uid, mode } = lstatSync(full);
  if (![0, uid].includes(process.getuid?.() ?? 0)) return undefined;
  const bytes = unlessUnreadable(() => readBytes(full));
  return bytes === undefined ? undefined : { file, kind, bytes, mode: mode & 0o777 };
}

/** The name of the one setting in a key file, or in a file that isn't text. */
export const WHOLE_FILE = 'key';

const VARIABLE =
  /^((?:\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*)("(?:\\[^]|[^"\\])*"|'[^']*'|.*)|^([ \t]*#[# \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*)(.*)/gm;
const SETTING =
  /(?<![\w.-])(([\w.-]+)["']?[ \t]*[=:][ \t]*)("(?:\\.|[^"\\\n])*"|'[^'\n]*'|[^\s,{[|>][^\s,]*)/g;
const PEM_BLOCK = /^[ \t]*-----BEGIN [^]*?-----END [A-Z ]+-----/gm;

/** The file's bytes with each value replaced. A variable that is commented out has `#` before its name. */
export function replaceValues(
  { kind, bytes }: Pick<SecretFile, 'kind' | 'bytes'>,
  replace: (name: string, value: string) => string,
): string {
  if (bytes.includes('\0')) return replace(WHOLE_FILE, bytes);
  if (kind === 'key') return bytes.replace(/\S(?:[^]*\S)?/, (value) => replace(WHOLE_FILE, value));
  const inQuotes = (name: string, written: string) => {
    const [, quote = '', quoted] = /^(["'])((?:\\[^]|[^])*?)\1/.exec(written) ?? [];
    const value = quoted ?? written.replace(/\s#.*/, '').trimEnd();
    return quote + replace(name, value) + written.slice(quote.length + value.length);
  };
  if (kind === 'env') {
    return bytes.replace(VARIABLE, (_, ...[start, name, value, comment, commented, old]: string[]) =>
      name ? start + inQuotes(name, value ?? '') : comment + inQuotes(`#${commented}`, old ?? ''),
    );
  }
  return bytes
    .replace(PEM_BLOCK, (block) => block.replace(/\S[^]*/, (value) => replace(WHOLE_FILE, value)))
    .replace(SETTING, (_, start: string, name: string, value: string) => start + inQuotes(name, value));
}

export function valuesOf(file: Pick<SecretFile, 'kind' | 'bytes'>): { name: string; value: string }[] {
  const values: { name: string; value: string }[] = [];
  replaceValues(file, (name, value) => {
    values.push({ name, value });
    return value;
  });
  return values;
}
