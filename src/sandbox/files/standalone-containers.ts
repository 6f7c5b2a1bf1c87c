// The containers that a project's scripts start without Compose, as in `docker run --name postgres`. In a sandbox,
// `docker exec postgres dropdb` would reach the main checkout's, so they get names of their own where that is safe.
import type { NameKind } from './filter/rules.ts';
import { ASSIGNMENT, COMMAND } from './filter/scripts.ts';

interface DockerRun {
  name?: string;
  network?: string;
  links: string[];
  volumes: string[];
  /** Whether it may mount a folder that the main checkout's container mounts too. */
  mayShareFolder: boolean;
}

const NAME = /^\w[\w.-]+$/;
const IN_CHECKOUT = /^(\.|\$[({]?(PWD|pwd|CURDIR)[)}]?)($|\/(?!\.\.))/;

/**
 * The names of those containers, and of their volumes. One keeps its name if another container may look that up,
 * or if only its name keeps two databases from running on one folder.
 */
export function standaloneNames(
  scripts: readonly string[],
  stackNetworks: readonly string[],
): [NameKind, string][] {
  const runs = scripts.flatMap(dockerRunsIn);
  const isLookedUp = ({ name = '', network }: DockerRun) =>
    stackNetworks.includes(network ?? '') ||
    runs.some(
      (other) =>
        other.name !== name &&
        (other.links.includes(name) ||
          (network !== undefined && network !== 'host' && other.network === network)),
    );
  const kept = new Set(runs.filter((run) => run.mayShareFolder || isLookedUp(run)).map(({ name }) => name));
  return runs.flatMap(({ name = '', volumes }): [NameKind, string][] =>
    NAME.test(name) && !kept.has(name)
      ? [['containers', name], ...volumes.map((volume): [NameKind, string] => ['volumes', volume])]
      : [],
  );
}

function dockerRunsIn(script: string): DockerRun[] {
  const commands = [...script.matchAll(COMMAND)].filter(([, args = '']) =>
    /^(container\s+)?(run|create)\s/.test(args),
  );
  if (commands.length === 0) return [];
  const variables = new Map(
    [...script.matchAll(ASSIGNMENT)].map(({ index, 0: lead, 1: name }) => [
      name,
      /^[^\s"'}]*/.exec(script.slice(index + lead.length))?.[0],
    ]),
  );
  return commands.map(({ index, 0: command }) => {
    const expanded = command.replace(
      /\$(?:\((\w+)\)|\{(\w+)\}|(\w+))/g,
      (written, inMake: string, braced: string, bare: string) =>
        variables.get(inMake || braced || bare) ?? written,
    );
    const valuesOf = (option: string) =>
      [...expanded.matchAll(new RegExp(String.raw`\s(?:${option})[ =]+\\?["']?([^\s:"'\\]+)`, 'g'))].map(
        ([, value = '']) => value,
      );
    const sources = valuesOf('-v|--volume');
    // The command goes on after a `$(...)` or a backtick, where we don't read it.
    const isCut = /[)`]/.test(script.charAt(index + command.length));
    return {
      name: valuesOf('--name')[0],
      network: valuesOf('--net|--network')[0],
      links: valuesOf('--link'),
      volumes: sources.filter((source) => NAME.test(source)),
      mayShareFolder:
        isCut ||
        /\s--(mount|volumes-from)\b/.test(expanded) ||
        // A variable from elsewhere may hold more options.
        /\s\$(?<!\s-[\w-]+\s+\$)/.test(expanded) ||
        sources.some((source) => !NAME.test(source) && !IN_CHECKOUT.test(source)),
    };
  });
}
