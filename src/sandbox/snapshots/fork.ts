// A fork is `create --data-from`.

import { basename, join } from 'node:path';
import { resolveOwnModel } from '../../docker/compose.ts';
import { currentEndpoint } from '../../docker/engine.ts';
import type { ComposeModel } from '../../docker/model.ts';
import { isHostFolder } from '../../docker/mounts.ts';
import { removeResources } from '../../docker/resources.ts';
import { defaultFilesIn, findComposeFiles } from '../../project/compose-files.ts';
import { KtrdrError } from '../../system/errors.ts';
import { homePath, isInside, realPath } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { type Operation, step } from '../../system/operation.ts';
import { applyStack } from '../apply/apply.ts';
import { readComposeSettings } from '../files/compose-settings.ts';
import { holdsOnlySettings } from '../files/data-folders.ts';
import { callersEnvironment } from '../record/environment.ts';
import { type ContainerMounts, listMounts } from '../record/mounts.ts';
import { sandboxesNamed } from '../record/names.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { allRecords, readRecord, saveRecord } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
import { dockerResourcesOf, removeAllButContainers } from '../stack/resources.ts';
import { prepareStack } from '../stack/stack.ts';
import { assertApproved } from '../trust/approval.ts';
import type { Project } from '../worktree/identity.ts';
import { ignoredWork } from '../worktree/ignored-work.ts';
import { assertVolumesExist, copyInto } from './copy-into.ts';
import { findSandboxVolumes, findVolumes, type VolumeLayout } from './find-volumes.ts';
import { pausedNote, reportGaps, reportNotCovered, volumeList } from './report.ts';
import type { DataVolume } from './snapshot.ts';
import { readSnapshot, requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import {
  assertDataComplete,
  assertNoCopyLeft,
  finishInterruptedCopies,
  withSandboxData,
} from './unfinished.ts';

/** Finds a source, and makes sure that it has data on the engine that the new sandbox, `forId`, will use. */
export async function checkSource(
  project: Project,
  name: string,
  forId: string,
  operation: Operation,
): Promise<DataSource> {
  const source = await findSource(project, name, forId, operation);
  const { title } = source;
  await source.use(async ({ volumes, notCovered }) => {
    if (volumes.length > 0) return assertVolumesExist({}, { title, volumes }, operation);
    reportNotCovered({ notCovered }, operation);
    throw new KtrdrError('no-data', `There are no volumes to copy from ${title}`, {
      hint: "Start its stack once, or leave out --data-from. Installed packages, shared volumes and folders that git doesn't ignore are not covered.",
    });
  });
  return source;
}

/** Creates a new sandbox's containers and volumes, and copies the source's data into them. Call it under its lock. */
export async function forkData(created: Sandbox, source: DataSource, operation: Operation): Promise<Sandbox> {
  const { title } = source;
  assertNoCopyLeft(created);
  // A sandbox that had an engine before may have adopted existing data, which must not be deleted.
  const isNew = !created.engine;
  try {
    // `create` has emitted this stack's notices already.
    const prepared = await prepareStack(created, { signal: operation.signal });
    const stack = await applyStack(await assertApproved(prepared, { signal: operation.signal }), operation);
    const { sandbox } = stack;
    if (sandbox.origin === 'adopted') await assertNoDataInFolder(sandbox, operation);
    const report = await source.use(async ({ volumes, notCovered, uncopyable }) => {
      await assertVolumesExist(engineOf(sandbox), { title, volumes }, operation);
      // The sandbox has such folders already, with placeholders for their keys.
      const isWithheld = ({ key, volume }: DataVolume) =>
        isUntrusted(sandbox.id) &&
        isHostFolder(volume) &&
        holdsOnlySettings([volume], [key, basename(volume)]);
      const data = volumes.filter((volume) => !isWithheld(volume));
      const copied = await copyInto(stack, { title, volumes: data, leftOut: uncopyable }, operation);
      // The source's mounts are where the data that wasn't copied can be found.
      return notCovered.length > 0 ? { ...copied, notCovered } : copied;
    });
    // The copy's last steps can't be interrupted, and only here can their result be undone.
    operation.signal?.throwIfAborted();
    reportGaps(report, title, operation);
    step(operation, `Copied ${volumeList(report.copied)} from ${title}${pausedNote(report)}`);
    return readRecord(sandbox.id) ?? sandbox;
  } catch (error) {
    // Should this fail, the record keeps its engine, and `prune` finds what is left.
    if (isNew) await removeStack(readRecord(created.id) ?? created).catch(() => {});
    throw error;
  }
}

/** A folder that another tool made may have been in use, and a copy replaces all that a data folder holds. */
async function assertNoDataInFolder(sandbox: Sandbox, operation: Operation): Promise<void> {
  const own = (await ignoredWork(sandbox)).map((path) => join(sandbox.path, path));
  const { volumes } = await findSandboxVolumes(sandbox, operation);
  const used = volumes.find(
    ({ volume }) =>
      isHostFolder(volume) && own.some((path) => isInside(volume, path) || isInside(path, volume)),
  );
  if (!used) return;
  throw new KtrdrError('data-exists', `The copy would replace the data in ${used.volume}`, {
    hint: 'Move that folder away, or leave out --data-from.',
  });
}

export async function removeStack(sandbox: Sandbox): Promise<void> {
  const resources = await dockerResourcesOf(sandbox, {});
  await removeResources(engineOf(sandbox), 'container', resources.containers);
  await removeAllButContainers(sandbox, resources, {});
  saveRecord({ ...sandbox, engine: undefined });
}

/** Where a new sandbox takes its data from. */
export interface DataSource {
  /** The source's name in messages: `snapshot seeded`. */
  title: string;
  /** Runs `work` while no other command copies or changes the source. */
  use<T>(
    work: (layout: Pick<VolumeLayout, 'volumes' | 'notCovered' | 'uncopyable'>) => Promise<T>,
  ): Promise<T>;
}

/** Tries `main`, then the project's snapshots, then its sandboxes. A deleted sandbox with the new one's id is no source. */
async function findSource(
  project: Project,
  name: string,
  forId: string,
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
    const layout = () => {
      const { volumes, leftOut = [] } = requireSnapshot(repository, { name });
      return { volumes, uncopyable: leftOut, notCovered: [] };
    };
    return { title: `snapshot ${name}`, use: (work) => withSnapshot(id, operation, () => work(layout())) };
  }
  const sandbox = sandboxes.find((one) => one.id === name) ?? (await sandboxesNamed(sandboxes, name))[0];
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
        return work(await findSandboxVolumes(current, operation));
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
    ? await findComposeFiles(
        { gitDir: commonDir, path: folder },
        settings,
        await readComposeSettings({ path: folder }),
      )
    : [];
  if (!folder || ours.length === 0) {
    const message = 'This project has no main checkout with a Compose file';
    throw new KtrdrError('source-not-found', message, { hint: 'Name a snapshot or a sandbox instead.' });
  }
  // A file that is meant for sandboxes isn't the main checkout's, so Compose chooses wherever it can.
  const files = !settings.compose && defaultFilesIn(folder).length > 0 ? [] : ours;
  const model = await resolveOwnModel({ folder, files, env: callersEnvironment() }, operation);
  const { name, volumes = {} } = model;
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
        const containers = withDeclaredMounts(await listMounts({}, name, operation), model);
        // A sandbox has private copies of the folders that main mounts from elsewhere.
        const ownsOutside = (path: string) =>
          !isInside(path, folder) && !isInside(realPath(homePath('shared')), path);
        const checkout = { gitDir: commonDir, path: folder };
        const host = currentEndpoint().remoteHost ? undefined : { checkout, ownsOutside };
        const { dependencies } = settings;
        return work(
          await findVolumes(
            { engine: {}, project: name, containers, dependencies, host, declared },
            operation,
          ),
        );
      }),
  };
}

/** Adds the services that have no container, as their data is still in their volumes and folders. */
function withDeclaredMounts(present: ContainerMounts[], model: ComposeModel): ContainerMounts[] {
  const absent = Object.entries(model.services).filter(
    ([name]) => !present.some(({ service }) => service === name),
  );
  const declared = absent.map(([service, { volumes = [] }]) => ({
    service,
    name: service,
    image: '',
    mounts: volumes.flatMap(({ type, source, target, read_only }) => {
      const volume = type === 'volume' ? model.volumes?.[source ?? '']?.name : undefined;
      return source ? [{ type, volume, source, target, writable: !read_only }] : [];
    }),
  }));
  return [...present, ...declared];
}
