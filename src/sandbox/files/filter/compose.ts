// What two checkouts would share of a Compose file: the project's name, fixed names of containers, volumes and networks,
// built images, host ports and outside mounts. They become what the overlay gives, so Compose finds the same with or without it.
import { posix } from 'node:path';
import { isMap, isScalar, isSeq, type Pair, parseAllDocuments, type Scalar, visit, type YAMLMap } from 'yaml';
import {
  type Edit,
  insertion,
  isOwn,
  leadingName,
  lookUp,
  MOUNT_SUBJECT,
  portSubject,
  projectFor,
  type Rules,
  replacement,
} from './rules.ts';

const TOP_LEVEL_KEY = /^(version|name|include|services|volumes|networks|secrets|configs|models|x-.*)$/;
const CONFLICT_MARKER = /^(?:<{7}|={7}|>{7}|\|{7})/gm;

interface ComposeFile {
  path: string;
  text: string;
  rules: Rules;
  /** Whether it belongs to the stack's project, rather than to another one in the repository. */
  inStack: boolean;
}

/** Undefined for a YAML file that is no Compose file. */
export function composeEdits(path: string, text: string, rules: Rules): Edit[] | undefined {
  const isListed = rules.stack.includes(path);
  const isNamed = isListed || /compose/i.test(posix.basename(path));
  if (!isNamed && !/^["']?services["']?:/m.test(text)) return undefined;
  // During a merge the file must still name the sandbox. As comments, the markers leave both sides readable.
  const readable = text.replace(CONFLICT_MARKER, '#######');
  const roots = parseAllDocuments(readable, { uniqueKeys: false, prettyErrors: false })
    .map(({ contents }) => contents)
    .filter((root) => isMap(root) && isCompose(root, isNamed)) as YAMLMap[];
  if (roots.length === 0) return undefined;

  const folder = posix.dirname(path);
  const inStack = isListed || folder === '.' || folder === posix.dirname(rules.stack[0] ?? '');
  const file = { path, text, rules, inStack };
  return [
    ...projectEdits(roots, file),
    ...roots.flatMap((root) => [
      ...containerEdits(root, file),
      ...resourceEdits(root, 'volumes', file),
      ...resourceEdits(root, 'networks', file),
      ...imageEdits(root, file),
      ...childrenOf(root, 'services').flatMap((service) => [
        ...portEdits(service, file),
        ...mountEdits(service, file),
      ]),
    ]),
  ];
}

/** Symfony and several CI systems have a `services` key too. */
function isCompose(root: YAMLMap, isNamed: boolean): boolean {
  const keys = root.items.map(keyOf);
  if (keys.length === 0 || !keys.every((key) => TOP_LEVEL_KEY.test(key))) return false;
  const runs = ({ value }: Pair) =>
    isMap(value) && value.items.some((pair) => /^(image|build|extends|container_name|<<)$/.test(keyOf(pair)));
  return isNamed || childrenOf(root, 'services').some(runs);
}

function projectEdits(roots: YAMLMap[], { path, text, rules, inStack }: ComposeFile): Edit[] {
  const names = roots.flatMap((root) => valuesOf(root, 'name'));
  if (names.length > 0) {
    return names.flatMap((name) => {
      const isStack = rules.stack.includes(path) || rules.projects.includes(String(name.value));
      return renamed(name, text, rules, isStack ? rules.id : undefined, 'name');
    });
  }
  // Compose names the project after the first file's folder. An override file is never the first.
  const folder = posix.dirname(path);
  const isFirst = rules.stack.indexOf(path) <= 0 && !/\.override\./.test(path);
  if (!roots[0] || !isFirst || (folder === '.' && rules.folderIsId)) return [];
  const derived = posix
    .basename(folder)
    .toLowerCase()
    .replace(/[^\w-]/g, '');
  return added(roots[0], text, inStack ? rules.id : projectFor(derived, rules), 'name');
}

/** Wherever they are, since an anchor under `x-common` may hold them. */
function containerEdits(root: YAMLMap, { text, rules }: ComposeFile): Edit[] {
  const edits: Edit[] = [];
  visit(root, {
    Pair(_, pair) {
      const key = keyOf(pair);
      if (key === 'environment' || key === 'labels' || key === 'args') return visit.SKIP;
      const values = (isSeq(pair.value) ? pair.value.items : [pair.value]).filter(isText);
      if (key === 'container_name')
        edits.push(...values.flatMap((name) => renamed(name, text, rules, undefined, key)));
      else if (/^(network_mode|pid|ipc|volumes_from|external_links)$/.test(key))
        edits.push(...values.flatMap((value) => referenceEdits(value, key, text, rules)));
      return undefined;
    },
  });
  return edits;
}

function referenceEdits(value: Scalar, key: string, text: string, rules: Rules): Edit[] {
  const prefix = key === 'external_links' ? '' : 'container:';
  const [start, written] = sourceOf(value, text);
  const name = leadingName(written.slice(prefix.length));
  const own = written.startsWith(prefix) && lookUp(rules.names.containers, name);
  return own && own !== name ? [replacement(start + prefix.length, name, own)] : [];
}

function resourceEdits(root: YAMLMap, kind: 'volumes' | 'networks', file: ComposeFile): Edit[] {
  const { text, rules, inStack } = file;
  return childrenOf(root, kind).flatMap((pair) => {
    const [key, definition] = [keyOf(pair), pair.value];
    const subject = `${kind}.${key}`;
    if (!isMap(definition)) return [];
    if (inStack && rules.keptKeys.includes(subject))
      return kind === 'volumes' && rules.sharedKeys.includes(subject)
        ? madeExternal(definition, text, key)
        : [];
    // Another project's `data` must not become the stack's.
    const ownFor = (name: string) =>
      lookUp(rules.names[kind], name) ?? (inStack ? `${rules.id}_${key}` : undefined);
    const external = definition.get('external');
    const names = [...valuesOf(definition, 'name'), ...(isMap(external) ? valuesOf(external, 'name') : [])];
    if (names.length > 0)
      return names.flatMap((name) => renamed(name, text, rules, ownFor(String(name.value)), subject));
    const own = ownFor(key) ?? `${rules.id}_${key}`;
    return String(external) === 'true' && own !== key ? added(definition, text, own, subject) : [];
  });
}

/** A build under main's tag would be what main runs at its next `up`. */
function imageEdits(root: YAMLMap, { path, text, rules }: ComposeFile): Edit[] {
  const images: Scalar[] = [];
  const built = new Set<unknown>();
  // An anchor under `x-app` may hold the image and its build for several services.
  const definitions = root.items.flatMap((pair) =>
    keyOf(pair) === 'services' && isMap(pair.value) ? pair.value.items : pair,
  );
  for (const pair of definitions) {
    if (!isMap(pair.value)) continue;
    const isBuiltByStack = rules.stack.includes(path) && rules.builtServices.includes(keyOf(pair));
    for (const image of valuesOf(pair.value, 'image')) {
      images.push(image);
      // The rules know the stack's images only as Compose resolves them.
      if (pair.value.has('build') || (isBuiltByStack && String(image.value).includes('$')))
        built.add(image.value);
    }
  }
  return images.flatMap((image) => {
    const own = lookUp(rules.images, String(image.value));
    return own || built.has(image.value) ? renamed(image, text, rules, own, 'image') : [];
  });
}

/** A number, a variable, or a variable with a number as its default. */
const PORT = String.raw`(\d+|\$\w+|\$\{\w+(?::?-\d+|:?\?[^{}]*)?\})`;
const LONG_HOST_PORT = new RegExp(`^${PORT}$`);
/** In `[address:]host:target`, where the target may have colons inside `${...}`. */
const SHORT_HOST_PORT = new RegExp(String.raw`(?<=^|:)${PORT}:(?:[^:{}]|\{[^{}]*\})+$`);

/** On main's port, the sandbox's service would get the requests of main's clients whenever main's own is down. */
function portEdits(service: Pair, { text, rules }: ComposeFile): Edit[] {
  return entriesOf(service, 'ports').flatMap((entry) => {
    const [value] = isMap(entry) ? valuesOf(entry, 'published') : [entry].filter(isText);
    if (!value) return [];
    const [start, written] = sourceOf(value, text);
    const match = (isMap(entry) ? LONG_HOST_PORT : SHORT_HOST_PORT).exec(written);
    if (!match) return [];
    const { index, 1: host = '' } = match;
    // `.env` has main's number in such a variable.
    const kept = lookUp(rules.keptVariables, /^\$\{?(\w+)/.exec(host)?.[1] ?? '');
    const was = kept ? host : (/(?<=^|^\$\{\w+:?-)\d+/.exec(host)?.[0] ?? '');
    const own = kept ?? rules.ports[Number(was)];
    if (!own) return [];
    return replacement(start + index + host.lastIndexOf(was), was, String(own), portSubject(keyOf(service)));
  });
}

/** Two databases on one folder would corrupt it. */
function mountEdits(service: Pair, { path, text, rules }: ComposeFile): Edit[] {
  const folder = posix.dirname(rules.stack.includes(path) ? (rules.stack[0] ?? path) : path);
  return entriesOf(service, 'volumes').flatMap((entry) => {
    const [value] = isMap(entry) ? valuesOf(entry, 'source') : [entry].filter(isText);
    if (!value) return [];
    const [start, written] = sourceOf(value, text);
    const was = isMap(entry) ? written : written.slice(0, Math.max(0, written.indexOf(':')));
    const spelling = was.startsWith('.') ? posix.join(folder, was) : was.replace(/^\$(HOME|\{HOME\})/, '~');
    const mount = lookUp(rules.mounts, spelling.replace(/\/$/, ''));
    return mount ? replacement(start, was, mount.own, `${MOUNT_SUBJECT}${mount.source}`) : [];
  });
}

/** Gives a value the name `own`, or else the sandbox's prefix. */
function renamed(
  value: Scalar,
  text: string,
  rules: Rules,
  own: string | undefined,
  subject: string,
): Edit[] {
  const [start, written] = sourceOf(value, text);
  if (written === '' || written === own || /^[|>]|\n/.test(written) || isOwn(written, rules)) return [];
  const was = own ? written : leadingName(written);
  return [replacement(start, was, own ?? `${rules.id}_${was}`, subject)];
}

/** Adds `name` as the first key of a mapping. */
function added(map: YAMLMap, text: string, value: string, subject: string): Edit[] {
  const [start = 0] = map.range ?? [];
  if (map.flow) return [{ start: start + 1, end: start + 1, text: `"name": "${value}", `, value, subject }];
  return firstLine(map, text, `name: ${value}`).map((edit) => ({ ...edit, value, subject }));
}

/** So that `down -v` leaves a shared volume. Compose allows an external one no other setting than its name. */
function madeExternal(map: YAMLMap, text: string, key: string): Edit[] {
  if (map.flow || map.items.some((pair) => keyOf(pair) !== 'name')) return [];
  return firstLine(map, text, 'external: true').map((edit) => ({ ...edit, subject: `external.${key}` }));
}

function firstLine(map: YAMLMap, text: string, setting: string): Edit[] {
  const [start = 0] = map.range ?? [];
  const lineStart = text.slice(0, start).lastIndexOf('\n') + 1;
  const indent = text.slice(lineStart, start);
  if (indent.trim() !== '') return [];
  return [insertion(text, lineStart, `${indent}${setting} # ktrdr: for this sandbox, never committed\n`)];
}

/** A value as it is written, without its quotes, and where it starts. */
function sourceOf({ range, type }: Scalar, text: string): [number, string] {
  const [start = 0, end = 0] = range ?? [];
  const quote = type?.startsWith('QUOTE') ? 1 : 0;
  return [start + quote, text.slice(start + quote, end - quote)];
}

function keyOf({ key }: Pair): string {
  return isScalar(key) ? (key.source ?? '') : '';
}

function isText(node: unknown): node is Scalar {
  return isScalar(node) && node.value !== null && node.tag !== '!reset';
}

/** A file with a merge conflict can have a key twice. */
function valuesOf(map: YAMLMap, key: string): Scalar[] {
  return map.items.flatMap((pair) => (keyOf(pair) === key && isText(pair.value) ? pair.value : []));
}

function entriesOf({ value: service }: Pair, key: string): unknown[] {
  const lists = isMap(service) ? service.items.filter((pair) => keyOf(pair) === key) : [];
  return lists.flatMap(({ value }) => (isSeq(value) ? value.items : []));
}

function childrenOf(map: YAMLMap, key: string): Pair[] {
  return map.items.flatMap((pair) => (keyOf(pair) === key && isMap(pair.value) ? pair.value.items : []));
}
