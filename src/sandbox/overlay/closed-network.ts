// An untrusted sandbox's networks lead nowhere. One more container, the router, is on all of them and on an open one:
// it has the published ports and passes them on, and it is the proxy for the allowed hosts.
import { createHash } from 'node:crypto';
import { ROUTER_SERVICE, SANDBOX } from '../../docker/labels.ts';
import {
  activeServices,
  type ComposePort,
  type ComposeService,
  serviceHostNames,
} from '../../docker/model.ts';
import { formatAddress, parseBlock, sizeOf } from '../../system/cidr.ts';
import { proxyUrl } from '../../system/egress/allow.ts';
import type { RouterConfig } from '../../system/egress/router-program.ts';
import { isOwnName, type Sandbox } from '../record/sandbox.ts';
import { type ClosedNetwork, type Draft, type OverlayInput, Override } from './draft.ts';
import { openNetworkKey, ownNetworks } from './network-plan.ts';
import { publishedPorts } from './ports.ts';

const PROXY_PORT = 3128;
const FIRST_FORWARD_PORT = 10_000;

export function closeNetwork(input: OverlayInput, draft: Draft): void {
  const { model, sandbox, closed } = input;
  const connected = Object.entries(model.services).filter(([, service]) => isOnOwnNetwork(service, input));
  if (!closed || connected.length === 0) return;

  for (const [name, service] of connected) {
    for (const [variable, value] of Object.entries(proxyVariables(service, input)))
      draft.setInService(name, ['environment', variable], value);
    if (!/^(service|container):/.test(service.network_mode ?? '')) closeService(name, service, input, draft);
  }
  // With raw sockets, a service could address the host through the bridge, though it has no route there.
  // A service with NET_RAW in its `cap_add` keeps it: Docker lets `cap_add` win, and Podman refuses a capability in both lists.
  for (const [name, { cap_add = [], cap_drop = [] }] of Object.entries(model.services))
    if (!cap_add.some((capability) => /^(CAP_)?NET_RAW$/i.test(capability)))
      draft.setInService(name, ['cap_drop'], new Override([...new Set([...cap_drop, 'NET_RAW'])]));

  const active = activeServices(model, sandbox.profiles);
  const ports = connected
    .filter(([name]) => active.includes(name))
    .flatMap(([service]) => publishedPorts(service, input).map((port) => ({ service, port })));
  draft.set(['services', ROUTER_SERVICE], new Override(routerService(ports, input, closed)));

  const also =
    closed.registries.length > 0
      ? `, and the registries that they install from: ${closed.registries.join(', ')}`
      : '';
  const message = `The sandbox is untrusted, so its services reach only each other and agent.allow${also}`;
  draft.note('changed', 'network-closed', sandbox.name, message);
}

export function routerName({ id }: Pick<Sandbox, 'id'>): string {
  return `${id}_${ROUTER_SERVICE}`;
}

/** The name by which the router finds a service. While that is down the look-up goes outside, so it must say nothing and lead nowhere. */
export function routedHost(service: string): string {
  return `s${createHash('sha256').update(service).digest('hex').slice(0, 12)}.invalid`;
}

/** False for a service with no network, or one that `share:` puts on another. */
export function isOnOwnNetwork(
  { network_mode: mode }: ComposeService,
  { model, sandbox }: Pick<OverlayInput, 'model' | 'sandbox'>,
): boolean {
  const [kind, other] = mode?.split(':') ?? [];
  if (!other) return !kind || kind === 'bridge' || kind === 'default' || isOwnName(kind, sandbox);
  const [, joined] =
    Object.entries(model.services).find(
      ([name, service]) => other === (kind === 'service' ? name : service.container_name),
    ) ?? [];
  return (
    joined !== undefined && !joined.network_mode?.includes(':') && isOnOwnNetwork(joined, { model, sandbox })
  );
}

function closeService(name: string, service: ComposeService, input: OverlayInput, draft: Draft): void {
  const set = (path: string[], value: unknown) => draft.setInService(name, path, value);
  if (service.network_mode) set(['network_mode'], '');
  for (const key of Object.keys(service.networks ?? { default: null })) {
    draft.addAlias(name, key, routedHost(name));
    if (service.networks?.[key]?.ipv6_address) set(['networks', key, 'ipv6_address'], '');
  }
  // Before Engine 26, Docker passes look-ups on from an internal network, and a name can carry data.
  set(['dns'], new Override(['127.0.0.1']));
  set(['depends_on', ROUTER_SERVICE], { condition: 'service_started' });

  const exposed = publishedPorts(name, input).map(({ target, protocol = 'tcp' }) => `${target}/${protocol}`);
  if (exposed.length === 0) return;
  set(['ports'], new Override([]));
  set(['expose'], new Override([...new Set([...(service.expose ?? []), ...exposed])]));
}

