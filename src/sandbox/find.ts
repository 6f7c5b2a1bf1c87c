import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { workingFolder } from '../system/cwd.ts';
import { KtrdrError } from '../system/errors.ts';
import { ancestors, isInside } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import { ENV_FILE, type Sandbox, trashPath } from './sandbox.ts';
import { hasFolder, loadCatalog } from './state/catalog.ts';

export interface FindOptions extends Operation {
  /** Default: the current folder. */
  cwd?: string;
  /** A name or an id. Without it, the sandbox that holds `cwd`. */
  name?: string;
}

/** Finds a sandbox that is ready for use, and mends what was lost: its `.env.sandbox`, its entry, its path. */
export async function findSandbox(options: FindOptions = {}): Promise<Sandbox> {
  const { all, registered } = await loadCatalog(options);
  const sandbox = await locate(all, options);
  const intact = registered.includes(sandbox) && existsSync(join(sandbox.path, ENV_FILE));
  return intact && !sandbox.pending ? sandbox : (await import('./state/mend.ts')).mend(sandbox, options);
}

/** Finds a sandbox in any state, also one that is half made or whose folder is gone. */
export async function findRecord(options: FindOptions = {}): Promise<Sandbox> {
  const sandbox = await locate((await loadCatalog(options)).all, options);
  return hasFolder(sandbox) ? sandbox : (await import('./state/mend.ts')).followMove(sandbox, options);
}

async function locate(all: Sandbox[], options: FindOptions): Promise<Sandbox> {
  const cwd = workingFolder(options.cwd);
  if (options.name !== undefined) return byName(all, options.name, cwd);
  const holder = sandboxHolding(all, cwd);
  if (holder) return holder;
  const folder = ancestors(cwd).find((candidate) => existsSync(join(candidate, ENV_FILE)));
  if (folder) return (await import('./state/mend.ts')).claimFolder(folder, options);
  throw new KtrdrError('not-in-sandbox', `Not in a sandbox directory (${ENV_FILE} not found)`, {
    hint: "Run 'ktrdr sandbox create <name>' to create one, or 'ktrdr sandbox init' to initialize this directory. From elsewhere, add --sandbox <name>.",
  });
}

/** Goes by our records alone, so nothing written inside a sandbox can point a command at another. */
export function sandboxHolding(all: Sandbox[], cwd: string): Sandbox | undefined {
  const at = (folder: string) =>
    all.find((sandbox) => sandbox.path === folder || trashPath(sandbox) === folder);
  return ancestors(cwd).map(at).find(Boolean);
}

function byName(all: Sandbox[], name: string, cwd: string): Sandbox {
  const exact = all.find(({ id }) => id === name);
  if (exact) return exact;
  const named = all.filter((sandbox) => sandbox.name === slugify(name));
  const here = sandboxHolding(all, cwd)?.commonDir;
  const local = named.filter(
    ({ commonDir, mainPath }) => commonDir === here || isInside(mainPath ?? commonDir, cwd),
  );
  const [first, ...others] = local.length > 0 ? local : named;
  if (!first) {
    const hint = "'ktrdr sandbox list' shows the ones there are.";
    throw new KtrdrError('sandbox-not-found', `There is no sandbox named ${JSON.stringify(name)}`, { hint });
  }
  if (others.length > 0) {
    const hint = `Use its id: ${[first, ...others].map(({ id }) => id).join(', ')}`;
    throw new KtrdrError('sandbox-ambiguous', `Several projects have a sandbox named "${first.name}"`, {
      hint,
    });
  }
  return first;
}
