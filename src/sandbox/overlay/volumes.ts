import { isAbsolute } from 'node:path';
import type { ComposeVolume } from '../../docker/model.ts';
import { homePath, isInside, realPath } from '../../system/files.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';

export type SharingInput = Pick<OverlayInput, 'model' | 'sandbox' | 'share'>;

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
    if (hasFixedName(volume, input)) {
      // Keys that named the same volume still do.
      const [firstKey] = volumes.find(([, other]) => other.name === volume.name) ?? [key];
      const name = `${sandbox.id}_${firstKey}`;
      draft.set(['volumes', key], new Override({ ...volume, name, external: undefined }));
      const hint = `It starts empty. To use the same one everywhere, put 'share: [${key}]' in ktrdr.yaml.`;
      const message = `external volume ${volume.name} is replaced by the sandbox's own`;
      if (volume.external) draft.note('changed', 'volume-replaced', key, message, hint);
      else draft.note('own', 'volume-renamed', key, `volume ${volume.name} → ${name}`);
    }
    noteDevice(key, volume, input, draft);
  }
  for (const wanted of input.share) {
    if (volumes.some(([key, { name }]) => wanted === key || wanted === name)) continue;
    const message = `'share' lists ${wanted}, but this stack has no such volume`;
    draft.note('changed', 'share-unknown', wanted, message);
  }
  noteOutsideMounts(input, draft);
}

export function hasFixedName(volume: ComposeVolume, { sandbox }: Pick<OverlayInput, 'sandbox'>): boolean {
  return Boolean(volume.external) || !isOwnName(volume.name, sandbox);
}

/** The names of the volumes in `share:`, by their key in the Compose file. */
export function sharedVolumes({ model, sandbox, share }: SharingInput): Map<string, string> {
  const listed = Object.entries(model.volumes ?? {}).filter(
    ([key, { name }]) => share.includes(key) || share.includes(name),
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

function noteDevice(
  key: string,
  { driver_opts: options }: ComposeVolume,
  { sandbox }: OverlayInput,
  draft: Draft,
): void {
  const { device, type } = options ?? {};
  if (!device || type === 'tmpfs' || (isAbsolute(device) && isInside(sandbox.path, realPath(device)))) return;
  const message = `volume ${key} keeps its data in ${device}, which all sandboxes share`;
  const hint = 'Drop its driver_opts, or point it into the worktree.';
  draft.note('shared', 'device-shared', key, message, hint);
}

function noteOutsideMounts({ model, sandbox }: OverlayInput, draft: Draft): void {
  const meantFor = [sandbox.path, realPath(homePath('shared'))];
  for (const [name, { volumes = [] }] of Object.entries(model.services)) {
    for (const { type, source = '', read_only } of volumes) {
      if (type !== 'bind' || meantFor.some((folder) => isInside(folder, realPath(source)))) continue;
      if (source.endsWith('/docker.sock')) {
        const message = `${name} mounts ${source}, so it sees the containers of every sandbox`;
        const hint = 'If it finds containers by label, have it filter on com.docker.compose.project.';
        draft.note('shared', 'socket-shared', name, message, hint);
      } else if (!read_only) {
        const message = `${name} can write to ${source}, which is outside the worktree, so all sandboxes share it`;
        const hint = 'Mount it read-only, move it into the repository, or use a named volume.';
        draft.note('shared', 'mount-shared', source, message, hint);
      } else if (sandbox.mainPath && isInside(sandbox.mainPath, realPath(source))) {
        const message = `${name} mounts ${source}, which is the main checkout's and not this branch's`;
        const hint = 'Write the path relative to the Compose file.';
        draft.note('shared', 'mount-of-main', source, message, hint);
      }
    }
  }
}
