// `localhost:5432` in a service's definition means either the host's port, which moves in a sandbox, or the
// container's own, which doesn't.
import { serviceNamed } from '../../docker/model.ts';
import { allPorts, type SandboxPort } from '../record/sandbox.ts';
import { type Address, findAddresses, isAnyHost, isDockerHost, portText, purposeOf } from './addresses.ts';
import type { Draft, OverlayInput } from './draft.ts';

/** Where a piece of text appears in a service's definition. */
export interface ValueLocation {
  service: string;
  /** `command` is any that runs in the container, and `config` a file's inline content. */
  section: 'environment' | 'build' | 'command' | 'healthcheck' | 'config';
  key: string;
  /** What stands before the value: its name and a host's setting beside it, or the command's earlier words. */
  lead: string;
  /** The same location as a phrase for messages. */
  where: string;
}

export type Rewrite = (value: string, place: ValueLocation) => string;

export function rewriteLocalhost(input: OverlayInput, draft: Draft): Rewrite {
  const ports = allPorts(input.sandbox);

  // Findings name only the place and the address, since the rest of a value may be a secret.
  const portFor = (address: Address, place: ValueLocation): number => {
    const { host, port: written } = address;
    // A value from an env file or a variable has the sandbox's number already.
    const port =
      ports.find(({ published }) => published === written) ??
      ports.find(({ original }) => original === written);
    if (!port?.original) return written;
    const meaning = meaningOf(address, port, place, input);
    const note = (code: string, message: string, hint?: string) =>
      draft.note('changed', code, place.where, `${place.where}: ${host}:${written} ${message}`, hint);
    if (meaning === 'container') return port.original;
    if (written === port.published) return written;
    if (meaning === 'unclear') {
      const hint = `If it means the host's port (${port.published} here), write \${${port.variable}:-${written}} for the number.`;
      note('address-unclear', "was left as it is, because it may mean the container's own port", hint);
      return written;
    }
    const unreachable = port.service !== '' && isDockerHost(host) && port.address === '127.0.0.1';
    const hint =
      "On Linux, a container can't reach 127.0.0.1 of the host. Use the service's name, or set 'bind' in ktrdr.yaml.";
    note('address-rewritten', `is now ${host}:${port.published}`, unreachable ? hint : undefined);
    return port.published;
  };

  return (value, place) => {
    const offset = place.lead.length;
    const addresses = findAddresses(place.lead + value).filter(({ start }) => start >= offset);
    return addresses.reduceRight((text, address) => {
      const port = portFor(address, place);
      if (port === address.port) return text;
      return (
        text.slice(0, address.start - offset) + portText(address, port) + text.slice(address.end - offset)
      );
    }, value);
  };
}

function meaningOf(
  address: Address,
  port: SandboxPort,
  { service, section, key }: ValueLocation,
  input: OverlayInput,
): 'host' | 'container' | 'unclear' {
  const purpose = purposeOf(address);
  const isOwn = port.service === service;
  // A build has no ports, so its arguments are for the browser.
  if (isDockerHost(address.host) || section === 'build' || (isOwn && port.bothSides)) return 'host';
  const listens =
    purpose === 'listen' || key === 'PORT' || (isAnyHost(address.host) && address.form !== 'url');
  if (listens) return 'container';
  if (purpose === 'public' && !isAnyHost(address.host)) return 'host';
  const isInside = portsInside(input, service).includes(port.original ?? 0);
  if (section === 'healthcheck') return isInside ? 'container' : 'unclear';
  if (!isInside) return 'host';
  const isWeb = /^(http|ws)/.test(address.scheme ?? '') && !isAnyHost(address.host);
  // A web service is mostly told its own URL to make links and redirects with.
  if (section === 'environment' && isWeb && isOwn && !purpose) return 'host';
  const isVague = section === 'environment' && !purpose && (isWeb || address.form === 'bare');
  return isVague ? 'unclear' : 'container';
}

/** The ports that `localhost` leads to inside a service: its own, and those of services that share its network. */
export function portsInside(
  { model, sandbox }: Pick<OverlayInput, 'model' | 'sandbox'>,
  name: string,
): number[] {
  const networkOwner = (service: string) => {
    const other = /^(?:service|container):(.+)/.exec(model.services[service]?.network_mode ?? '')?.[1];
    return other ? (serviceNamed(model, other) ?? other) : service;
  };
  return Object.entries(model.services)
    .filter(([other]) => networkOwner(other) === networkOwner(name))
    .flatMap(([other, { ports = [], expose = [], healthcheck }]) => {
      // The model may be from before `${PORT}:${PORT}` had its new value.
      const fixed = sandbox.ports.filter(({ service }) => service === other);
      const probed = findAddresses((healthcheck?.test ?? []).join(' '));
      return [
        ...(fixed.length > 0 ? fixed : ports).map(({ target }) => Number(target)),
        ...expose.map((port) => Number.parseInt(port, 10)),
        ...probed.flatMap(({ host, port }) => (isDockerHost(host) ? [] : port)),
      ];
    });
}
