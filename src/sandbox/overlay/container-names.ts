import { type ComposeService, serviceNamed } from '../../docker/model.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { requireShared } from './share.ts';

/** The value of each key that gives a container a namespace of its own. */
const OWN_NAMESPACES = { network_mode: 'none', pid: '', ipc: 'private' };

export function isolateContainerNames(input: OverlayInput, draft: Draft): void {
  for (const [name, service] of Object.entries(input.model.services)) {
    rename(name, service, input, draft);
    rewriteReferences(name, service, input, draft);
  }
}

/** No id has an underscore, so `a` with `b-web` and `a-b` with `web` get different names. */
function ownName(container: string, { sandbox }: OverlayInput): string {
  return isOwnName(container, sandbox) ? container : `${sandbox.id}_${container}`;
}

function rename(
  name: string,
  { container_name: old, networks = {} }: ComposeService,
  input: OverlayInput,
  draft: Draft,
): void {
  if (!old || ownName(old, input) === old) return;
  draft.setInService(name, ['container_name'], ownName(old, input));
  draft.note('own', 'container-renamed', old, `container name ${old} → ${ownName(old, input)}`);
  for (const network of Object.keys(networks)) draft.addAlias(name, network, old);
}

function rewriteReferences(name: string, service: ComposeService, input: OverlayInput, draft: Draft): void {
  const mayJoin = (container: string, key: string) =>
    // A closed network's router has the sandbox's name too.
    (!input.closed && isOwnName(container, input.sandbox)) ||
    requireShared(input, draft, {
      entry: container,
      code: 'container-shared',
      services: [name],
      message: `${name} uses container ${container} (${key}), which is not part of this stack`,
      remedy: 'Make that container a service',
    });

  // What may not be joined is dropped too, as a plain `docker compose` doesn't stop at our finding.
  for (const [key, apart] of Object.entries(OWN_NAMESPACES) as [keyof typeof OWN_NAMESPACES, string][]) {
    const [kind, container = ''] = service[key]?.split(':') ?? [];
    if (kind !== 'container') continue;
    const found = serviceNamed(input.model, container);
    if (found) draft.setInService(name, [key], `service:${found}`);
    else if (!mayJoin(container, key)) draft.setInService(name, [key], apart);
  }

  const replaceList = (key: 'volumes_from' | 'external_links', rewrite: (parts: string[]) => string[]) => {
    const rewritten = service[key]?.map((entry) => rewrite(entry.split(':')).join(':')).filter(Boolean);
    if (String(rewritten) !== String(service[key])) draft.setInService(name, [key], new Override(rewritten));
  };
  replaceList('volumes_from', (parts) => {
    const [kind, container = '', ...mode] = parts;
    if (kind !== 'container') return parts;
    const found = serviceNamed(input.model, container);
    if (found) return [found, ...mode];
    return mode[0] === 'ro' || mayJoin(container, 'volumes_from') ? parts : [];
  });
  replaceList('external_links', (parts) => {
    const [container = '', alias = container] = parts;
    return serviceNamed(input.model, container) ? [ownName(container, input), alias] : parts;
  });
}