function proxyVariables(
  { command, entrypoint }: ComposeService,
  { model, sandbox }: OverlayInput,
): Record<string, string> {
  const url = `http://${ROUTER_SERVICE}:${PROXY_PORT}`;
  const subnets = sandbox.subnets
    .filter(({ network }) => network !== openNetworkKey(model))
    .map(({ cidr }) => cidr);
  const direct = [
    'localhost',
    '127.0.0.1',
    '0.0.0.0',
    '::1',
    ...serviceHostNames(model).sort(),
    ...subnets,
  ].join(',');
  // BusyBox's wget obeys `http_proxy` and not `no_proxy`, which would break many health checks. apt obeys nothing else.
  const runsApt = /\bapt(-get)? /.test([entrypoint, command].flat().join(' '));
  return {
    HTTPS_PROXY: url,
    https_proxy: url,
    HTTP_PROXY: url,
    ...(runsApt && { http_proxy: url }),
    NO_PROXY: direct,
    no_proxy: direct,
    // Node's own `fetch`, and Yarn 2 and later, ignore the usual variables.
    NODE_USE_ENV_PROXY: '1',
    YARN_HTTPS_PROXY: url,
  };
}

function routerService(
  ports: readonly { service: string; port: ComposePort }[],
  input: OverlayInput,
  closed: ClosedNetwork,
): object {
  const { sandbox } = input;
  const config: RouterConfig = {
    proxyPort: PROXY_PORT,
    allow: [...closed.allow, ...closed.registries],
    localRanges: closed.localRanges,
    forwards: ports.map(({ service, port: { target, protocol = 'tcp' } }, index) => ({
      protocol,
      from: FIRST_FORWARD_PORT + index,
      host: routedHost(service),
      port: target,
    })),
  };
  const networks = Object.keys(ownNetworks(input)).map((key) => [
    key,
    { ipv4_address: lastAddress(key, sandbox) },
  ]);
  return {
    image: closed.image,
    container_name: routerName(sandbox),
    labels: { [SANDBOX]: sandbox.id },
    entrypoint: ['node', '/router.cjs'],
    volumes: [{ type: 'bind', source: closed.program, target: '/router.cjs', read_only: true }],
    environment: { ...upstreamVariables(input, closed), ROUTER_CONFIG: JSON.stringify(config) },
    ports: ports.map(({ port }, index) => ({ ...port, target: FIRST_FORWARD_PORT + index })),
    networks: Object.fromEntries(networks),
    dns_search: ['.'],
    // A service that can set its own routes must not get through.
    sysctls: { 'net.ipv4.ip_forward': '0' },
    user: '65534:65534',
    read_only: true,
    cap_drop: ['ALL'],
    security_opt: ['no-new-privileges'],
    healthcheck: { disable: true },
    // We read its log, which the engine's default driver may not keep.
    logging: { driver: 'json-file' },
    restart: 'unless-stopped',
    stop_signal: 'SIGKILL',
  };
}

/** The router looks names up among the services first, so one that takes the name of the user's proxy would get its password. */
function upstreamVariables(
  { model }: OverlayInput,
  { proxyVariables: variables }: ClosedNetwork,
): ClosedNetwork['proxyVariables'] {
  const plain = (host = '') => host.toLowerCase().replace(/\.$/, '');
  const taken = serviceHostNames(model).map(plain);
  const urls = [variables.https_proxy, variables.HTTPS_PROXY].flatMap(
    (value) => (value && proxyUrl(value)) || [],
  );
  return urls.some(({ hostname }) => taken.includes(plain(hostname))) ? {} : variables;
}

/** The router starts first, and Docker would give it the low address that a service's file may fix. */
function lastAddress(network: string, { subnets }: Sandbox): string | undefined {
  const cidr = subnets.find((subnet) => subnet.network === network)?.cidr;
  if (!cidr) return undefined;
  const block = parseBlock(cidr);
  return formatAddress({ ...block, start: block.start + sizeOf(block) - 2n });
}
