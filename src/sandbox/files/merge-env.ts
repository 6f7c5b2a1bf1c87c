// A three-way merge of env files, by variable. A merge by lines would conflict whenever both sides add to the end.
import { createHash } from 'node:crypto';
import { type DotenvEntry, dotenvEntries } from '../../system/dotenv.ts';

/** A digest of each variable's definition. It shows what changed, and holds no secret. */
export type EnvBase = Record<string, string>;

export interface EnvMerge {
  text: string;
  /** The base for the next merge. */
  base: EnvBase;
  /** The variables that were added, changed or removed. */
  updated: string[];
  /** Those that both sides changed. Ours stay. */
  conflicts: string[];
  /** Those that `mayTake` refused. They stay due. */
  withheld: string[];
}

interface Sides {
  base: EnvBase;
  ours: string;
  theirs: string;
}

export function mergeEnv(sides: Sides, mayTake: (name: string) => boolean = () => true): EnvMerge {
  const digests = (table: EnvBase) => new Map(Object.entries(table));
  const [base, ours, theirs] = [
    digests(sides.base),
    digests(envBaseOf(sides.ours)),
    digests(envBaseOf(sides.theirs)),
  ];
  const due = [...new Set([...theirs.keys(), ...base.keys()])].filter(
    (name) => theirs.get(name) !== base.get(name) && theirs.get(name) !== ours.get(name),
  );
  const withheld = due.filter((name) => !mayTake(name));
  const conflicts = due.filter((name) => mayTake(name) && ours.get(name) !== base.get(name));
  const updated = due.filter((name) => mayTake(name) && ours.get(name) === base.get(name));

  const next = new Map(theirs);
  for (const name of withheld) next.set(name, base.get(name) ?? '');
  const text = updated.length > 0 ? withTheirs(sides, new Set(updated)) : sides.ours;
  return {
    text,
    base: Object.fromEntries([...next].filter(([, digest]) => digest)),
    updated,
    conflicts,
    withheld,
  };
}

export function envBaseOf(text: string): EnvBase {
  const definitions = new Map<string, string>();
  for (const { name, definition } of dotenvEntries(text))
    if (name) definitions.set(name, `${definitions.get(name) ?? ''}${definition}\n`);
  const digest = (definition: string) =>
    createHash('sha256').update(definition).digest('base64url').slice(0, 22);
  return Object.fromEntries([...definitions].map(([name, definition]) => [name, digest(definition)]));
}

/** A new variable follows the one that it follows in their file, since a value can use only earlier variables. */
function withTheirs({ ours, theirs }: Sides, names: ReadonlySet<string>): string {
  const lineEnd = ours.includes('\r\n') ? '\r\n' : '\n';
  // With a line end before it, the first entry is like any other.
  const entries = dotenvEntries(lineEnd + ours);
  const outdated = new Set(entries.filter(({ name }) => name && names.has(name)));
  let previous: DotenvEntry | undefined;
  for (const entry of dotenvEntries(theirs).filter(({ name }) => name)) {
    const same = entries.find(
      (other) => other.name === entry.name && (outdated.has(other) || !names.has(other.name ?? '')),
    );
    if (!names.has(entry.name ?? '')) {
      previous = same ?? previous;
      continue;
    }
    const added = {
      ...entry,
      lead: same?.lead ?? lineEnd,
      definition: entry.definition.replaceAll('\n', lineEnd),
    };
    if (same) entries.splice(entries.indexOf(same), 1, added);
    else entries.splice(previous ? entries.indexOf(previous) + 1 : 0, 0, added);
    previous = added;
  }
  const kept = entries.filter((entry) => !outdated.has(entry));
  return kept
    .map(({ lead, definition }) => lead + definition)
    .join('')
    .replace(/^\r?\n/, '');
}
