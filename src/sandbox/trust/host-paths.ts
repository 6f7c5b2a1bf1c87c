import { resolve } from 'node:path';
import type { ComposeModel } from '../../docker/model.ts';

/** Every path of this machine that the engine would read for the stack. */
export function hostPaths(model: ComposeModel): string[] {
  const paths: string[] = [];
  mapHostPaths(model, (path) => {
    paths.push(path);
    return path;
  });
  return paths;
}

/** A copy of the model, with each of its host paths replaced. */
export function mapHostPaths(original: ComposeModel, replace: (path: string) => string): ComposeModel {
  const model = structuredClone(original);
  // Anything else is a volume's name, a URL or an image.
  const mapped = (path: string) => (path.startsWith('/') ? replace(path) : path);
  for (const { volumes = [], build } of Object.values(model.services)) {
    for (const mount of volumes) mount.source &&= mapped(mount.source);
    if (!build) continue;
    if (build.context?.startsWith('/')) build.dockerfile &&= mapped(resolve(build.context, build.dockerfile));
    build.context &&= mapped(build.context);
    const contexts = build.additional_contexts ?? {};
    for (const [name, path] of Object.entries(contexts)) contexts[name] = mapped(path);
  }
  for (const source of [model.secrets, model.configs].flatMap((sources) => Object.values(sources ?? {}))) {
    source.file &&= mapped(source.file);
  }
  for (const { driver_opts: options } of Object.values(model.volumes ?? {})) {
    if (options?.device) options.device = mapped(options.device);
  }
  return model;
}
