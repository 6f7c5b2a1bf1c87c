// The addresses in scripts and configuration files. People run these on the host, so an address is main's, unless
// the command or the setting shows that it is a container's.
import {
  type Address,
  findAddresses,
  isAnyHost,
  isComment,
  isDockerHost,
  purposeOf,
} from '../../overlay/addresses.ts';
import { appsWith, type Edit, isConfiguration, isScript, lookUp, type Rules, replacement } from './rules.ts';

/** Prose, recorded data, and what never runs against a local stack. */
const SKIPPED =
  /(^|\/)(\.github|\.circleci|docs?|_*(fixtures|snapshots|mocks)_*|testdata|cassettes|node_modules|vendor)\/|(^|\/)(ktrdr\.yaml|\.gitlab-ci\.yml)$|[-.]lock\.\w+$|\.(mdx?|rst|adoc|txt)$|compose[^/]*\.ya?ml$/;
const KUBERNETES_MANIFEST = /^apiVersion:/m;

export function isScriptOrConfiguration(path: string, text?: string): boolean {
  return (isScript(path, text) || isConfiguration(path)) && !SKIPPED.test(path);
}

export interface SortedAddresses {
  /** Those that lead to the main checkout's stack. */
  ofHost: Address[];
  /** Those whose port a container needs as it is, since it replaces only the host. */
  ofBoth: Address[];
}

/** The addresses with one of main's ports. */
export function sortAddresses(path: string, text: string, rules: Rules): SortedAddresses {
  const apps = appsWith(path, rules);
  const isOwn = (address: Address) =>
    apps.some(({ ports }) => ports.includes(address.port)) &&
    (address.form === 'pair' || isAnyHost(address.host) || purposeOf(address) === 'internal');
  // In JSON, a bare `http://localhost` is mostly a base for parsing URLs.
  const isBase = ({ separator, scheme = '', end }: Address) =>
    path.endsWith('.json') &&
    separator &&
    scheme.startsWith('http') &&
    /^\/?"/.test(text.slice(end, end + 2));
  const isUntold = ({ form, start, port }: Address) =>
    (form === 'pair' || text[start - 2] === '}') && apps.some(({ untold }) => untold?.includes(port));

  const found = findAddresses(text).filter(
    (address) =>
      rules.ports[address.port] &&
      !isComment(address.lead) &&
      (isDockerHost(address.host) ||
        !(isOwn(address) || isBase(address) || runsInContainer(text, address.start))),
  );
  if (found.length > 0 && KUBERNETES_MANIFEST.test(text)) return { ofHost: [], ofBoth: [] };
  return { ofHost: found.filter((address) => !isUntold(address)), ofBoth: found.filter(isUntold) };
}

const MAX_COMMAND_LENGTH = 1000;
const ENTERS_CONTAINER =
  /(\b(docker|podman|kubectl)\b|\$[({]?\w*(COMPOSE|DOCKER|DC)\w*).*\s(exec|run)\s|\$[({]?\w*EXEC\b/;

/** Whether the text at `index` is an argument of `docker exec` or the like, where `localhost` is the container. */
function runsInContainer(text: string, index: number): boolean {
  const lines = text.slice(Math.max(0, index - MAX_COMMAND_LENGTH), index).replace(/\\\r?\n/g, ' ');
  const command = lines
    .slice(lines.lastIndexOf('\n') + 1)
    // A script in package.json is a JSON string.
    .replace(/^.*":\s*"/, '')
    // A separator between quotes doesn't end the command.
    .replace(/"[^"]*("|$)|'[^']*('|$)/g, '')
    .replace(/^.*[;&|]/, '');
  return ENTERS_CONTAINER.test(command) && !/--net(work)?[ =]host\b/.test(command);
}

const PORT_VARIABLE = /(?:localhost|127\.0\.0\.1):\$\$?[({]?(\w+)(?::-?(\d+)(?=\}))?/g;
const PORT_ASSIGNMENT = /^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[:?]?=[ \t]*["']?(?:\$\{\w+:?-)?(\d+)\b/gm;

/** Main's port as the default or the value of a variable that follows `localhost:`. */
export function portVariableEdits(path: string, text: string, rules: Rules): Edit[] {
  const uses = [...text.matchAll(PORT_VARIABLE)].filter(({ index }) => !runsInContainer(text, index));
  if (uses.length === 0) return [];
  const names = new Set(uses.map(([, name]) => name));
  const inner = appsWith(path, rules).flatMap(({ ports, untold = [] }) => [...ports, ...untold]);
  // The same variable may tell a program in a container which port to use.
  const assignments = [...text.matchAll(PORT_ASSIGNMENT)].filter(
    ([, name, digits]) => names.has(name) && !inner.includes(Number(digits)),
  );
  return [...uses, ...assignments].flatMap(({ index, 0: written, 2: digits = '' }) => {
    const own = lookUp(rules.ports, digits);
    return own ? replacement(index + written.length - digits.length, digits, String(own)) : [];
  });
}
