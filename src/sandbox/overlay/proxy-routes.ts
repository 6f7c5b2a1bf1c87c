// A reverse proxy that watches the Docker socket sees the containers of every stack. With the main stack's
// router names and hosts, a sandbox would take its requests, or break its routes.
import type { ComposeModel } from '../../docker/model.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { networkNameFor, sharedNetworksOf } from './network-plan.ts';
import { HOST_VARIABLES, TRAEFIK_OBJECT } from './proxy-labels.ts';

const TRAEFIK_REFERENCE = /^traefik\..*\.(service|middlewares)$/i;
const TRAEFIK_RULE = /^traefik\.(http|tcp)\.routers\.[^.]+\.rule$/i;
const TRAEFIK_NETWORK = 'traefik.docker.network';
const HOST_MATCHER = /(?<!!)\bHost(?:Header|SNI)?(Regexp)?\(((?:\s*(?:`[^`]*`|"[^"]*")\s*,?)+)\)/g;
/** caddy-docker-proxy's site addresses. */
const CADDY_SITES = /^caddy(_\d+)?$/;

export function isolateProxyRoutes(input: OverlayInput, draft: Draft): void {
  const { model, sandbox } = input;
  const defined = traefikNames(model);
  const ownName = (name: string) => (defined.has(name) ? `${name}-${sandbox.id}` : name);

  for (const [service, { labels = {}, environment = {} }] of Object.entries(model.services)) {
    const ownHost = (host?: string) => {
      const own = host ? `${sandbox.name}.${host.replace(/^\*\./, '')}` : `${sandbox.id}.localhost`;
      draft.note('changed', 'proxy-host-moved', own, `a reverse proxy serves ${service} as ${own}`);
      return own;
    };
    const inHostList = (text: string) =>
      text.replace(/(?<=^|[\s,]|:\/\/)(?!https?:)[\w*][\w.*-]*/g, (host) => ownHost(host));
    const ownValue = (key: string, value: string) => {
      if (TRAEFIK_RULE.test(key))
        return ownRule(value, /^traefik\.tcp/i.test(key) ? 'HostSNI' : 'Host', ownHost);
      if (TRAEFIK_REFERENCE.test(key))
        return value.replace(/(?<![\w@-])[\w-]+(?=(@docker)?\s*(,|$))/g, ownName);
      if (key === TRAEFIK_NETWORK) return networkNameFor(value, input);
      return CADDY_SITES.test(key) ? inHostList(value) : value;
    };

    const own = Object.fromEntries(
      Object.entries(labels).map(([key, value]) => [
        key.replace(TRAEFIK_OBJECT, (_, kind: string, name: string) => kind + ownName(name)),
        ownValue(key, value),
      ]),
    );
    // The container is on the sandbox's own network as well, and Traefik would pick either.
    const [shared] = sharedNetworksOf(service, input);
    if (shared && Object.keys(labels).some((key) => key.startsWith('traefik.')))
      own[TRAEFIK_NETWORK] ??= shared;
    if (JSON.stringify(own) !== JSON.stringify(labels))
      draft.setInService(service, ['labels'], new Override(own));

    for (const name of HOST_VARIABLES) {
      const hosts = environment[name];
      if (hosts) draft.setInService(service, ['environment', name], inHostList(hosts));
    }
  }
}

function traefikNames({ services }: ComposeModel): Set<string> {
  const keys = Object.values(services).flatMap(({ labels = {} }) => Object.keys(labels));
  return new Set(keys.flatMap((key) => TRAEFIK_OBJECT.exec(key)?.[2] ?? []));
}

/** A rule that matches only the sandbox's hosts. One that names no host, or only a pattern, gets a default. */
function ownRule(rule: string, matcher: string, ownHost: (host?: string) => string): string {
  const matchers = new Set<string>();
  const anyOf = (list: string[]) => (list.length > 1 ? `(${list.join(' || ')})` : list.join(''));
  const renamed = rule.replace(HOST_MATCHER, (_, isPattern: string | undefined, list: string) => {
    const hosts = isPattern ? ['*'] : (list.match(/[^`",\s]+/g) ?? ['*']);
    const own = hosts.map((host) => `${matcher}(\`${ownHost(host === '*' ? undefined : host)}\`)`);
    for (const one of own) matchers.add(one);
    return anyOf(own);
  });
  if (matchers.size === 0) return `${matcher}(\`${ownHost()}\`) && (${rule})`;
  // An alternative might name no host.
  return rule.includes('||') ? `${anyOf([...matchers])} && (${renamed})` : renamed;
}
