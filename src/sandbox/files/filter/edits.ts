// Decides what to change in a file, so that it names the sandbox.
import { posix } from 'node:path';
import {
  type Address,
  findAddresses,
  findPairs,
  isAnyHost,
  isComment,
  isDockerHost,
  isLocalHost,
  portText,
  purposeOf,
} from '../../overlay/addresses.ts';
import { composeEdits } from './compose.ts';
import { isScriptOrConfiguration, portVariableEdits, sortAddresses } from './host-addresses.ts';
import {
  appsWith,
  type Edit,
  insertion,
  isOfStack,
  isScript,
  kindOf,
  lookUp,
  type Rules,
  replacement,
} from './rules.ts';
import { projectEdits, scriptEdits } from './scripts.ts';

export function findEdits(path: string, text: string, rules: Rules): Edit[] {
  const inside = lookUp(rules.files, path);
  const edits = [...editsByKind(path, text, rules), ...(inside ? configEdits(text, inside, rules) : [])];
  // Two rules may find the same port. Whole settings, which replace nothing, may be inserted at one place.
  return edits
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .filter((edit, index) => {
      const previous = edits[index - 1];
      return !previous || (edit.start >= previous.end && (edit.end > previous.end || edit.was === undefined));
    });
}

function editsByKind(path: string, text: string, rules: Rules): Edit[] {
  switch (kindOf(path)) {
    case 'env':
      return envEdits(path, text, rules);
    case 'yaml':
      return yamlEdits(path, text, rules);
    case 'dockerignore':
      return dockerignoreEdits(text, rules);
    default:
      return hostEdits(path, text, rules);
  }
}

function yamlEdits(path: string, text: string, rules: Rules): Edit[] {
  const edits = composeEdits(path, text, rules);
  if (!edits) return hostEdits(path, text, rules);
  // The overlay moves the stack's addresses. In another Compose file, only Docker's names surely mean the host.
  return isOfStack(path, rules)
    ? edits
    : [...edits, ...addressEdits(text, rules, ({ host }) => !isDockerHost(host))];
}

/** For scripts and configuration. In a file that a container reads, `configEdits` decides on the addresses. */
function hostEdits(path: string, text: string, rules: Rules): Edit[] {
  const names = isScript(path, text) ? scriptEdits(text, rules) : [];
  if (!isScriptOrConfiguration(path, text) || lookUp(rules.files, path)) return names;
  return [
    ...names,
    ...sortAddresses(path, text, rules).ofHost.flatMap((address) => moved(address, rules)),
    ...portVariableEdits(path, text, rules),
  ];
}

/** Programs on the host read env files too, so an address moves unless a container listens on it. */
function envEdits(path: string, text: string, rules: Rules): Edit[] {
  const readers = appsWith(path, rules);
  const isListening = (address: Address) =>
    purposeOf(address) === 'listen' ||
    (address.form !== 'url' &&
      readers.some(({ ports }) => ports.includes(address.port)) &&
      (isAnyHost(address.host) || /^\W*(export\s+)?((APP|SERVER|HTTP)_)?PORT\W*$/.test(address.lead)));
  return [
    ...addressEdits(
      text,
      rules,
      (address) => isListening(address) && !rules.programPorts?.includes(address.port),
    ),
    ...variableEdits(text, rules),
    ...projectEdits(
      text,
      rules,
      rules.stack.some((file) => posix.dirname(file) === posix.dirname(path)),
    ),
    ...blockEdits(text, lookUp(rules.blocks, path)),
  ];
}

/** In a container, `localhost` with one of its own ports is that container, unless the setting tells clients. */
function configEdits(text: string, inside: number[], rules: Rules): Edit[] {
  const isInside = (address: Address) =>
    inside.includes(address.port) && !isDockerHost(address.host) && purposeOf(address) !== 'public';
  return addressEdits(text, rules, isInside);
}

function addressEdits(text: string, rules: Rules, stays: (address: Address) => boolean): Edit[] {
  return findAddresses(text).flatMap((address) =>
    isComment(address.lead) || stays(address) ? [] : moved(address, rules),
  );
}

function moved(address: Address, { ports }: Rules): Edit[] {
  const { start, end, port } = address;
  const own = ports[port];
  return own ? [{ start, end, text: portText(address, own), value: String(own), was: String(port) }] : [];
}

function variableEdits(text: string, { ports, variables, keptVariables }: Rules): Edit[] {
  const inner = new Set(findPairs(text).flatMap(({ host, start }) => (isLocalHost(host) ? [] : start)));
  const assigned = [...text.matchAll(/^([ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?)(\d+)\b/gm)].flatMap(
    ({ index, 1: lead = '', 2: name = '', 3: digits = '' }) => {
      const [own, start] = [lookUp(variables, name), index + lead.length];
      return own && ports[Number(digits)] === own && !inner.has(start)
        ? replacement(start, digits, String(own))
        : [];
    },
  );
  const used = [...text.matchAll(/(?<=(?:localhost|127\.0\.0\.1):)\$(?:\{(\w+)\}|(\w+))/g)].flatMap(
    ({ index, 0: written, 1: braced, 2: bare = '' }) => {
      const own = lookUp(keptVariables, braced ?? bare);
      return own ? replacement(index, written, String(own)) : [];
    },
  );
  return [...assigned, ...used];
}

function blockEdits(text: string, block: string | undefined): Edit[] {
  if (!block) return [];
  return [insertion(text, text.length, /(^|\n)$/.test(text) ? block : `\n${block}`)];
}

/** The lines go first, so that the user's own `!` patterns still win. Docker reads `./name` as `name`. */
function dockerignoreEdits(text: string, rules: Rules): Edit[] {
  const patterns = text.split('\n').map((line) => line.trim().replace(/^(\*\*\/|\.?\/)/, ''));
  const covers = (pattern: string, file: string) =>
    pattern === file || (pattern.endsWith('*') && file.startsWith(pattern.replace(/\*+$/, '')));
  const missing = rules.dockerignore.filter((file) => !patterns.some((pattern) => covers(pattern, file)));
  if (missing.length === 0) return [];
  const lines = ['# ktrdr: files of this sandbox, never committed', ...missing.map((file) => `./${file}`)];
  return [insertion(text, 0, `${lines.join('\n')}\n`)];
}
