// Keeps the credentials outside an untrusted sandbox's folder from its services and builds.
import { join, relative } from 'node:path';
import type { ComposeMount } from '../../docker/model.ts';
import { isInside, realPath } from '../../system/files.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { boundFolder } from './mounts.ts';

export function withholdCredentials({ model, sandbox, withheld }: OverlayInput, draft: Draft): void {
  if (!withheld) return;
  const { values, paths } = withheld;
  for (const { at, name, placeholder } of values) draft.set(['services', ...at, name], placeholder);
  for (const kind of ['secrets', 'configs'] as const) {
    for (const [key, { file = '' }] of Object.entries(model[kind] ?? {}))
      if (paths[file]) draft.set([kind, key, 'file'], paths[file]);
  }
  for (const [name, { volumes = [], build }] of Object.entries(model.services)) {
    if (build && 'ssh' in build && withheld.ssh) draft.setInService(name, ['build', 'ssh'], new Override([]));
    const covers = volumes.flatMap(({ type, source = '', target, read_only }) => {
      const volume = type === 'volume' ? model.volumes?.[source] : undefined;
      const empty = paths[(volume && boundFolder(volume)) ?? source];
      if (empty) return [readOnly(empty, target)];
      if (type !== 'bind') return [];
      // A clone's git folder names programs that the user's own git runs.
      const real = realPath(source);
      const exposesGit = !read_only && isInside(sandbox.path, real) && isInside(real, sandbox.commonDir);
      return exposesGit ? [readOnly(sandbox.commonDir, join(target, relative(real, sandbox.commonDir)))] : [];
    });
    for (const cover of covers) draft.mount(name, cover);
  }
}

function readOnly(source: string, target: string): ComposeMount {
  return { type: 'bind', source, target, read_only: true };
}
