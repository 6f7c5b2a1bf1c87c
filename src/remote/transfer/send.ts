// Sends a project to its mirror: commits in a pack, and then the files that git doesn't hold.
import { copyFileSync, createReadStream, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readRefs, traitsOf, writePack } from '../../git/packs.ts';
import { resolveCommit } from '../../git/refs.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { exportFiles } from '../../sandbox/export.ts';
import { isUntrustedSource } from '../../sandbox/trust/state.ts';
import type { Project } from '../../sandbox/worktree/identity.ts';
import { makeFolder } from '../../system/files.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { withScratchFolder } from '../../system/scratch.ts';
import { pack } from '../../system/tar.ts';
import type { Inventory } from '../on-host/inventory.ts';
import { nameOf } from '../on-host/location.ts';
import { workerName } from '../record/host.ts';
import { type Mirror, updateMirror, workerOf } from '../record/mirror.ts';
import { call } from '../session/call.ts';
import { fetchInto } from './fetch.ts';
import { planFiles } from './plans.ts';
import { BRANCHES, COPIED_REFS, RESCUED } from './refs.ts';

export interface Shipment extends Partial<Pick<Mirror, 'granted' | 'stems' | 'plans'>> {
  /** Commits that a sandbox or a run is to start from. */
  starts?: string[];
  /** Also sends the ignored files, which a new sandbox and `sync` need. */
  ignoredFiles?: boolean;
}

/** Returns the mirror's folder on its worker. Work comes home first, so that none is overwritten. */
export function sendProject(
  mirror: Mirror,
  project: Project,
  shipment: Shipment,
  given: Operation,
): Promise<string> {
  const operation = { signal: given.signal, onEvent: given.onEvent };
  return updateMirror(mirror, operation, async (current) => {
    const inventory = await fetchInto(current, operation);
    current.granted = [...new Set([...current.granted, ...(shipment.granted ?? [])])];
    current.stems = [...new Set([...current.stems, ...(shipment.stems ?? [])])];
    Object.assign(current.plans, shipment.plans);
    await sendCommits(current, inventory, shipment.starts ?? [], operation);
    return sendFiles(current, project, shipment.ignoredFiles ?? false, operation);
  });
}

async function sendCommits(
  mirror: Mirror,
  there: Inventory,
  starts: string[],
  operation: Operation,
): Promise<void> {
  const { commonDir } = mirror;
  const refs = await readRefs(commonDir, [BRANCHES, ...COPIED_REFS]);
  const head = (await resolveCommit({ gitDir: commonDir }, 'HEAD')) ?? starts[0] ?? there.head ?? '';
  const comparable = Object.fromEntries(
    Object.entries(there.refs).filter(([ref]) => !ref.startsWith(RESCUED)),
  );
  if (starts.length === 0 && head === there.head && isDeepStrictEqual(refs, comparable)) return;

  const untrusted: string[] = [];
  const moved = mirror.granted
    .map((branch) => BRANCHES + branch)
    .filter((ref) => refs[ref] !== there.refs[ref]);
  for (const tip of new Set([...starts, ...moved.flatMap((ref) => refs[ref] ?? [])]))
    if (await isUntrustedSource(mirror, tip)) untrusted.push(tip);

  const worker = workerOf(mirror);
  if (there.head === undefined) progress(operation, `Sending the repository to ${workerName(worker)}...`);
  const wanted = [head, ...starts, ...Object.values(refs)];
  const known = there.head === undefined ? [] : [there.head, ...Object.values(there.refs)];
  const commits = {
    mirror: nameOf(mirror),
    traits: await traitsOf(commonDir),
    head,
    refs,
    agreed: mirror.agreed,
    untrusted,
  };
  const branches = await withScratchFolder(async (scratch) => {
    await writePack(commonDir, { wanted, known }, join(scratch, 'pack'), operation);
    return call(worker, 'commits', commits, { ...operation, stdin: createReadStream(join(scratch, 'pack')) });
  });
  const agreed = Object.entries(branches).flatMap(([ref, tip]) => {
    const commit = refs[ref] === tip ? tip : mirror.agreed[ref];
    return commit ? [[ref, commit]] : [];
  });
  mirror.agreed = Object.fromEntries(agreed);
}

function sendFiles(
  mirror: Mirror,
  project: Project,
  withIgnored: boolean,
  operation: Operation,
): Promise<string> {
  return withScratchFolder(async (scratch) => {
    // The archive's root stands for the mirror's folder, which is private like it.
    const [root, archive] = [join(scratch, 'files'), join(scratch, 'archive')];
    const checkout = join(root, mirror.project);
    mkdirSync(root, { mode: 0o700 });
    makeFolder(checkout);
    if (withIgnored) await exportFiles(project, checkout, { trusted: mirror.trusted, ...operation });
    const ignored = withIgnored ? filesIn(checkout) : mirror.ignored;
    const kept = new Set(ignored);
    const removed = mirror.ignored.filter((file) => !kept.has(file));

    if (project.settingsText === undefined) removed.push(SETTINGS_FILE);
    else writeFileSync(join(checkout, SETTINGS_FILE), project.settingsText);
    for (const [name, file] of planFiles(mirror)) {
      // A plan may name one of the ignored files as a document, and its placeholders must stay.
      const isWithheld = !mirror.trusted && kept.has(relative(mirror.project, name)) && !mirror.plans[name];
      if (isWithheld || existsSync(join(root, name))) continue;
      makeFolder(dirname(join(root, name)));
      copyFileSync(file, join(root, name));
    }

    await pack(root, archive, operation);
    const files = { mirror: nameOf(mirror), ignored: withIgnored ? ignored : [], removed };
    const folder = await call(workerOf(mirror), 'files', files, {
      ...operation,
      stdin: createReadStream(archive),
    });
    mirror.ignored = ignored;
    return folder;
  });
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [] : relative(folder, join(entry.parentPath, entry.name)),
  );
}
