import { createHash } from 'node:crypto';
import type { ComposeModel } from '../../docker/model.ts';
import type { Settings } from '../../project/settings.ts';
import { branchSettings } from '../../project/settings.ts';
import { isObject } from '../../system/state-file.ts';
import { mapHostPaths } from './host-paths.ts';
import { type Mask, maskFor } from './mask.ts';

/** A stack's definition, with one entry per setting. Secrets are masked, so it can be stored and shown. */
export type StackFingerprint = Record<string, { digest: string; shown: string }>;

export interface StackDefinition {
  model: ComposeModel;
  settings: Settings;
  /** The variables that Compose could have put into the model. */
  variables: NodeJS.ProcessEnv;
  realPath: (path: string) => string;
}

/** Everything that decides what applying the stack does to this machine, and what the gate checks. */
export function fingerprintStack({
  model,
  settings,
  variables,
  realPath,
}: StackDefinition): StackFingerprint {
  const definition = {
    // The engine follows symlinks, so an unchanged path can lead somewhere new.
    ...mapHostPaths(model, realPath),
    'ktrdr.yaml': branchSettings(settings),
  };
  const environments = Object.values(model.services).map((service) => service.environment ?? {});
  return Object.fromEntries(flatten(definition, [], maskFor([variables, ...environments])));
}

/** One line for each setting that was added (+), removed (-) or changed (~). */
export function stackChanges(before: StackFingerprint, after: StackFingerprint): string[] {
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  return names.flatMap((name) => {
    const [old, current] = [before[name], after[name]];
    if (old?.digest === current?.digest) return [];
    if (old && current) return `~ ${name}: ${old.shown} → ${current.shown}`;
    return `${old ? '-' : '+'} ${name}: ${(old ?? current)?.shown}`;
  });
}

function flatten(value: unknown, path: string[], mask: Mask): [string, StackFingerprint[string]][] {
  if (value === undefined) return [];
  const children = childrenOf(value);
  if (children.length > 0) return children.flatMap(([key, child]) => flatten(child, [...path, key], mask));
  // Quoting keeps a service named "api.environment" from passing as a part of "api".
  const name = path.map((key) => (/^[\w-]+$|^ktrdr\.yaml$/.test(key) ? key : JSON.stringify(key))).join('.');
  const digest = createHash('sha256').update(JSON.stringify(value)).digest('base64url');
  return [[name, { digest, shown: mask(value, path) }]];
}

/** Mounts and ports are keyed by their target, so that adding one doesn't show the others as changed. */
function childrenOf(value: unknown): [string, unknown][] {
  if (isObject(value)) return Object.entries(value);
  if (!Array.isArray(value) || !value.every(isObject)) return [];
  const targets = value.map(({ target }) =>
    typeof target === 'string' || typeof target === 'number' ? `${target}` : '',
  );
  const named = !targets.includes('') && new Set(targets).size === targets.length;
  return value.map((item, index) => [(named && targets[index]) || `${index}`, item]);
}
