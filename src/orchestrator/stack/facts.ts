import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { ComposeModel } from '../../docker/model.ts';
import type { Settings } from '../../project/settings.ts';
import { isObject } from '../../system/state-file.ts';
import { type Mask, maskFor } from './mask.ts';

/** A stack's definition, one setting an entry. It holds no secret, so it can be stored and shown. */
export type StackFacts = Record<string, { digest: string; shown: string }>;

export interface StackDefinition {
  model: ComposeModel;
  settings: Settings;
  /** The variables that Compose could have put into the model. */
  variables: NodeJS.ProcessEnv;
  realPath: (path: string) => string;
}

/** Everything that decides what applying the stack does to this machine, and what the gate checks. */
export function stackFacts({ model, settings, variables, realPath }: StackDefinition): StackFacts {
  const { compose, profiles, bind, env, shell, ready } = settings;
  const definition = {
    ...withRealPaths(model, realPath),
    'ktrdr.yaml': { compose, profiles, bind, env, shell, ready },
  };
  const environments = Object.values(model.services).map((service) => service.environment ?? {});
  return Object.fromEntries(flatten(definition, [], maskFor([variables, ...environments])));
}

/** One line for each setting that was added (+), removed (-) or changed (~). */
export function stackChanges(before: StackFacts, after: StackFacts): string[] {
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  return names.flatMap((name) => {
    const [old, current] = [before[name], after[name]];
    if (old?.digest === current?.digest) return [];
    if (old && current) return `~ ${name}: ${old.shown} → ${current.shown}`;
    return `${old ? '-' : '+'} ${name}: ${(old ?? current)?.shown}`;
  });
}

/** The engine follows symlinks, so a path that reads the same can lead somewhere new. */
function withRealPaths(original: ComposeModel, realPath: (path: string) => string): ComposeModel {
  const model = structuredClone(original);
  const real = (path: string) => (path.startsWith('/') ? realPath(path) : path);
  for (const { volumes = [], build } of Object.values(model.services)) {
    for (const mount of volumes) if (mount.type === 'bind') mount.source &&= real(mount.source);
    if (!build) continue;
    if (build.context?.startsWith('/')) build.dockerfile &&= real(resolve(build.context, build.dockerfile));
    build.context &&= real(build.context);
    const contexts = build.additional_contexts ?? {};
    for (const [name, path] of Object.entries(contexts)) contexts[name] = real(path);
  }
  for (const source of [model.secrets, model.configs].flatMap((sources) => Object.values(sources ?? {}))) {
    source.file &&= real(source.file);
  }
  for (const { driver_opts: options } of Object.values(model.volumes ?? {})) {
    if (options?.device) options.device = real(options.device);
  }
  return model;
}

function flatten(value: unknown, path: string[], mask: Mask): [string, StackFacts[string]][] {
  if (value === undefined) return [];
  const children = childrenOf(value);
  if (children.length > 0) return children.flatMap(([key, child]) => flatten(child, [...path, key], mask));
  // Quoting keeps a service named "api.environment" from passing as a part of "api".
  const name = path.map((key) => (/^[\w-]+$|^ktrdr\.yaml$/.test(key) ? key : JSON.stringify(key))).join('.');
  const digest = createHash('sha256').update(JSON.stringify(value)).digest('base64url');
  return [[name, { digest, shown: mask(value, path) }]];
}

/** Mounts and ports go by their target, so that adding one doesn't show the others as changed. */
function childrenOf(value: unknown): [string, unknown][] {
  if (isObject(value)) return Object.entries(value);
  if (!Array.isArray(value) || !value.every(isObject)) return [];
  const targets = value.map(({ target }) =>
    typeof target === 'string' || typeof target === 'number' ? `${target}` : '',
  );
  const named = !targets.includes('') && new Set(targets).size === targets.length;
  return value.map((item, index) => [(named && targets[index]) || `${index}`, item]);
}
