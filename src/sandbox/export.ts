// The ignored files that a new sandbox gets, for one on another machine.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { trackedFolders } from '../git/repository.ts';
import { makeFolder, uniqueSuffix } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { bringFiles } from './files/bring.ts';
import { blankSandbox, type Sandbox } from './record/sandbox.ts';
import { keepTrustedCopy } from './record/settings.ts';
import { removeRecord } from './record/store.ts';
import { mainStack, movePath } from './trust/baseline.ts';
import { mapHostPaths } from './trust/host-paths.ts';
import { dropSecrets } from './trust/secrets/hide.ts';
import { ownPasswords } from './trust/secrets/own.ts';
import type { Project } from './worktree/identity.ts';

/**
 * Copies them to an empty folder, with the steps that `create` takes. Unless `trusted`, they have placeholders for
 * their secrets, as an untrusted sandbox's do.
 */
export async function exportFiles(
  project: Project,
  folder: string,
  { trusted, ...operation }: { trusted: boolean } & Operation,
): Promise<void> {
  const { commonDir, mainPath, gitDir, path } = project.repository;
  const name = `export-${uniqueSuffix()}`;
  const place = { gitDir: commonDir, commonDir, mainPath, path: folder };
  const blank = blankSandbox({ ...place, id: name, name, project: project.name, origin: 'created' });
  // They get their modes from the main checkout's.
  for (const tracked of ['.', ...(await trackedFolders(blank))]) makeFolder(join(folder, tracked));
  // The folder is no checkout, so git must be told that all in it is ignored.
  writeFileSync(join(folder, '.gitignore'), '*\n');
  try {
    if (!mainPath) keepTrustedCopy(blank.id, project.settingsText);
    const copy = await bringFiles(blank, operation, {
      main: !mainPath && path ? { gitDir, path } : undefined,
    });
    if (!trusted && Object.keys(copy.copied).length > 0) await replaceSecrets(copy, project, operation);
  } finally {
    removeRecord(blank.id);
    rmSync(join(folder, '.gitignore'));
  }
}

/** The main checkout's stack says which files hold secrets, and which passwords are its own servers'. */
async function replaceSecrets(copy: Sandbox, { settings }: Project, { signal }: Operation): Promise<void> {
  const main = await mainStack(copy, { signal });
  if (!main) return dropSecrets({ sandbox: copy, settings, model: { name: copy.id, services: {} } }, []);
  const inJson = ({ path }: Sandbox) => JSON.stringify(`${path}/`).slice(0, -1);
  const model = mapHostPaths(main.model, movePath(main.sandbox, copy));
  const source = main.source?.split(inJson(main.sandbox)).join(inJson(copy));
  await dropSecrets({ sandbox: copy, settings, model, source }, ownPasswords(main.model));
}
