import { inspectServiceContainers } from '../../docker/containers.ts';
import type { Engine } from '../../docker/engine.ts';
import { COMPOSE_PROJECT } from '../../docker/labels.ts';
import { listResources } from '../../docker/resources.ts';
import { inspectVolumes } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { engineOf, isOwnName, type Sandbox, statePath } from '../record/sandbox.ts';
import { type Layout, layoutOf, type Mounter, mounterOf, namedByLabel } from './layout.ts';
import type { DataVolume } from './snapshot.ts';

const FORMAT_VERSION = 1;

interface Subject {
  engine: Engine;
  /** The Compose project. */
  project: string;
  /** Volumes that count as its own though they have no label: a main checkout's external ones. */
  declared?: DataVolume[];
  /** Which of the volumes with its label are its own. Default: all. */
  owns?: (volume: string) => boolean;
}

/** The data that a sandbox has, also in anonymous volumes whose containers `down` removed. */
export function surveySource(sandbox: Sandbox, operation: Operation): Promise<Layout> {
  return survey(subjectOf(sandbox), operation, rememberMounts(sandbox, operation));
}

/** The volumes that a sandbox will start on. An anonymous one without its container is never used again. */
export function surveyTarget(sandbox: Sandbox, operation: Operation): Promise<Layout> {
  return survey(subjectOf(sandbox), operation);
}

export async function survey(
  subject: Subject,
  operation: Operation,
  finding = mountersOf(subject, operation),
): Promise<Layout> {
  const { engine, project, declared = [], owns = () => true } = subject;
  const listing = listResources(engine, 'volume', { [COMPOSE_PROJECT]: project }, operation);
  const [mounters, labelled] = await Promise.all([finding, listing]);
  const mounted = mounters.flatMap(({ mounts }) => mounts.flatMap(({ Name }) => Name ?? []));
  const existing = await inspectVolumes(
    engine,
    [...labelled, ...mounted, ...declared.map(({ volume }) => volume)],
    operation,
  );
  const own = existing.filter(({ Name }) => labelled.includes(Name) && owns(Name)).flatMap(namedByLabel);
  return layoutOf(mounters, [...declared, ...own], existing);
}

/** Only its container says where an anonymous volume belongs, so `down` has that noted first. */
export async function rememberMounts(sandbox: Sandbox, operation: Operation): Promise<Mounter[]> {
  const file = statePath(sandbox.id, 'mounts.json');
  const present = await mountersOf(subjectOf(sandbox), operation);
  const earlier = readState<{ mounters: Mounter[] }>(file, FORMAT_VERSION)?.mounters ?? [];
  const stillCounts = ({ service }: Mounter) =>
    sandbox.services.some(({ name }) => name === service) &&
    !present.some((other) => other.service === service);
  const mounters = [...present, ...earlier.filter(stillCounts)];
  writeState(file, FORMAT_VERSION, { mounters });
  return mounters;
}

async function mountersOf({ engine, project }: Subject, operation: Operation): Promise<Mounter[]> {
  return (await inspectServiceContainers(engine, project, operation)).map(mounterOf);
}

function subjectOf(sandbox: Sandbox): Subject {
  // A Compose call that skipped the overlay puts the sandbox's label on a fixed name that others use too.
  return { engine: engineOf(sandbox), project: sandbox.id, owns: (volume) => isOwnName(volume, sandbox) };
}
