// Containers that are never started, and exist only to mount volumes.
import type { Operation } from '../system/operation.ts';
import { api, apiStream, CONFLICT, NOT_FOUND } from './api.ts';
import { removeContainer } from './containers.ts';
import { docker, type Engine } from './engine.ts';
import { imageId } from './images.ts';
import {
  COMPOSE_CONFIG_HASH,
  COMPOSE_NUMBER,
  COMPOSE_ONE_OFF,
  COMPOSE_PROJECT,
  COMPOSE_SERVICE,
  PLACEHOLDER,
} from './labels.ts';
import type { Mount } from './mounts.ts';

/** Any real image would be kept from `docker rmi` for as long as the container exists. */
const EMPTY_IMAGE = 'ktrdr-empty';
const EMPTY_TAR = '\0'.repeat(1024);

type VolumeMount = Pick<Mount, 'volume' | 'target' | 'writable'>;

interface Placeholder {
  name: string;
  labels: Record<string, string>;
}

/** `docker volume prune` spares the volumes that any container mounts. Does nothing if the name is taken. */
export function protectVolumes(
  engine: Engine,
  { volumes, ...placeholder }: Placeholder & { volumes: readonly string[] },
  operation: Operation,
): Promise<void> {
  const mounts = volumes.map((volume, index) => ({ volume, target: `/${index}`, writable: false }));
  return createPlaceholder(engine, placeholder, mounts, operation);
}

/**
 * Compose gives a new container the anonymous volumes of the one that it replaces, and has no other way to reuse them.
 * This creates an outdated container of the service, for the next `up` to replace.
 */
export function createPredecessor(
  engine: Engine,
  { project, service, replica }: { project: string; service: string; replica: number },
  mounts: readonly VolumeMount[],
  operation: Operation,
): Promise<void> {
  const labels = {
    [COMPOSE_PROJECT]: project,
    [COMPOSE_SERVICE]: service,
    [COMPOSE_NUMBER]: String(replica),
    [COMPOSE_ONE_OFF]: 'False',
    [COMPOSE_CONFIG_HASH]: 'outdated',
    [PLACEHOLDER]: 'true',
  };
  return createPlaceholder(engine, { name: `${project}-${service}-${replica}`, labels }, mounts, operation);
}

async function createPlaceholder(
  engine: Engine,
  { name, labels }: Placeholder,
  mounts: readonly VolumeMount[],
  { signal }: Operation,
): Promise<void> {
  if (!(await imageId(engine, EMPTY_IMAGE, { signal })))
    await docker(engine, ['import', '-', EMPTY_IMAGE], { input: EMPTY_TAR, signal });
  const Mounts = mounts.map(({ volume, target, writable }) => ({
    Type: 'volume',
    Source: volume,
    Target: target,
    ReadOnly: !writable,
    VolumeOptions: { NoCopy: true },
  }));
  const body = { ...neverStarted(EMPTY_IMAGE, labels), HostConfig: { Mounts, NetworkMode: 'none' } };
  await api(engine, 'POST /containers/create', { query: { name }, body, allow: [CONFLICT], signal });
}

/** Whether the image has a file or a folder at `path`. It needs no shell there. */
export async function imageHasPath(
  engine: Engine,
  { image, path, labels }: { image: string; path: string; labels: Record<string, string> },
  { signal }: Operation,
): Promise<boolean> {
  const body = neverStarted(image, { ...labels, [COMPOSE_PROJECT]: '' });
  const { Id = '' } = (await api<{ Id: string }>(engine, 'POST /containers/create', { body })) ?? {};
  try {
    const options = { query: { path }, allow: [NOT_FOUND], signal };
    return (await apiStream(engine, `HEAD /containers/${Id}/archive`, options))?.resume() !== undefined;
  } finally {
    await removeContainer(engine, Id, { volumes: true });
  }
}

function neverStarted(image: string, labels: Record<string, string>): object {
  return { Image: image, Labels: labels, Entrypoint: ['never-started'] };
}
