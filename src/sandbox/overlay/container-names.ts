import { type ComposeService, serviceNamed } from '../../docker/model.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';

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
  // On an external network the alias would answer for the main checkout's container too.
  for (const network of Object.keys(networks).filter((key) => !input.model.networks?.[key]?.external)) {
    draft.setInService(name, ['networks', network, 'aliases'], [old]);
  }
}

function rewriteReferences(name: string, service: ComposeService, input: OverlayInput, draft: Draft): void {
  const serviceFor = (container: string, key: string) => {
    const found = serviceNamed(input.model, container);
    if (!found && !isOwnName(container, input.sandbox)) {
      const message = `${name} uses container ${container} (${key}), which all sandboxes share`;
      const hint = 'Make it a service of this stack to get one for each sandbox.';
      draft.note('shared', 'container-shared', container, message, hint);
    }
    return found;
  };

  for (const key of ['network_mode', 'pid', 'ipc'] as const) {
    const [kind, container = ''] = service[key]?.split(':') ?? [];
    const found = kind === 'container' && serviceFor(container, key);
    if (found) draft.setInService(name, [key], `service:${found}`);
  }

  const replaceList = (key: 'volumes_from' | 'external_links', rewrite: (parts: string[]) => string[]) => {
    const rewritten = service[key]?.map((entry) => rewrite(entry.split(':')).join(':'));
    if (String(rewritten) !== String(service[key])) draft.setInService(name, [key], new Override(rewritten));
  };
  replaceList('volumes_from', (parts) => {
    const [kind, container = '', ...mode] = parts;
    const found = kind === 'container' && serviceFor(container, 'volumes_from');
    return found ? [found, ...mode] : parts;
  });
  replaceList('external_links', (parts) => {
    const [container = '', alias = container] = parts;
    return serviceFor(container, 'external_links') ? [ownName(container, input), alias] : parts;
  });
}
