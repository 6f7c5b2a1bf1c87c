import type { ComposeNetwork, ComposeService, ComposeSubnet } from '../../docker/model.ts';
import { formatAddress, isAddress, overlaps, parseBlock } from '../../system/cidr.ts';
import { isOwnName, type SandboxSubnet } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { isOwnBridge } from './subnets.ts';

const BRIDGE_NAME = 'com.docker.network.bridge.name';

export function isolateNetworks(input: OverlayInput, draft: Draft): void {
  for (const [key, network] of Object.entries(input.model.networks ?? {}))
    isolateNetwork(key, network, input, draft);
  for (const [name, service] of Object.entries(input.model.services)) {
    shiftServiceAddresses(name, service, input.sandbox.subnets, draft);
    noteNetworkMode(name, service, draft);
  }
}

function noteNetworkMode(name: string, { network_mode: mode }: ComposeService, draft: Draft): void {
  if (mode === 'host') {
    const message = `${name} uses network_mode: host, so its ports are the same in every sandbox`;
    const hint = "Publish them with 'ports' instead, or run one sandbox at a time.";
    draft.note('shared', 'host-network', name, message, hint);
  } else if (mode && !/^(none|bridge|default)$|^(service|container):/.test(mode)) {
    const message = `${name} uses network_mode: ${mode}, a network that all sandboxes share`;
    const hint = "Declare it under 'networks' to get one for each sandbox.";
    draft.note('shared', 'network-shared', name, message, hint);
  }
}

function isolateNetwork(key: string, network: ComposeNetwork, { sandbox }: OverlayInput, draft: Draft): void {
  if (network.external) {
    const message = `external network ${network.name} is shared: on it, a service's name may lead to another sandbox`;
    const hint = "Drop 'external' to get one for each sandbox, or keep databases off it.";
    return draft.note('shared', 'network-shared', network.name, message, hint);
  }
  if (!isOwnBridge(network) && network.ipam?.config?.length) {
    const message = `network ${key} (${network.driver}) keeps its fixed subnet`;
    const hint = 'Run one sandbox at a time, or use a bridge.';
    draft.note('shared', 'subnet-shared', key, message, hint);
  }

  const name = isOwnName(network.name, sandbox) ? network.name : `${sandbox.id}_${key}`;
  if (name !== network.name) draft.note('own', 'network-renamed', key, `network ${network.name} → ${name}`);
  const subnets = sandbox.subnets.filter((subnet) => subnet.network === key);
  const config = subnets.map(({ cidr, original }): ComposeSubnet => {
    if (!original) return { subnet: cidr };
    const hint = 'Addresses in the Compose file move with it. Those in other files do not.';
    draft.note('changed', 'subnet-moved', key, `subnet ${original} is ${cidr} here`, hint);
    const written = network.ipam?.config?.find(({ subnet }) => subnet === original);
    return { ...shiftDeep(written, subnets), subnet: cidr };
  });
  const { [BRIDGE_NAME]: _fixedInterfaceName, ...options } = network.driver_opts ?? {};
  const ipam = config.length > 0 ? { ...network.ipam, config } : network.ipam;
  draft.set(
    ['networks', key],
    new Override({ ...network, name, ipam, driver_opts: network.driver_opts && options }),
  );
}

function shiftServiceAddresses(
  name: string,
  service: ComposeService,
  subnets: readonly SandboxSubnet[],
  draft: Draft,
): void {
  for (const [network, attachment] of Object.entries(service.networks ?? {})) {
    const own = subnets.filter((subnet) => subnet.network === network);
    for (const key of ['ipv4_address', 'ipv6_address'] as const) {
      const address = attachment?.[key];
      if (address) draft.setInService(name, ['networks', network, key], shiftAddresses(address, own));
    }
  }
  for (const key of ['extra_hosts', 'dns'] as const) {
    const shifted = shiftDeep(service[key], subnets);
    if (JSON.stringify(shifted) !== JSON.stringify(service[key]))
      draft.setInService(name, [key], new Override(shifted));
  }
}

function shiftDeep<T>(value: T, subnets: readonly SandboxSubnet[]): T {
  const shift = (_: string, item: unknown) =>
    typeof item === 'string' ? shiftAddresses(item, subnets) : item;
  return value && (JSON.parse(JSON.stringify(value), shift) as T);
}

/** Moves each address in `text` that lies in one of the user's subnets to the same place in the sandbox's. */
export function shiftAddresses(text: string, subnets: readonly SandboxSubnet[]): string {
  return text.replace(
    /(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-f]{1,4}(?::[\da-f]{0,4}){2,7})(?![\w.])/gi,
    (written) => {
      if (!isAddress(written)) return written;
      const address = parseBlock(written);
      const subnet = subnets.find(({ original }) => original && overlaps(parseBlock(original), address));
      if (!subnet?.original) return written;
      return formatAddress({
        ...address,
        start: address.start - parseBlock(subnet.original).start + parseBlock(subnet.cidr).start,
      });
    },
  );
}
