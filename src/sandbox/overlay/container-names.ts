import type { ComposeService } from '../../docker/model.ts';
import { serviceNamed } from '../../docker/model.ts';
import { isOwnName } from '../record/sandbox.ts';
import { type Draft, Override, type Subject } from './draft.ts';

export function isolateContainerNames(subject: Subject, draft: Draft): void {
  for (const [name, service] of Object.entries(subject.model.services)) {
    rename(name, service, subject, draft);
    followReferences(name, service, subject, draft);
  }
}

/** No id has an underscore, so `a` with `b-web` and `a-b` with `web` get different names. */
function ownName(container: string, { sandbox }: Subject): string {
  return isOwnName(container, sandbox) ? container : `${sandbox.id}_${container}`;
}

function rename(
  name: string,
  { container_name: old, networks = {} }: ComposeService,
  subject: Subject,
  draft: Draft,
): void {
  if (!old || ownName(old, subject) === old) return;
  draft.setInService(name, ['container_name'], ownName(old, subject));
  draft.note('own', `container name ${old} → ${ownName(old, subject)}`);
  // On an external network the alias would answer for the main checkout's container too.
  for (const network of Object.keys(networks).filter((key) => !subject.model.networks?.[key]?.external)) {
    draft.setInService(name, ['networks', network, 'aliases'], [old]);
  }
}

function followReferences(name: string, service: ComposeService, subject: Subject, draft: Draft): void {
  const serviceFor = (container: string, key: string) => {
    const found = serviceNamed(subject.model, container);
    if (!found && !isOwnName(container, subject.sandbox)) {
      const message = `${name} uses container ${container} (${key}), which all sandboxes share`;
      draft.note('shared', message, 'Make it a service of this stack to get one for each sandbox.');
    }
    return found;
  };

  for (const key of ['network_mode', 'pid', 'ipc'] as const) {
    const [kind, container = ''] = service[key]?.split(':') ?? [];
    const found = kind === 'container' && serviceFor(container, key);
    if (found) draft.setInService(name, [key], `service:${found}`);
  }

  const replaceList = (key: 'volumes_from' | 'external_links', follow: (parts: string[]) => string[]) => {
    const followed = service[key]?.map((entry) => follow(entry.split(':')).join(':'));
    if (String(followed) !== String(service[key])) draft.setInService(name, [key], new Override(followed));
  };
  replaceList('volumes_from', (parts) => {
    const [kind, container = '', ...mode] = parts;
    const found = kind === 'container' && serviceFor(container, 'volumes_from');
    return found ? [found, ...mode] : parts;
  });
  replaceList('external_links', (parts) => {
    const [container = '', alias = container] = parts;
    return serviceFor(container, 'external_links') ? [ownName(container, subject), alias] : parts;
  });
}
