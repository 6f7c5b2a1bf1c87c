import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { discoverRepository } from '../git/repository.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { ancestors, workingFolder } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { sandboxesNamed } from './record/names.ts';
import { ENV_FILE, hasFolder, type Sandbox, sandboxHolding } from './record/sandbox.ts';
import type { SnapshotOwner } from './snapshots/snapshot.ts';

export interface FindOptions extends Operation {
  /** Default: the current folder. */
  cwd?: string;
  /** A name, an id, or a branch such as `feature/login`. Without it, the sandbox that holds `cwd`. */
  name?: string;
}

/** Finds a sandbox that is ready for use. Repairs a lost `.env.sandbox`, registry entry or path. */
export async function findSandbox(options: FindOptions = {}): Promise<Sandbox> {
  const { all, registered } = await loadCatalog(options);
  const sandbox = await locate(all, options);
  const intact = registered.includes(sandbox) && existsSync(join(sandbox.path, ENV_FILE));
  return intact && !sandbox.pending
    ? sandbox
    : (await import('./repair/folder.ts')).repairSandbox(sandbox, options);
}

/** Finds a sandbox in any state, also one that is half made or whose folder is gone. */
export async function findRecord(options: FindOptions = {}): Promise<Sandbox> {
  const sandbox = await locate((await loadCatalog(options)).all, options);
  return hasFolder(sandbox) ? sandbox : (await import('./repair/folder.ts')).followMove(sandbox, options);
}

async function locate(all: Sandbox[], options: FindOptions): Promise<Sandbox> {
  const cwd = workingFolder(options.cwd);
  if (options.name !== undefined) return byName(all, options.name, cwd);
  const holder = sandboxHolding(all, cwd);
  if (holder) return holder;
  const folder = ancestors(cwd).find((candidate) => existsSync(join(candidate, ENV_FILE)));
  if (folder) return (await import('./repair/folder.ts')).claimFolder(folder, options);
  throw new KtrdrError('not-in-sandbox', `Not in a sandbox directory (${ENV_FILE} not found)`, {
    hint: "Run 'ktrdr sandbox create <name>' to create one, or 'ktrdr sandbox init' to initialize this directory. From elsewhere, add --sandbox <name>.",
  });
}

/** A name means a sandbox of the repository at `cwd`. Outside any repository, it means the only one of that name. */
async function byName(all: Sandbox[], name: string, cwd: string): Promise<Sandbox> {
  const exact = all.find(({ id }) => id === name);
  if (exact) return exact;
  const named = await sandboxesNamed(all, name);
  const here = sandboxHolding(all, cwd)?.commonDir ?? (await repositoryAt(cwd));
  const [first, ...others] = named.filter(({ commonDir }) => here === undefined || commonDir === here);
  const ids = named.map(({ id }) => id).join(', ');
  if (!first) {
    const [where, hint] =
      named.length > 0
        ? [' in this repository', `Another repository has one. If you mean that, use its id: ${ids}`]
        : ['', "'ktrdr sandbox list' shows the ones there are."];
    throw new KtrdrError('sandbox-not-found', `There is no sandbox named ${JSON.stringify(name)}${where}`, {
      hint,
    });
  }
  if (others.length > 0) {
    const message =
      here === undefined
        ? `Several projects have a sandbox named ${JSON.stringify(name)}`
        : `${JSON.stringify(name)} is one sandbox's name, and another's branch`;
    throw new KtrdrError('sandbox-ambiguous', message, { hint: `Use its id: ${ids}` });
  }
  return first;
}

/** The common git folder. A checkout that git refuses to read is a repository too, so its `.git` stands in. */
async function repositoryAt(cwd: string): Promise<string | undefined> {
  try {
    return (await discoverRepository(cwd)).commonDir;
  } catch (error) {
    if (!hasCode(error, 'not-a-repository')) throw error;
    return ancestors(cwd)
      .map((folder) => join(folder, '.git'))
      .find((path) => existsSync(path));
  }
}

/** The project of the named sandbox, or else of `cwd`. Snapshots outlive sandboxes, so any checkout will do. */
export async function findSnapshotOwner(options: FindOptions = {}): Promise<SnapshotOwner> {
  if (options.name !== undefined) return findRecord(options);
  const cwd = workingFolder(options.cwd);
  const { all } = await loadCatalog(options);
  return sandboxHolding(all.filter(hasFolder), cwd) ?? discoverRepository(cwd);
}
