import type { ComposeVolume } from '../../docker/model.ts';
import { isInside, realPath } from '../../system/files.ts';
import { homePath } from '../../system/home.ts';
import { type Draft, isOwnName, Override, type Subject } from './draft.ts';

export function isolateVolumes(subject: Subject, draft: Draft): void {
  const { model, sandbox } = subject;
  const shared = sharedVolumes(subject);
  for (const [key, volume] of Object.entries(model.volumes ?? {})) {
    const sharedName = shared.get(key);
    if (sharedName) {
      // External, so that no `down -v` removes it.
      draft.set(['volumes', key], new Override({ name: sharedName, external: true }));
      draft.note('changed', `volume ${sharedName} is shared by all sandboxes, as 'share' asks`);
      continue;
    }
    if (hasFixedName(volume, subject)) {
      const name = `${sandbox.id}_${key}`;
      draft.set(['volumes', key], new Override({ ...volume, name, external: undefined }));
      const hint = `It starts empty. To use the same one everywhere, put 'share: [${key}]' in ktrdr.yaml.`;
      if (volume.external)
        draft.note('changed', `external volume ${volume.name} is replaced by the sandbox's own`, hint);
      else draft.note('own', `volume ${volume.name} → ${name}`);
    }
    noteDevice(key, volume, subject, draft);
  }
  noteOutsideMounts(subject, draft);
}

export function hasFixedName(volume: ComposeVolume, { sandbox }: Pick<Subject, 'sandbox'>): boolean {
  return Boolean(volume.external) || !isOwnName(volume.name, sandbox);
}

/** The names of the volumes in `share:`, by their key in the Compose file. */
export function sharedVolumes({ model, sandbox, share }: Omit<Subject, 'bind'>): Map<string, string> {
  const listed = Object.entries(model.volumes ?? {}).filter(
    ([key, { name }]) => share.includes(key) || share.includes(name),
  );
  const nameOf = (key: string, { name }: ComposeVolume) =>
    isOwnName(name, sandbox) ? `${sandbox.project}_shared_${key}` : name;
  return new Map(listed.map(([key, volume]) => [key, nameOf(key, volume)]));
}

function noteDevice(
  key: string,
  { driver_opts: options }: ComposeVolume,
  { sandbox }: Subject,
  draft: Draft,
): void {
  const { device, type } = options ?? {};
  if (!device || type === 'tmpfs' || isInside(sandbox.path, realPath(device))) return;
  draft.note(
    'shared',
    `volume ${key} keeps its data in ${device}, which all sandboxes share`,
    'Drop its driver_opts, or point it into the worktree.',
  );
}

function noteOutsideMounts({ model, sandbox }: Subject, draft: Draft): void {
  const meantFor = [sandbox.path, realPath(homePath('shared'))];
  for (const [name, { volumes = [] }] of Object.entries(model.services)) {
    for (const { type, source = '', read_only } of volumes) {
      if (type !== 'bind' || read_only || meantFor.some((folder) => isInside(folder, realPath(source))))
        continue;
      const message = `${name} can write to ${source}, which is outside the worktree, so all sandboxes share it`;
      draft.note(
        'shared',
        message,
        'Mount it read-only, move it into the repository, or use a named volume.',
      );
    }
  }
}
