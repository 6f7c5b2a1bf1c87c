// Which networks a sandbox has, and which of other stacks' it joins.
import { ROUTER_SERVICE } from '../../docker/labels.ts';
import type { ComposeModel, ComposeNetwork } from '../../docker/model.ts';
import { formatBlock, overlaps, parseBlock } from '../../system/cidr.ts';
import { isOwnName } from '../record/sandbox.ts';
import { isListed, type SharingInput } from './share.ts';

const CLOSED_SUFFIX = '-closed';
/** Without an address on the bridge, the host's own processes are out of reach too. */
const NO_HOST_ADDRESS = { 'com.docker.network.bridge.inhibit_ipv4': 'true' };

/** The networks that the sandbox makes, by key, before they get their subnets. An external one becomes its own. */
export function ownNetworks(input: Omit<SharingInput, 'share'>): Record<string, ComposeNetwork> {
  const { model, sandbox } = input;
  const networks = Object.entries(model.networks ?? {}).map(([key, network]) => {
    const name = isOwnName(network.name, sandbox) ? network.name : `${sandbox.id}_${key}`;
    return [key, network.external ? { name, ...subnetsAround(key, model) } : { ...network, name }];
  });
  const open = Object.fromEntries(networks) as Record<string, ComposeNetwork>;
  return input.closed ? closedNetworks(open, input) : open;
}

/** Plain internal bridges, which keep only the IPv4 subnets of the user's, and the router's way out. */
function closedNetworks(
  open: Record<string, ComposeNetwork>,
  { model, sandbox }: Omit<SharingInput, 'share'>,
): Record<string, ComposeNetwork> {
  // A service with `network_mode: bridge` moves to the default network.
  const needsDefault = Object.values(model.services).some(
    ({ network_mode: mode }) => mode && !/^none$|:/.test(mode),
  );
  const closed = Object.entries<Partial<ComposeNetwork>>({
    ...(needsDefault && { default: {} }),
    ...open,
  }).map(([key, { ipam }]) => {
    const config = ipam?.config?.filter(({ subnet }) => subnet?.includes('.'));
    // Under the open network's name, a Compose that finds that one would use it.
    const name = `${sandbox.id}_${key}${CLOSED_SUFFIX}`;
    return [
      key,
      {
        name,
        internal: true,
        enable_ipv6: false,
        // Podman refuses the option. Where it is rootless, the bridge is in a namespace of its own, and not on the host.
        driver_opts: sandbox.onRootlessPodman ? undefined : NO_HOST_ADDRESS,
        ipam: config?.length ? { config } : undefined,
      },
    ];
  });
  if (closed.length === 0) return {};
  return {
    ...Object.fromEntries(closed),
    [openNetworkKey(model)]: { name: `${sandbox.id}_${ROUTER_SERVICE}` },
  };
}

/** The key of the router's open network. No service may be on it, so it is one that the user's file doesn't have. */
export function openNetworkKey({ networks = {} }: ComposeModel): string {
  let key = ROUTER_SERVICE;
  while (Object.hasOwn(networks, key)) key += '_';
  return key;
}

export function isOfClosedStack(network: string): boolean {
  return network.endsWith(CLOSED_SUFFIX) || network.endsWith(`_${ROUTER_SERVICE}`);
}

/** The names of the networks in `share:` that a service is on. It joins them besides the sandbox's own copies. */
export function sharedNetworksOf(service: string, { model, sandbox, share, closed }: SharingInput): string[] {
  if (closed) return [];
  return Object.keys(model.services[service]?.networks ?? {}).flatMap((key) => {
    const network = model.networks?.[key];
    if (!network || isOwnName(network.name, sandbox) || keepsSubnet(network)) return [];
    return isListed(key, network, share) ? [network.name] : [];
  });
}

/** The network on which another stack's proxy finds the sandbox's containers, for one that a label names. */
export function networkNameFor(name: string, input: SharingInput): string {
  const { model, sandbox, share } = input;
  const isMeant = ([key, network]: [string, ComposeNetwork]) =>
    name === network.name || name === `${sandbox.project}_${key}`;
  const [key, network] = Object.entries(model.networks ?? {}).find(isMeant) ?? [];
  if (!key || !network || (isListed(key, network, share) && !isOwnName(network.name, sandbox))) return name;
  return ownNetworks(input)[key]?.name ?? name;
}

/** A subnet of a driver such as macvlan is a real one, and can't be moved. */
export function keepsSubnet({ external, driver = 'bridge', ipam }: ComposeNetwork): boolean {
  return !external && driver !== 'bridge' && Boolean(ipam?.config?.length);
}

/** The file doesn't give an external network's subnets, so they are inferred from the services' fixed addresses. */
function subnetsAround(key: string, { services }: ComposeModel): Partial<ComposeNetwork> {
  const attachments = Object.values(services).flatMap(({ networks }) => networks?.[key] ?? []);
  const around = (addresses: string[], prefixes: number[]) => {
    if (addresses.length === 0) return [];
    const block = prefixes
      .map((prefix) => parseBlock(`${addresses[0]}/${prefix}`))
      .find((candidate) => addresses.every((address) => overlaps(candidate, parseBlock(address))));
    return block ? [{ subnet: formatBlock(block) }] : [];
  };
  const ipv4 = around(
    attachments.flatMap(({ ipv4_address }) => ipv4_address ?? []),
    [24, 20, 16, 12],
  );
  const ipv6 = around(
    attachments.flatMap(({ ipv6_address }) => ipv6_address ?? []),
    [64, 48],
  );
  const config = [...ipv4, ...ipv6];
  return { ...(config.length > 0 && { ipam: { config } }), ...(ipv6.length > 0 && { enable_ipv6: true }) };
}
