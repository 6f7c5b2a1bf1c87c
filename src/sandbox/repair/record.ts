// Makes a record for a sandbox that has none: the Python tool made it, or our state was lost.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { claimedGitDir, discoverRepository, type Repository } from '../../git/repository.ts';
import { findComposeFiles } from '../../project/compose-files.ts';
import { PRESET_MAIN_SERVICE, PRESET_PROJECT, presetVariables, usesPreset } from '../../project/preset.ts';
import { DEFAULT_SETTINGS } from '../../project/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { readOwnVariables } from '../files/env-file.ts';
import { presetPortList } from '../ports/reserved.ts';
import { type RegistryEntry, updateRegistry } from '../record/registry.ts';
import { blankSandbox, type Sandbox } from '../record/sandbox.ts';
import { readRecord, saveRecord } from '../record/store.ts';
import { recoverTrust } from '../trust/marker.ts';
import { claimedId, isNamedAfter, markAsCreated, readMarker } from '../worktree/ownership.ts';

/** Reads the entry again under the lock: `destroy` may have removed it, and its record, a moment ago. */
export function recoverEntry(id: string, operation: Operation): Promise<Sandbox | undefined> {
  return updateRegistry(operation, async (instances) => {
    const entry = instances[id];
    return readRecord(id) ?? (entry && saveRecord(await sandboxFromFolder(realPath(entry.path), id, entry)));
  });
}

export async function sandboxFromFolder(path: string, id: string, entry?: RegistryEntry): Promise<Sandbox> {
  const { gitDir, commonDir, mainPath } = await repositoryAt(path, entry);
  const variables = claimedId(path) === id ? readOwnVariables(path) : {};
  const slot = entry?.slot ?? (Number(variables.SLOT_NUMBER) || 0);
  const composeFiles = await findComposeFiles({ gitDir, path, mainPath }, DEFAULT_SETTINGS, {}).catch(
    () => [],
  );
  const preset =
    composeFiles.length === 0 ||
    usesPreset(composeFiles) ||
    Object.keys(presetVariables(slot)).some((name) => name in variables);

  const isUnmarkedWorktree =
    gitDir !== commonDir && claimedGitDir(path) === gitDir && existsSync(gitDir) && !readMarker(gitDir);
  if (entry && isUnmarkedWorktree && isPythonWorktree(path, id, entry)) markAsCreated({ id, gitDir, path });
  const origin = readMarker(gitDir)?.id === id ? 'created' : 'adopted';
  const [project = PRESET_PROJECT, name = id] =
    /^(.+?)--(.+)$/.exec(isNamedAfter(path, id) ? basename(path) : id)?.slice(1) ?? [];
  const sandbox = blankSandbox({ id, name, project, path, origin, gitDir, commonDir, mainPath });
  await recoverTrust(sandbox);
  return {
    ...sandbox,
    slot,
    preset,
    createdAt: entry?.created_at ?? variables.CREATED_AT ?? sandbox.createdAt,
    // It may have been started already, on whichever engine the shell selects.
    engine: {},
    composeFiles,
    variables: {
      INSTANCE_ID: id,
      COMPOSE_PROJECT_NAME: id,
      SLOT_NUMBER: String(slot),
      ...(preset && presetVariables(slot)),
      ...variables,
    },
    addedVariables: Object.keys(variables),
    ...(preset && { ports: presetPortList(slot, DEFAULT_SETTINGS.bind), mainService: PRESET_MAIN_SERVICE }),
  };
}

export function tryDiscoverRepository(folder: string): Promise<Repository | void> {
  return discoverRepository(folder).catch((error: unknown) => {
    if (!hasCode(error, 'not-a-repository')) throw error;
  });
}

async function repositoryAt(path: string, entry?: RegistryEntry): Promise<Repository> {
  const own = await tryDiscoverRepository(path);
  if (own?.path === path) return own;
  const parent = typeof entry?.parent_repo === 'string' && (await tryDiscoverRepository(entry.parent_repo));
  if (parent) return { ...parent, gitDir: join(parent.commonDir, 'worktrees', basename(path)) };
  return { gitDir: join(path, '.git'), commonDir: join(path, '.git') };
}

/** The Python tool writes no marker, but its worktrees are always `ktrdr--NAME`, beside the checkout that it ran in. */
function isPythonWorktree(path: string, id: string, { is_worktree, parent_repo }: RegistryEntry): boolean {
  const beside = typeof parent_repo === 'string' && dirname(realPath(parent_repo)) === dirname(path);
  const named = basename(path).startsWith(`${PRESET_PROJECT}--`) && isNamedAfter(path, id);
  return is_worktree && beside && named && claimedId(path) === id;
}
