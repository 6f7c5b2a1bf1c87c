import type { ComposePort } from '../../docker/model.ts';
import { replicasOf } from '../../docker/model.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';

export function isolatePorts({ model, sandbox, bind }: OverlayInput, draft: Draft): void {
  for (const [name, service] of Object.entries(model.services)) {
    const own = sandbox.ports.filter((port) => port.service === name);
    const entries: ComposePort[] = own.map(({ target, published, address, protocol }) => ({
      target,
      published: String(published),
      host_ip: address,
      protocol,
    }));
    for (const { target, protocol, original, published, variable } of own) {
      draft.note(
        'own',
        'port-moved',
        name,
        `port ${target}/${protocol} of ${name}: ${original ?? 'random'} → ${published} (${variable})`,
      );
    }

    if (service.ports?.length && replicasOf(service) > 1) {
      entries.push(
        ...service.ports.map(({ target, protocol, host_ip = bind }) => ({ target, host_ip, protocol })),
      );
      draft.note(
        'changed',
        'ports-random',
        name,
        `${name} has replicas, so Docker picks its host ports`,
        `See them with: ktrdr sandbox compose -- ps`,
      );
    }
    if (entries.length > 0) draft.setInService(name, ['ports'], new Override(entries));
  }
}
