// Some settings can't be rewritten in a Compose file, such as a mount's source from a variable. A plain
// `docker compose -f FILE up` would take them as written, so their services must not start without the overlay.
import type { ComposeService } from '../../docker/model.ts';
import { leadsToMain } from '../overlay/mounts.ts';
import { keepsSubnet, sharedNetworksOf } from '../overlay/network-plan.ts';
import { foreignNetworkMode } from '../overlay/networks.ts';
import { HOST_VARIABLES, isRouteLabel } from '../overlay/proxy-labels.ts';
import { isListed, type SharingInput } from '../overlay/share.ts';
import { foreignDevice } from '../overlay/volumes.ts';
import { type Edit, LABEL_SUBJECT, MOUNT_SUBJECT, portMoves } from './filter/rules.ts';

interface Input extends SharingInput {
  /** What is rewritten in the stack's Compose files. */
  edits: readonly Edit[];
}

/** The services that would still reach the main checkout's stack or data, each with the first cause. */
export function servicesThatNeedOverlay(input: Input): Record<string, string> {
  const causes = Object.entries(input.model.services).flatMap(([name, service]) => {
    const [cause] = [
      ...mountsOfMain(service, input),
      ...portsOfMain(name, service, input),
      ...routesOfMain(service, input),
      ...networksOfMain(name, service, input),
    ];
    return cause ? [[name, cause] as const] : [];
  });
  return Object.fromEntries(causes);
}

function mountsOfMain({ volumes = [] }: ComposeService, input: Input): string[] {
  const { model, edits } = input;
  return volumes.flatMap(({ type, source = '' }) => {
    const volume = type === 'volume' && model.volumes?.[source];
    if (volume) return foreignDevice(source, volume, input) ?? [];
    const isRewritten = edits.some(({ subject }) => subject === MOUNT_SUBJECT + source);
    return type === 'bind' && !isRewritten && leadsToMain(source, input) ? source : [];
  });
}

function portsOfMain(name: string, { ports = [] }: ComposeService, { sandbox, edits }: Input): string[] {
  const own = sandbox.ports.filter(({ service }) => service === name);
  // The sandbox has no ports for a service with replicas.
  if (own.length === 0)
    return ports.flatMap(({ published }) =>
      Number(published) === 0 || !published ? [] : `port ${published}`,
    );
  const rewritten = new Set(portMoves(edits).map(({ value }) => Number(value)));
  return own.flatMap(({ original, published }) =>
    original && original !== published && !rewritten.has(published) ? `port ${original}` : [],
  );
}

function routesOfMain({ labels = {}, environment = {} }: ComposeService, { edits }: Input): string[] {
  const isRewritten = (key: string) =>
    edits.some(({ subject, was = '' }) => subject === LABEL_SUBJECT && key.startsWith(was));
  return [
    ...Object.keys(labels).filter((key) => isRouteLabel(key) && !isRewritten(key)),
    ...HOST_VARIABLES.filter((variable) => environment[variable]),
  ].map((setting) => `main's route in ${setting}`);
}

function networksOfMain(name: string, service: ComposeService, input: Input): string[] {
  const { model, sandbox, share } = input;
  const mode = foreignNetworkMode(service, sandbox);
  const addresses = Object.entries(service.networks ?? {}).flatMap(([key, attachment]) => {
    const network = model.networks?.[key];
    if (!network || (keepsSubnet(network) && isListed(key, network, share))) return [];
    return attachment?.ipv4_address ?? attachment?.ipv6_address ?? [];
  });
  return [
    ...(mode && !share.includes(mode) ? [`network_mode: ${mode}`] : []),
    ...sharedNetworksOf(name, input).map((network) => `the name ${name} on the shared network ${network}`),
    ...addresses.map((address) => `the address ${address}`),
  ];
}
