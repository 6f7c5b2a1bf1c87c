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
  /** What the model doesn't show: the shell's variables that it uses, and the values that come from other files. */
  origins?: { shell: string[]; outside: Record<string, string> };
}

/** Everything that decides what applying the stack does to this machine, and what the gate checks. */
export function fingerprintStack({
  model,
  settings,
  variables,
  realPath,
  origins,
}: StackDefinition): StackFingerprint {
  const definition = {
    // The engine follows symlinks, so an unchanged path can lead somewhere new.
    ...mapHostPaths(model, realPath),
    'ktrdr.yaml': branchSettings(settings),
  };
  const environments = Object.values(model.services).map((service) => service.environment ?? {});
  return Object.fromEntries([
    ...flatten(definition, [], maskFor([variables, ...environments])),
    ...(origins?.shell ?? []).flatMap((name) =>
      flatten(true, ['shell', name], () => 'a variable of your shell'),
    ),
    ...Object.entries(origins?.outside ?? {}).flatMap(([name, words]) =>
      flatten(words, ['outside', name], () => "a value from outside the sandbox's folder"),
    ),
  ]);
}

/** One line for each setting that was added (+), removed (-) or changed (~). `below` limits it to those paths. */
export function stackChanges(
  before: StackFingerprint,
  after: StackFingerprint,
  below?: string[][],
): string[] {
  const prefixes = below?.map((path) => `${nameOf(path)}.`);
  const isWanted = (name: string) => prefixes?.some((prefix) => `${name}.`.startsWith(prefix)) ?? true;
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].filter(isWanted).sort();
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
  const digest = createHash('sha256').update(JSON.stringify(value)).digest('base64url');
  return [[nameOf(path), { digest, shown: mask(value, path) }]];
}

/** Quoting keeps a service named "api.environment" from passing as a part of "api". */
function nameOf(path: string[]): string {
  return path.map((key) => (/^[\w-]+$|^ktrdr\.yaml$/.test(key) ? key : JSON.stringify(key))).join('.');
}

/** Mounts and ports are keyed by their target, so that adding one doesn't show the others as changed. */
export function childrenOf(value: unknown): [string, unknown][] {
  if (isObject(value)) return Object.entries(value);
  if (!Array.isArray(value) || !value.every(isObject)) return [];
  const targets = value.map(({ target }) =>
    typeof target === 'string' || typeof target === 'number' ? `${target}` : '',
  );
  const named = !targets.includes('') && new Set(targets).size === targets.length;
  return value.map((item, index) => [(named && targets[index]) || `${index}`, item]);
}
