import { isAbsolute } from 'node:path';
import type { ComposeVolume } from '../../docker/model.ts';
import { isInside, realPath } from '../../system/files.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { boundFolder, branchPath, hostPathFor, leadsToMain } from './mounts.ts';
import { addToShare, isListed, type SharingInput } from './share.ts';

export function isolateVolumes(input: OverlayInput, draft: Draft): void {
  const { model, sandbox } = input;
  const shared = sharedVolumes(input);
  const volumes = Object.entries(model.volumes ?? {});
  for (const [key, volume] of volumes) {
    const sharedName = shared.get(key);
    if (sharedName) {
      // External, so that no `down -v` removes it.
      draft.set(['volumes', key], new Override({ name: sharedName, external: true }));
      const hint = isPlain(volume)
        ? undefined
        : "It has driver options, so make it first with 'docker volume create'.";
      const message = `volume ${sharedName} is shared by all sandboxes, as 'share' asks`;
      draft.note('changed', 'volume-shared', key, message, hint);
      continue;
    }
    // Keys that named the same volume still do.
    const [firstKey] = volumes.find(([, other]) => other.name === volume.name) ?? [key];
    const storage = !isListed(key, volume, input.share) && ownStorage(key, volume, input, draft);
    if (storage) {
      // A volume's options can't change, and one with the usual name may exist from a plain Compose call.
      const name = `${sandbox.id}_${firstKey}.own`;
      draft.set(['volumes', key], new Override({ ...volume, ...storage, name }));
      for (const [service, { volumes: mounts = [] }] of Object.entries(model.services))
        if (mounts.some(({ source }) => source === key)) draft.markReplaced(service, key, name);
    } else if (hasFixedName(volume, input)) {
      const name = `${sandbox.id}_${firstKey}`;
      draft.set(['volumes', key], new Override({ ...volume, name, external: undefined }));
      const hint = `It starts empty. To use the same one everywhere, ${addToShare(key)}.`;
      const message = `external volume ${volume.name} is replaced by the sandbox's own`;
      if (volume.external) draft.note('changed', 'volume-replaced', key, message, hint);
      else draft.note('own', 'volume-renamed', key, `volume ${volume.name} → ${name}`);
    }
  }
}

function hasFixedName(volume: ComposeVolume, { sandbox }: Pick<OverlayInput, 'sandbox'>): boolean {
  return Boolean(volume.external) || !isOwnName(volume.name, sandbox);
}

/** The names of the volumes in `share:`, by their key in the Compose file. */
export function sharedVolumes({ model, sandbox, share }: SharingInput): Map<string, string> {
  // One that only names a folder or a network share is shared by keeping its options.
  const listed = Object.entries(model.volumes ?? {}).filter(
    ([key, volume]) =>
      isListed(key, volume, share) && !(volume.driver_opts?.device && isOwnName(volume.name, sandbox)),
  );
  const nameOf = (key: string, { name }: ComposeVolume) =>
    isOwnName(name, sandbox) ? `${sandbox.project}_shared_${key}` : name;
  return new Map(listed.map(([key, volume]) => [key, nameOf(key, volume)]));
}

/** The shared volumes to create. Creating one without its driver options would break the main checkout too. */
export function sharedVolumesToCreate(input: SharingInput): string[] {
  return [...sharedVolumes(input)].flatMap(([key, name]) =>
    isPlain(input.model.volumes?.[key]) ? [name] : [],
  );
}

function isPlain({ driver = 'local', driver_opts }: Partial<ComposeVolume> = {}): boolean {
  return driver === 'local' && !driver_opts;
}

/** What replaces a volume's options where they keep its data in a folder, disk or network share that others use. */
function ownStorage(
  key: string,
  volume: ComposeVolume,
  input: OverlayInput,
  draft: Draft,
): Partial<ComposeVolume> | undefined {
  const folder = boundFolder(volume);
  if (folder) {
    const device = branchPath(folder, `volume ${key}`, input, draft) ?? hostPathFor(folder, input);
    return device === folder ? undefined : { driver_opts: { ...volume.driver_opts, device } };
  }
  const device = foreignDevice(key, volume, input);
  if (!device) return undefined;
  const message = `volume ${key} keeps its data in ${device}, so it is replaced by the sandbox's own`;
  draft.note(
    'changed',
    'volume-replaced',
    key,
    message,
    `It starts empty. To use the original, ${addToShare(key)}.`,
  );
  return { driver: undefined, driver_opts: undefined };
}

/** The folder, disk or network share in a volume's options, if the sandbox must not use it. */
export function foreignDevice(key: string, volume: ComposeVolume, input: SharingInput): string | undefined {
  const { device, type } = volume.driver_opts ?? {};
  if (!device || isListed(key, volume, input.share)) return undefined;
  if (boundFolder(volume)) return leadsToMain(device, input) ? device : undefined;
  const isOwn = type === 'tmpfs' || (isAbsolute(device) && isInside(input.sandbox.path, realPath(device)));
  return !isOwn && isWritten(key, input) ? device : undefined;
}

function isWritten(key: string, { model }: SharingInput): boolean {
  const mounts = Object.values(model.services).flatMap(({ volumes = [] }) => volumes);
  return mounts.some(({ type, source, read_only }) => type === 'volume' && source === key && !read_only);
}
