// What two checkouts would share of a Compose file: the project's name, fixed names of containers, volumes and networks,
// built images, host ports and outside mounts. They become what the overlay gives, so Compose finds the same with or without it.
// A proxy's labels are switched off, and a service that would still reach the main checkout can't start without the overlay.
import { posix } from 'node:path';
import {
  isMap,
  isPair,
  isScalar,
  isSeq,
  type Pair,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { isRouteLabel } from '../../overlay/proxy-labels.ts';
import { REFUSAL_KEYS } from '../../overlay/refusals.ts';
import {
  type Edit,
  insertion,
  isOfStack,
  isOwn,
  LABEL_SUBJECT,
  leadingName,
  lookUp,
  MOUNT_SUBJECT,
  portSubject,
  projectFor,
  projectNameOf,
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
      ...labelEdits(root, file),
      ...definitionsOf(root).flatMap((service) => [
        ...portEdits(service, file),
        ...mountEdits(service, file),
      ]),
      ...childrenOf(root, 'services').flatMap((service) => refusalEdits(service, file)),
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
  return added(roots[0], text, inStack ? rules.id : projectFor(projectNameOf(folder), rules), 'name');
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
  for (const pair of definitionsOf(root)) {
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

/** A number, a range, or a variable, which may have a default or an error message. */
const PORT = String.raw`(\d+(?:-\d+)?|\$\w+|\$\{\w+(?::?[-?](?:[^{}]|\{[^{}]*\})*)?\})`;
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
    const { index, 0: mapping, 1: host = '' } = match;
    const isRangeToRange = /^\d+-\d+:\d+-\d/.test(mapping);
    const moves = isRangeToRange ? movedRange(host, rules) : movedPort(host, rules);
    return moves.map(({ at, was, own }) =>
      replacement(start + index + at, was, String(own), portSubject(keyOf(service))),
    );
  });
}

interface MovedPort {
  at: number;
  was: string;
  own: number;
}

function movedPort(host: string, { ports, hostVariables }: Rules): MovedPort[] {
  const [, variable, fallback] = /^\$\{?(\w+)(?::?-(\d+)\})?/.exec(host) ?? [];
  // The variable goes, as the shell or an env file may have main's number in it. Of a range, Docker takes one port.
  const own = variable ? lookUp(hostVariables, variable) : ports[Number.parseInt(host, 10)];
  if (own) return [{ at: 0, was: host, own }];
  const ownDefault = ports[Number(fallback)];
  return fallback && ownDefault ? [{ at: host.lastIndexOf(fallback), was: fallback, own: ownDefault }] : [];
}

/** Both ends, if the sandbox's ports are a range too. */
function movedRange(host: string, { ports }: Rules): MovedPort[] {
  const [first = '', last = ''] = host.split('-');
  const [own = 0, count] = [ports[Number(first)], Number(last) - Number(first)];
  for (let n = 0; n <= count; n++) if (ports[Number(first) + n] !== own + n) return [];
  return [
    { at: 0, was: first, own },
    { at: first.length + 1, was: last, own: own + count },
  ];
}

/** With a prefix, a label means nothing to a proxy. The overlay has the sandbox's own routes. */
function labelEdits(root: YAMLMap, { text, rules }: ComposeFile): Edit[] {
  const edits: Edit[] = [];
  visit(root, {
    Pair(_, pair) {
      if (/^(build|deploy)$/.test(keyOf(pair))) return visit.SKIP;
      if (!/^labels$|^x-/.test(keyOf(pair)) || !(isMap(pair.value) || isSeq(pair.value))) return undefined;
      const labels = pair.value.items.map((item) => (isPair(item) ? item.key : item)).filter(isText);
      for (const [start, written] of labels.map((label) => sourceOf(label, text))) {
        const name = leadingName(written);
        if (isRouteLabel(written)) edits.push(replacement(start, name, `${rules.id}_${name}`, LABEL_SUBJECT));
      }
      return undefined;
    },
  });
  return edits;
}

/** Gives a service that needs the overlay invalid settings. The engine won't create its container, and its error quotes the value. */
function refusalEdits(service: Pair, { path, text, rules }: ComposeFile): Edit[] {
  const { value } = service;
  if (!lookUp(rules.needOverlay, keyOf(service)) || !isMap(value)) return [];
  // Compose resolves only the stack for us. Another file's service of that name probably has the same outside mount.
  const mayLeadOut = (source: Scalar) => /^([$~/]|\.\.)/.test(String(source.value));
  if (!isOfStack(path, rules) && !mountsOf(service).some(({ source }) => mayLeadOut(source))) return [];
  const refusal = `${rules.id}_needs-its-overlay_start-it-with-ktrdr-up`;
  return REFUSAL_KEYS.flatMap((key) => (value.has(key) ? [] : added(value, text, refusal, key, key)));
}

/** Two databases on one folder would corrupt it. */
function mountEdits(service: Pair, { path, text, rules }: ComposeFile): Edit[] {
  const folder = posix.dirname(rules.stack.includes(path) ? (rules.stack[0] ?? path) : path);
  return mountsOf(service).flatMap(({ source, isLong }) => {
    const [start, written] = sourceOf(source, text);
    const was = isLong ? written : written.slice(0, written.indexOf(':'));
    const spelling = was.startsWith('.') ? posix.join(folder, was) : was.replace(/^\$(HOME|\{HOME\})/, '~');
    const mount = lookUp(rules.mounts, spelling.replace(/\/$/, ''));
    return mount ? replacement(start, was, mount.own, `${MOUNT_SUBJECT}${mount.source}`) : [];
  });
}

/** In the short syntax, the source is the whole entry. */
function mountsOf(service: Pair): { source: Scalar; isLong: boolean }[] {
  return entriesOf(service, 'volumes').flatMap((entry) => {
    const [source] = isMap(entry) ? valuesOf(entry, 'source') : [entry].filter(isText);
    // A short entry with no colon is an anonymous volume.
    return source && (isMap(entry) || String(source.value).includes(':'))
      ? { source, isLong: isMap(entry) }
      : [];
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

/** Adds a first key to a mapping. */
function added(map: YAMLMap, text: string, value: string, subject: string, key = 'name'): Edit[] {
  const [start = 0] = map.range ?? [];
  if (map.flow) return [{ start: start + 1, end: start + 1, text: `"${key}": "${value}", `, value, subject }];
  return firstLine(map, text, `${key}: ${value}`).map((edit) => ({ ...edit, value, subject }));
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

/** The services, and the other top-level keys, since an anchor under `x-app` may hold settings for several. */
function definitionsOf(root: YAMLMap): Pair[] {
  return root.items.flatMap((pair) =>
    keyOf(pair) === 'services' && isMap(pair.value) ? pair.value.items : pair,
  );
}

function childrenOf(map: YAMLMap, key: string): Pair[] {
  return map.items.flatMap((pair) => (keyOf(pair) === key && isMap(pair.value) ? pair.value.items : []));
}
