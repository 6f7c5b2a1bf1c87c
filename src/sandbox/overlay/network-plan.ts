// Which networks a sandbox has, and which of other stacks' it joins.
import type { ComposeModel, ComposeNetwork } from '../../docker/model.ts';
import { formatBlock, overlaps, parseBlock } from '../../system/cidr.ts';
import { isOwnName } from '../record/sandbox.ts';
import { isListed, type SharingInput } from './share.ts';

/** The networks that the sandbox makes, by key, before they get their subnets. An external one becomes its own. */
export function ownNetworks(input: Omit<SharingInput, 'share'>): Record<string, ComposeNetwork> {
  const { model, sandbox } = input;
  const networks = Object.entries(model.networks ?? {}).map(([key, network]) => {
    const name = isOwnName(network.name, sandbox) ? network.name : `${sandbox.id}_${key}`;
    return [key, network.external ? { name, ...subnetsAround(key, model) } : { ...network, name }];
  });
  return Object.fromEntries(networks);
}

/** The names of the networks in `share:` that a service is on. It joins them besides the sandbox's own copies. */
export function sharedNetworksOf(service: string, { model, sandbox, share }: SharingInput): string[] {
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
