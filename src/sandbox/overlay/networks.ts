import type { ComposeNetwork, ComposeService, ComposeSubnet } from '../../docker/model.ts';
import { formatAddress, isAddress, overlaps, parseBlock } from '../../system/cidr.ts';
import { isOwnName, type Sandbox, type SandboxSubnet } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { keepsSubnet, ownNetworks } from './network-plan.ts';
import { addToShare, HOST, isListed, requireShared } from './share.ts';

const BRIDGE_NAME = 'com.docker.network.bridge.name';

export function isolateNetworks(input: OverlayInput, draft: Draft): void {
  const own = ownNetworks(input);
  for (const [key, network] of Object.entries(own)) {
    defineNetwork(key, network, input, draft);
    noteNetwork(key, network.name, input, draft);
  }
  for (const [name, service] of Object.entries(input.model.services)) {
    shiftServiceAddresses(name, service, input.sandbox.subnets, draft);
    checkNetworkMode(name, service, input, draft);
    for (const key of Object.keys(service.networks ?? {}))
      if (input.model.networks?.[key]?.external) draft.markReplaced(name, key, own[key]?.name ?? '');
  }
}

/** The service's `network_mode`, if it names the host's network or another stack's. */
export function foreignNetworkMode(
  { network_mode: mode }: ComposeService,
  sandbox: Sandbox,
): string | undefined {
  const isOwn =
    !mode || /^(none|bridge|default)$|^(service|container):/.test(mode) || isOwnName(mode, sandbox);
  return isOwn ? undefined : mode;
}

function checkNetworkMode(name: string, service: ComposeService, input: OverlayInput, draft: Draft): void {
  const mode = foreignNetworkMode(service, input.sandbox);
  if (!mode) return;
  const need =
    mode === HOST
      ? {
          code: 'host-network',
          message: `${name} uses network_mode: host, so it has the main stack's ports, and its localhost leads to the main stack`,
          remedy: "Publish its 'ports' instead",
        }
      : {
          code: 'network-shared',
          message: `${name} uses network_mode: ${mode}, a network on which a service's name may lead to another stack`,
          remedy: "Declare the network under 'networks'",
        };
  // A plain `docker compose` doesn't stop at our finding.
  if (!requireShared(input, draft, { ...need, entry: mode, services: [name] }))
    draft.setInService(name, ['network_mode'], 'none');
}

function noteNetwork(key: string, ownName: string, input: OverlayInput, draft: Draft): void {
  const { model, sandbox, share } = input;
  const network = model.networks?.[key];
  if (!network) return;
  if (input.closed) {
    const message = `network ${network.name} is not shared while the sandbox is untrusted`;
    if (network.name !== `${sandbox.id}_${key}` && isListed(key, network, share))
      draft.note('changed', 'network-withheld', key, message, 'To end that: ktrdr sandbox trust');
    return;
  }
  if (keepsSubnet(network)) {
    requireShared(input, draft, {
      entry: share.includes(network.name) ? network.name : key,
      code: 'subnet-shared',
      services: Object.keys(model.services).filter((name) => key in (model.services[name]?.networks ?? {})),
      message: `network ${key} (${network.driver}) has the same subnet and addresses as the main stack's`,
      remedy: 'Use a bridge',
    });
  } else if (network.name === ownName) return;
  else if (isListed(key, network, share)) {
    const message = `network ${network.name} is shared, as 'share' asks. There, a service's name is SERVICE.${sandbox.id}`;
    draft.note('changed', 'network-shared', network.name, message);
  } else if (network.external) {
    const message = `external network ${network.name} is replaced by the sandbox's own`;
    draft.note(
      'changed',
      'network-replaced',
      key,
      message,
      `To reach the containers on it, ${addToShare(key)}.`,
    );
  } else draft.note('own', 'network-renamed', key, `network ${network.name} → ${ownName}`);
}

function defineNetwork(key: string, network: ComposeNetwork, { sandbox }: OverlayInput, draft: Draft): void {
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
    new Override({ ...network, ipam, driver_opts: network.driver_opts && options }),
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
