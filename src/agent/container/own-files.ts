// `agent.home`: the user's instructions and skills, copied for the agent. Never their credentials.
import { chmodSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { replacer, secretsIn } from '../../sandbox/trust/secrets/detect.ts';
import { isCredentialFile, valuesOf } from '../../sandbox/trust/secrets/files.ts';
import { KtrdrError } from '../../system/errors.ts';
import { listFolder, realPath, unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';

const MAX_FILES = 5000;
const MAX_MIB = 20;
/** A shorter one is an example, such as the `pass` of `postgres://user:pass@db`. */
const MIN_SECRET_CHARS = 12;

const CREDENTIAL_STORE =
  /(^|\/)(\.(ssh|aws|azure|gnupg|kube|docker|ktrdr|password-store|git-credentials|claude\.json[^/]*|\w*_history)|\.config\/(gh|gcloud)|ktrdr-secrets|Keychains|keyrings|oauth_creds\.json)(\/|$)/;
const IS_SETTINGS = /\.(jsonc?|ya?ml|toml|ini|cfg|conf)$|(^|\/)\.\w*(rc|profile|env|config)$/;
const NEVER_NEEDED = /(^|\/)(\.git|node_modules|\.venv|__pycache__|\.DS_Store)$/;

interface OwnFile {
  /** Relative to the home folder. */
  path: string;
  /** One character for each byte. */
  bytes: string;
  mode: number;
}

/** Makes `target` hold the files that `entries`, such as `~/.claude/skills`, name. */
export function copyOwnFiles(
  entries: readonly string[],
  target: string,
  mask: (text: string) => string,
  operation: Operation,
): void {
  const leaveOut = (path: string, reason: string) =>
    notice(operation, {
      code: 'home-file-left-out',
      subject: path,
      message: `agent.home: ~/${path} is left out, as ${reason}`,
    });
  const files = readOwnFiles(entries, leaveOut);
  rmSync(target, { recursive: true, force: true });
  for (const file of files) {
    if (holdsCredential(file)) {
      leaveOut(file.path, 'it has a credential');
      continue;
    }
    const copy = join(target, file.path);
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(copy, mask(withoutTokens(file.bytes)), 'latin1');
    // The container's user may be another, whatever the umask.
    chmodSync(copy, file.mode & 0o100 ? 0o755 : 0o644);
    for (let folder = dirname(copy); folder !== dirname(target); folder = dirname(folder))
      chmodSync(folder, 0o755);
  }
}

/** Links are followed, since dotfiles are often kept in a repository. */
function readOwnFiles(
  entries: readonly string[],
  leaveOut: (path: string, reason: string) => void,
): OwnFile[] {
  const home = realPath(homedir());
  const files: OwnFile[] = [];
  let total = 0;
  const visit = (path: string, above: string[]): void => {
    const real = realPath(join(home, path));
    const stats = unlessMissing(() => statSync(real));
    if (!stats) return leaveOut(path, "it doesn't exist");
    if (NEVER_NEEDED.test(path) || above.includes(real)) return;
    const names = [path, relative(home, real)];
    if (names.some((name) => CREDENTIAL_STORE.test(name) || (stats.isFile() && isCredentialFile(name))))
      return leaveOut(path, 'it is a place for credentials');
    if (stats.isDirectory()) for (const name of listFolder(real)) visit(join(path, name), [...above, real]);
    if (!stats.isFile()) return;
    total += stats.size;
    if (files.length === MAX_FILES || total > MAX_MIB * 1024 * 1024) throw tooLarge(path);
    files.push({ path, bytes: readFileSync(real, 'latin1'), mode: stats.mode });
  };
  for (const entry of entries) visit(join(entry.slice('~/'.length)), []);
  return files;
}

function holdsCredential({ path, bytes }: OwnFile): boolean {
  if (/-----BEGIN [A-Z ]*PRIVATE KEY/.test(bytes)) return true;
  if (!IS_SETTINGS.test(path)) return false;
  return (['config', 'env'] as const)
    .flatMap((kind) => valuesOf({ kind, bytes }))
    .some(({ name, value }) => secretsIn(name, value, false).length > 0);
}

/** Instructions are still useful without a token that was pasted into them. */
function withoutTokens(text: string): string {
  const tokens = text.split('\n').flatMap((line) => secretsIn('', line, false));
  const long = tokens.filter(({ length }) => length >= MIN_SECRET_CHARS);
  return replacer(new Map(long.map((token) => [token, '[secret]'])))(text);
}

function tooLarge(path: string): KtrdrError {
  const message = `agent.home has more than ${MAX_FILES} files or ${MAX_MIB} MiB, at ~/${path}`;
  const hint = 'Name only instructions and skills, such as ~/.claude/CLAUDE.md and ~/.claude/skills.';
  return new KtrdrError('file-too-large', message, { hint });
}
