// Docker resolves a mount's source again whenever it restarts a container, and nothing can check it first. So where
// untrusted code could put a symlink in a source's place, Docker's restarts are off, and the gate does them.
import { type ComposeModel, type ComposeMount, restartPolicyOf, serviceNamed } from '../../docker/model.ts';
import { isInside, realPath } from '../../system/files.ts';
import { privatePath } from '../record/private-mounts.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { boundFolder, hostPathFor, inSandbox, isolatedMounts, privateOriginals } from './mounts.ts';
import type { SharingInput } from './share.ts';

interface HostMount {
  source: string;
  writable: boolean;
}

export function disableUncheckedRestarts(input: OverlayInput, draft: Draft): void {
  for (const name of servicesRestartedByGate(input)) {
    draft.setInService(name, ['restart'], 'no');
    if (input.model.services[name]?.deploy?.restart_policy)
      draft.setInService(name, ['deploy', 'restart_policy'], new Override({ condition: 'none' }));
    const message = `${name} is restarted only while 'up' waits, as untrusted code could replace one of its mounts with a symlink`;
    draft.note('changed', 'restart-limited', name, message, "If it stops later, run 'ktrdr sandbox up'.");
  }
}

/** The services whose restart policy Docker isn't given. */
export function servicesRestartedByGate(input: SharingInput): string[] {
  return servicesWithReplaceableMounts(input).filter((name) => restartPolicyOf(input.model, name));
}

/** The services of an untrusted sandbox that mount a path below its folder, or below a writable mount. */
export function servicesWithReplaceableMounts(input: SharingInput): string[] {
  const services = mountsByService(input);
  const folders = [...new Set([input.sandbox.path, ...writableFolders(services)])];
  return [...services]
    .filter(([, mounts]) => mounts.some(({ source }) => folders.some((folder) => isBelow(folder, source))))
    .map(([name]) => name);
}

/** An untrusted sandbox's mounts below a folder that other stacks write to as well. */
export function nestedSharedMounts(input: SharingInput): { source: string; folder: string }[] {
  const { id, path } = input.sandbox;
  const isShared = (source: string) => ![path, privatePath(id, '/')].some((own) => isInside(own, source));
  const services = mountsByService(input);
  const sources = [...services.values()].flat().map(({ source }) => source);
  return writableFolders(services)
    .filter(isShared)
    .flatMap((folder) =>
      sources
        .filter((source) => isShared(source) && isBelow(folder, source))
        .map((source) => ({ source, folder })),
    );
}

/** Empty for a trusted sandbox. */
function mountsByService(input: SharingInput): Map<string, HostMount[]> {
  if (!input.closed) return new Map();
  const originals = privateOriginals(input);
  return new Map(
    Object.keys(input.model.services).map((name) => [name, declaredMountsOf(input, name, originals)]),
  );
}

function writableFolders(services: Map<string, HostMount[]>): string[] {
  return [...services.values()].flat().flatMap(({ source, writable }) => (writable ? source : []));
}

function isBelow(folder: string, source: string): boolean {
  return [source, realPath(source)].some((path) => path !== folder && isInside(folder, path));
}

/** The paths of this machine that the engine resolves when it starts the service. */
export function declaredMountsOf(
  input: SharingInput,
  service: string,
  originals = privateOriginals(input),
): HostMount[] {
  const { model, sandbox } = input;
  const sourceOf = ({ type, source = '' }: ComposeMount) => {
    if (type === 'bind') return source;
    const volume = type === 'volume' ? model.volumes?.[source] : undefined;
    const folder = volume && boundFolder(volume);
    return folder && hostPathFor(folder, input, originals);
  };
  return withVolumeSources(model, service).flatMap((name) => {
    const { volumes = [], secrets = [], configs = [] } = model.services[name] ?? {};
    const files = [
      ...secrets.flatMap(({ source }) => model.secrets?.[source]?.file ?? []),
      ...configs.flatMap(({ source }) => model.configs?.[source]?.file ?? []),
    ];
    return [
      ...isolatedMounts(volumes, input, originals).flatMap((mount) => {
        const source = sourceOf(mount);
        return source ? [{ source, writable: !mount.read_only }] : [];
      }),
      ...files.map((file) => ({ source: inSandbox(file, sandbox), writable: false })),
    ];
  });
}

/** The service, and those whose mounts it inherits through `volumes_from`. */
function withVolumeSources(model: ComposeModel, service: string): string[] {
  const names = new Set([service]);
  for (const name of names) {
    for (const reference of model.services[name]?.volumes_from ?? []) {
      const [first = '', second = ''] = reference.split(':');
      names.add((first === 'container' && serviceNamed(model, second)) || first);
    }
  }
  return [...names];
}
