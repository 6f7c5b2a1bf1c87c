import { resolveOwnModel } from '../../docker/compose.ts';
import { defaultFilesIn, findComposeFiles } from '../../project/compose-files.ts';
import { KtrdrError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { slugify } from '../../system/text.ts';
import { readUsersDotenv } from '../files/env-file.ts';
import { callersEnvironment } from '../record/environment.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { allRecords } from '../record/store.ts';
import type { Project } from '../worktree/identity.ts';
import { findSourceVolumes, findVolumes } from './find-volumes.ts';
import type { VolumeLayout } from './layout.ts';
import { readSnapshot, requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { assertDataComplete, finishInterruptedCopies, withSandboxData } from './unfinished.ts';

/** Where a new sandbox takes its data from. */
export interface DataSource {
  /** The source's name in messages: `snapshot seeded`. */
  title: string;
  /** Runs `work` while no other command copies or changes the source. */
  use<T>(work: (layout: VolumeLayout) => Promise<T>): Promise<T>;
}

export interface SourceQuery {
  project: Project;
  name: string;
  /** The new sandbox's id. A deleted sandbox with that id is not a source. */
  forId: string;
}

/** Tries `main`, then the project's snapshots, then its sandboxes. */
export async function findSource(
  { project, name, forId }: SourceQuery,
  operation: Operation,
): Promise<DataSource> {
  const { repository } = project;
  const sandboxes = allRecords().filter(
    ({ id, commonDir }) => commonDir === repository.commonDir && id !== forId,
  );
  if (name === 'main') {
    const adopted = sandboxes.find(({ path }) => path === repository.mainPath);
    return adopted ? sandboxSource(adopted, operation) : mainSource(project, forId, operation);
  }
  const id = snapshotId(repository, { name });
  if (readSnapshot(id)) {
    const layout = () => ({ ...requireSnapshot(repository, { name }), notCovered: [], images: [] });
    return { title: `snapshot ${name}`, use: (work) => withSnapshot(id, operation, () => work(layout())) };
  }
  const sandbox = sandboxes.find((candidate) => candidate.id === name || candidate.name === slugify(name));
  if (sandbox) return sandboxSource(sandbox, operation);
  const message = `This project has no snapshot or sandbox named ${JSON.stringify(name)}`;
  const hint = "Give main, or a name from 'ktrdr sandbox snapshot list' or 'ktrdr sandbox list'.";
  throw new KtrdrError('source-not-found', message, { hint });
}

function sandboxSource(sandbox: Sandbox, operation: Operation): DataSource {
  return {
    title: `sandbox ${sandbox.name}`,
    use: (work) =>
      withSandboxData(sandbox, operation, async (current) => {
        assertDataComplete(current);
        return work(await findSourceVolumes(current, operation));
      }),
  };
}

async function mainSource(
  { repository, settings }: Project,
  forId: string,
  operation: Operation,
): Promise<DataSource> {
  const { mainPath: folder, commonDir } = repository;
  const ours = folder
    ? await findComposeFiles({ gitDir: commonDir, path: folder }, settings, readUsersDotenv(folder))
    : [];
  if (!folder || ours.length === 0) {
    const hint = 'Name a snapshot or a sandbox instead.';
    throw new KtrdrError('source-not-found', 'This project has no main checkout with a Compose file', {
      hint,
    });
  }
  // A file that is meant for sandboxes isn't the main checkout's, so Compose chooses wherever it can.
  const files = !settings.compose && defaultFilesIn(folder).length > 0 ? [] : ours;
  const { name, volumes = {} } = await resolveOwnModel(
    { folder, files, env: callersEnvironment() },
    operation,
  );
  const declared = Object.entries(volumes).map(([key, volume]) => ({ key, volume: volume.name }));
  // The copy would overwrite its own source.
  if (name === forId || declared.some(({ volume }) => volume.startsWith(`${forId}_`))) {
    const message = `The main checkout's stack keeps its data under ${forId}, which would be the new sandbox's id`;
    throw new KtrdrError('name-invalid', message, { hint: 'Give the sandbox another name.' });
  }
  return {
    title: `main (Compose project ${name})`,
    use: (work) =>
      withLock(`data-${name}`, operation, async () => {
        await finishInterruptedCopies(operation);
        return work(await findVolumes({ engine: {}, project: name, declared }, operation));
      }),
  };
}
