import { posix, relative, resolve } from 'node:path';
import {
  activeServices,
  type ComposeModel,
  type ComposeService,
  mayBeJob,
  serviceHostNames,
} from '../../docker/model.ts';
import { holdsDependencies } from '../../project/dependencies.ts';
import { isInside } from '../../system/files.ts';
import type { Checkout } from './checkout.ts';
import type { CodeService } from './infer.ts';

/** The services whose working folder is mounted from the checkout at `root`. */
export function codeServices(
  model: ComposeModel,
  profiles: readonly string[],
  root: string,
  { read }: Checkout,
): CodeService[] {
  const hosts = serviceHostNames(model);
  return activeServices(model, profiles).flatMap((name) => {
    const service = model.services[name] ?? {};
    const { volumes = [], environment = {} } = service;
    const dockerfile = dockerfileOf(service, root, read);
    const workdir = service.working_dir ?? [...dockerfile.matchAll(/^WORKDIR +(\/\S*)/gim)].at(-1)?.[1];
    const mount = volumes.find(({ type, target }) => type === 'bind' && workdir && isInside(target, workdir));
    if (!workdir || !mount?.source || !isInside(root, mount.source) || mayBeJob(model, name)) return [];
    const namesService = (value: string | null) =>
      hosts.includes(URL.parse(value ?? '')?.hostname || (value ?? ''));
    return {
      name,
      folder: posix.join(relative(root, mount.source), posix.relative(mount.target, workdir)),
      image: [service.image, ...(dockerfile.match(/^FROM .*/gim) ?? [])].join('\n'),
      hasOwnEnvironment:
        Object.values(environment).some(namesService) ||
        volumes.some(({ target }) => holdsDependencies(target, [])),
    };
  });
}

function dockerfileOf({ build }: ComposeService, root: string, read: Checkout['read']): string {
  if (!build) return '';
  const { context = root, dockerfile = 'Dockerfile', dockerfile_inline } = build;
  return dockerfile_inline ?? read(relative(root, resolve(context, dockerfile))) ?? '';
}
