// The first contents of a private git folder: what git needs to show a checkout as the user sees it,
// and nothing that names a program, a remote or a credential. See private-folder.sh.
import { cpSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { listFolder, readBytes, writeAtomic } from '../system/files.ts';
import { type Author, authorOf } from './commits.ts';
import { readConfig } from './git.ts';
import { type Head } from './refs.ts';

const COPIED_SETTINGS =
  '^(core\\.(autocrlf|eol|filemode|ignorecase|symlinks|excludesfile)|extensions\\.objectformat)$';

/** Fills `folder`, a new one. `objects` is where the project's objects will be, as the private folder sees them, and `refs` lists their refs. */
export async function writeSeed(
  { gitDir, commonDir }: { gitDir: string; commonDir: string },
  head: Head,
  folder: string,
  { objects, refs }: { objects: string; refs: string },
): Promise<void> {
  const copied = Object.fromEntries(await readConfig({ gitDir }, COPIED_SETTINGS));
  const { 'core.excludesfile': excludesFile, ...settings } = copied;
  const excludes = [globalExcludes(excludesFile), join(commonDir, 'info', 'exclude')];
  const files = {
    HEAD: head.ref ? `ref: ${head.ref}` : head.commit,
    config: configFile(settings, await authorOf(gitDir)),
    'packed-refs': refs,
    shallow: readBytes(join(commonDir, 'shallow'), 16).trim(),
    'objects/info/alternates': objects,
  };
  for (const [name, text] of Object.entries(files))
    if (text) writeAtomic(join(folder, name), `${text}\n`, 0o644);
  // Git matches patterns as bytes, in any encoding, and skips a byte order mark only at the start of a file.
  const patterns = excludes.map((file) => `${readBytes(file).replace(/^\xef\xbb\xbf/, '')}\n`);
  writeAtomic(join(folder, 'info', 'exclude'), Buffer.from(patterns.join(''), 'latin1'), 0o644);
  // With the user's index, git knows the unchanged files without reading them. That keeps a sparse
  // checkout sparse, and the files of a filter such as LFS unchanged.
  for (const name of listFolder(gitDir).filter((file) => /^(index|sharedindex\.\w+)$/.test(file))) {
    cpSync(join(gitDir, name), join(folder, name), { preserveTimestamps: true });
  }
}

function globalExcludes(setting: string | undefined): string {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
  const file = setting?.replace(/^~(?=\/)/, homedir()) ?? usual;
  return file === '/dev/null' ? '' : file;
}

function configFile(copied: Record<string, string>, { name, email }: Author): string {
  const settings = {
    ...copied,
    'core.repositoryformatversion': '1',
    'core.bare': 'false',
    // Inodes and owners may look different from inside.
    'core.checkstat': 'minimal',
    'gc.auto': '0',
    'maintenance.auto': 'false',
    'user.name': name,
    'user.email': email,
  };
  const entry = ([key, value]: [string, string]) =>
    `[${key.replace('.', ']\n\t')} = "${value.replace(/["\\]/g, '\\$&')}"`;
  return Object.entries(settings).map(entry).join('\n');
}
