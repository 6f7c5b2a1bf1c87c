// A sandbox's Docker resources. They are found by label, so none of this needs a Compose file.
import { COMPOSE_PROJECT, SANDBOX } from '../../docker/labels.ts';
import {
  anonymousVolumesOf,
  listResources,
  type ResourceKind,
  removeResources,
} from '../../docker/resources.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { engineOf, isOwnName, type Sandbox } from '../record/sandbox.ts';
import { saveRecord } from '../record/store.ts';

export interface DockerResources {
  containers: string[];
  networks: string[];
  volumes: string[];
  anonymousVolumes: string[];
  images: string[];
}

/** Tolerates an unreachable engine if the sandbox never started. It still asks, as plain Compose may have run. */
export async function dockerResourcesOf(sandbox: Sandbox, operation: Operation): Promise<DockerResources> {
  try {
    return await askEngine(sandbox, operation);
  } catch (error) {
    if (sandbox.engine || !hasCode(error, 'docker-unreachable', 'docker-failed', 'program-missing'))
      throw error;
    return { containers: [], networks: [], volumes: [], anonymousVolumes: [], images: [] };
  }
}

async function askEngine(sandbox: Sandbox, operation: Operation): Promise<DockerResources> {
  const labels = { [COMPOSE_PROJECT]: sandbox.id, [SANDBOX]: sandbox.id };
  const list = (kind: ResourceKind) => listResources(engineOf(sandbox), kind, labels, operation);
  const [containers, networks, volumes, images] = await Promise.all([
    list('container'),
    list('network'),
    list('volume'),
    list('image'),
  ]);
  // Compose run without the overlay puts the sandbox's label on fixed names, which the main checkout uses too.
  const isOurs = (name: string) => isOwnName(name, sandbox);
  return {
    containers,
    networks: networks.filter(isOurs),
    volumes: volumes.filter(isOurs),
    anonymousVolumes: await anonymousVolumes(sandbox, containers, operation),
    images: images.filter((image) => isOurs(image) || !image.includes(':')),
  };
}

export async function recordAnonymousVolumes(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  const ofServices = { [COMPOSE_PROJECT]: sandbox.id };
  const containers = await listResources(engineOf(sandbox), 'container', ofServices, operation);
  return saveRecord({ ...sandbox, anonymousVolumes: await anonymousVolumes(sandbox, containers, operation) });
}

/** Call it once the containers are gone. */
export async function removeAllButContainers(
  sandbox: Sandbox,
  resources: DockerResources,
  operation: Operation,
): Promise<void> {
  await Promise.all([
    removeVolumes(sandbox, resources, operation),
    removeResources(engineOf(sandbox), 'network', resources.networks, operation),
    removeUnlessInUse(sandbox, 'image', resources.images, operation),
  ]);
}

export async function removeVolumes(
  sandbox: Sandbox,
  resources: DockerResources,
  operation: Operation,
): Promise<void> {
  await removeResources(engineOf(sandbox), 'volume', resources.volumes, operation);
  // `volumes_from` can bring in another container's anonymous volume. That one is in use, and stays.
  await removeUnlessInUse(sandbox, 'volume', resources.anonymousVolumes, operation);
}

async function removeUnlessInUse(
  sandbox: Sandbox,
  kind: ResourceKind,
  names: string[],
  operation: Operation,
): Promise<void> {
  try {
    await removeResources(engineOf(sandbox), kind, names, operation);
  } catch (error) {
    if (!hasCode(error, 'docker-failed')) throw error;
    notice(operation, {
      code: 'resource-in-use',
      subject: kind,
      message: `Something else uses one of the sandbox's ${kind}s, so it was left. ${messageOf(error)}`,
    });
  }
}

async function anonymousVolumes(
  sandbox: Sandbox,
  containers: string[],
  operation: Operation,
): Promise<string[]> {
  const mounted = await anonymousVolumesOf(engineOf(sandbox), containers, operation);
  return [...new Set([...sandbox.anonymousVolumes, ...mounted])];
}
