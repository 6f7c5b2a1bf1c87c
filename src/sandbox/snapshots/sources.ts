import { resolveOwnModel } from '../../docker/project-model.ts';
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
import { survey, surveySource } from './find-volumes.ts';
import type { Layout } from './layout.ts';
import { readSnapshot, requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { assertWhole, finishInterruptedCopies, withSandboxData } from './unfinished.ts';

/** Somewhere that a new sandbox can take its data from. */
export interface DataSource {
  /** What a person would call it: `snapshot seeded`. */
  title: string;
  /** Runs `work` while no other command copies or changes the source. */
  use<T>(work: (layout: Layout) => Promise<T>): Promise<T>;
}

export interface SourceQuery {
  project: Project;
  name: string;
  /** The id of the sandbox to be. A deleted one of that id is no source. */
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
    const layout = () => ({
      volumes: requireSnapshot(repository, { name }).volumes,
      notCovered: [],
      images: [],
    });
    return { title: `snapshot ${name}`, use: (work) => withSnapshot(id, operation, () => work(layout())) };
  }
  const sandbox = sandboxes.find((candidate) => candidate.id === name || candidate.name === slugify(name));
  if (sandbox) return sandboxSource(sandbox, operation);
  throw new KtrdrError(
    'source-not-found',
    `This project has no snapshot or sandbox named ${JSON.stringify(name)}`,
    {
      hint: "Give main, or a name from 'ktrdr sandbox snapshot list' or 'ktrdr sandbox list'.",
    },
  );
}

function sandboxSource(sandbox: Sandbox, operation: Operation): DataSource {
  return {
    title: `sandbox ${sandbox.name}`,
    use: (work) =>
      withSandboxData(sandbox, operation, async (current) => {
        assertWhole(current);
        return work(await surveySource(current, operation));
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
  // The copy would go over its own source.
  if (name === forId || declared.some(({ volume }) => volume.startsWith(`${forId}_`))) {
    const message = `The main checkout's stack keeps its data under ${forId}, which would be the new sandbox's id`;
    throw new KtrdrError('name-invalid', message, { hint: 'Give the sandbox another name.' });
  }
  return {
    title: `main (Compose project ${name})`,
    use: (work) =>
      withLock(`data-${name}`, operation, async () => {
        await finishInterruptedCopies(operation);
        return work(await survey({ engine: {}, project: name, declared }, operation));
      }),
  };
}
