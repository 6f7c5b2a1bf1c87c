import { cpSync, existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { SHARED_FOLDERS } from '../project/preset.ts';
import { KtrdrError } from '../system/errors.ts';
import { homePath, isFolder, listFolder, realPath } from '../system/files.ts';
import { type Operation, progress } from '../system/operation.ts';

export interface SharedFolder {
  name: string;
  path: string;
  /** The folder that it was filled from. */
  source?: string;
  entries: number;
}

/** Makes the shared folders, and copies in what `from` has under the same names. Nothing is overwritten. */
export function initShared({ from, ...operation }: Operation & { from?: string } = {}): SharedFolder[] {
  if (from !== undefined && !SHARED_FOLDERS.some((name) => isFolder(join(from, name)))) {
    const hint = 'Give the checkout that has them, or leave out --from to make them empty.';
    const message = `${from} has none of these folders: ${SHARED_FOLDERS.join(', ')}`;
    throw new KtrdrError('nothing-to-share', message, { hint });
  }
  return SHARED_FOLDERS.map((name) => {
    const path = homePath('shared', name);
    mkdirSync(path, { recursive: true });
    const candidate = from === undefined ? undefined : realPath(join(from, name));
    const source = candidate && isFolder(candidate) && candidate !== realPath(path) ? candidate : undefined;
    if (source) {
      progress(operation, `Copying ${source}...`);
      copyMissing(source, path);
    }
    return { name, path, source, entries: listFolder(path).length };
  });
}

/** Each file is renamed into place when complete, so a repeat finishes an interrupted copy. */
function copyMissing(source: string, target: string): void {
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isDirectory()) {
      mkdirSync(to, { recursive: true });
      copyMissing(from, to);
    } else if (!existsSync(to) && (entry.isFile() || entry.isSymbolicLink())) {
      cpSync(from, `${to}.ktrdr-tmp`, { preserveTimestamps: true });
      renameSync(`${to}.ktrdr-tmp`, to);
    }
  }
}
