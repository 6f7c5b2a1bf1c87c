import { PRESET_PORTS } from '../../project/preset.ts';
import { isSettable } from '../../system/dotenv.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { PortRequest } from './requests.ts';

/** One port number on the host. Entries that share it in the user's file, such as TCP and UDP, still share it. */
export interface HostPort {
  requests: [PortRequest, ...PortRequest[]];
  variable: string;
  /** The number in the user's file. */
  original?: number;
  /** The number that the sandbox already has for it. */
  current?: number;
}

interface Context {
  previous: readonly SandboxPort[];
  /** Variable names that the project already uses. */
  usedNames: ReadonlySet<string>;
  preset: boolean;
}

type Requests = HostPort['requests'];

// Ways to match a request to a port that the sandbox already has, most reliable first.
const MATCHERS: ((request: PortRequest, known: SandboxPort) => boolean)[] = [
  (request, known) => request.variable === known.variable,
  (request, known) => sameTarget(request, known) && request.wanted === known.original,
  (request, known) => sameTarget(request, known),
  (request, known) => request.wanted !== undefined && request.wanted === known.original,
];

/** Groups the requests by host port, recognises the ports that the sandbox had before, and names the new ones. */
export function hostPorts(
  requests: readonly PortRequest[],
  { previous, usedNames, preset }: Context,
): HostPort[] {
  const groups = groupByHostPort(requests);
  const known = recognise(groups, previous);
  const names = new Set([
    ...groups.flatMap(([{ variable }]) => variable ?? []),
    ...[...known.values()].map(({ variable }) => variable),
  ]);

  return groups.map((group) => {
    const [first] = group;
    const before = known.get(group);
    const fromPreset = preset
      ? PRESET_PORTS.find(({ base, variable }) => base === first.wanted && !names.has(variable))
      : undefined;
    const several = groups.filter(([{ service }]) => service === first.service).length > 1;
    const isFree = (name: string) => !names.has(name) && !usedNames.has(name);
    const variable =
      first.variable ?? before?.variable ?? fromPreset?.variable ?? newName(first, several, isFree);
    names.add(variable);
    // Once ktrdr sets the variable, the model shows the sandbox's number instead of the user's.
    const original = before && first.variable === before.variable ? before.original : first.wanted;
    return { requests: group, variable, original, current: before?.published };
  });
}

function groupByHostPort(requests: readonly PortRequest[]): Requests[] {
  const groups = new Map<unknown, Requests>();
  for (const request of requests) {
    const key = request.variable ?? request.wanted ?? request;
    groups.set(key, [...(groups.get(key) ?? []), request] as Requests);
  }
  return [...groups.values()];
}

function recognise(groups: Requests[], previous: readonly SandboxPort[]): Map<Requests, SandboxPort> {
  const known = new Map<Requests, SandboxPort>();
  const claimed = new Set<number>();
  for (const matches of MATCHERS) {
    for (const group of groups.filter((candidate) => !known.has(candidate))) {
      const match = previous.find(
        (port) => !claimed.has(port.published) && group.some((request) => matches(request, port)),
      );
      if (!match) continue;
      known.set(group, match);
      claimed.add(match.published);
    }
  }
  return known;
}

function sameTarget(a: PortRequest, b: SandboxPort): boolean {
  return a.service === b.service && a.target === b.target && a.protocol === b.protocol;
}

function newName(
  { service, target }: PortRequest,
  several: boolean,
  isFree: (name: string) => boolean,
): string {
  const word = service.toUpperCase().replace(/\W/g, '_');
  const stem = isSettable(`${word}_PORT`) ? word : `SERVICE_${word}`;
  const tail = several ? `_${target}` : '';
  let name = `${stem}_PORT${tail}`;
  for (let n = 1; !isFree(name); n++) name = `${stem}_HOST_PORT${tail}${n > 1 ? `_${n}` : ''}`;
  return name;
}
