import { isAbsolute } from 'node:path';
import type { ComposeVolume } from '../../docker/model.ts';
import { homePath, isInside, realPath } from '../../system/files.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, Override, type Subject } from './draft.ts';

export function isolateVolumes(subject: Subject, draft: Draft): void {
  const { model, sandbox } = subject;
  const shared = sharedVolumes(subject);
  const volumes = Object.entries(model.volumes ?? {});
  for (const [key, volume] of volumes) {
    const sharedName = shared.get(key);
    if (sharedName) {
      // External, so that no `down -v` removes it.
      draft.set(['volumes', key], new Override({ name: sharedName, external: true }));
      const hint = isPlain(volume)
        ? undefined
        : "It has driver options, so make it first with 'docker volume create'.";
      draft.note('changed', `volume ${sharedName} is shared by all sandboxes, as 'share' asks`, hint);
      continue;
    }
    if (hasFixedName(volume, subject)) {
      // Keys that name one volume go on doing so.
      const [firstKey] = volumes.find(([, other]) => other.name === volume.name) ?? [key];
      const name = `${sandbox.id}_${firstKey}`;
      draft.set(['volumes', key], new Override({ ...volume, name, external: undefined }));
      const hint = `It starts empty. To use the same one everywhere, put 'share: [${key}]' in ktrdr.yaml.`;
      if (volume.external)
        draft.note('changed', `external volume ${volume.name} is replaced by the sandbox's own`, hint);
      else draft.note('own', `volume ${volume.name} → ${name}`);
    }
    noteDevice(key, volume, subject, draft);
  }
  for (const wanted of subject.share) {
    if (volumes.some(([key, { name }]) => wanted === key || wanted === name)) continue;
    draft.note('changed', `'share' lists ${wanted}, but this stack has no such volume`);
  }
  noteOutsideMounts(subject, draft);
}

export function hasFixedName(volume: ComposeVolume, { sandbox }: Pick<Subject, 'sandbox'>): boolean {
  return Boolean(volume.external) || !isOwnName(volume.name, sandbox);
}

/** The names of the volumes in `share:`, by their key in the Compose file. */
export function sharedVolumes({
  model,
  sandbox,
  share,
}: Pick<Subject, 'model' | 'sandbox' | 'share'>): Map<string, string> {
  const listed = Object.entries(model.volumes ?? {}).filter(
    ([key, { name }]) => share.includes(key) || share.includes(name),
  );
  const nameOf = (key: string, { name }: ComposeVolume) =>
    isOwnName(name, sandbox) ? `${sandbox.project}_shared_${key}` : name;
  return new Map(listed.map(([key, volume]) => [key, nameOf(key, volume)]));
}

/** The shared volumes that we may make. One made without its driver options would mislead the main checkout too. */
export function sharedVolumesToMake(subject: Pick<Subject, 'model' | 'sandbox' | 'share'>): string[] {
  return [...sharedVolumes(subject)].flatMap(([key, name]) =>
    isPlain(subject.model.volumes?.[key]) ? [name] : [],
  );
}

function isPlain({ driver = 'local', driver_opts }: Partial<ComposeVolume> = {}): boolean {
  return driver === 'local' && !driver_opts;
}

function noteDevice(
  key: string,
  { driver_opts: options }: ComposeVolume,
  { sandbox }: Subject,
  draft: Draft,
): void {
  const { device, type } = options ?? {};
  if (!device || type === 'tmpfs' || (isAbsolute(device) && isInside(sandbox.path, realPath(device)))) return;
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
      if (type !== 'bind' || meantFor.some((folder) => isInside(folder, realPath(source)))) continue;
      if (source.endsWith('/docker.sock')) {
        const message = `${name} mounts ${source}, so it sees the containers of every sandbox`;
        draft.note(
          'shared',
          message,
          'If it finds containers by label, have it filter on com.docker.compose.project.',
        );
      } else if (!read_only) {
        const message = `${name} can write to ${source}, which is outside the worktree, so all sandboxes share it`;
        draft.note(
          'shared',
          message,
          'Mount it read-only, move it into the repository, or use a named volume.',
        );
      } else if (sandbox.mainPath && isInside(sandbox.mainPath, realPath(source))) {
        const message = `${name} mounts ${source}, which is the main checkout's and not this branch's`;
        draft.note('shared', message, 'Write the path relative to the Compose file.');
      }
    }
  }
}
