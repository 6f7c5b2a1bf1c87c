import { type ComposePort, replicasOf } from '../../docker/model.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';

export function isolatePorts(input: OverlayInput, draft: Draft): void {
  for (const { service, target, protocol, original, published, variable } of input.sandbox.ports) {
    const message = `port ${target}/${protocol} of ${service}: ${original ?? 'random'} → ${published} (${variable})`;
    draft.note('own', 'port-moved', service, message);
  }
  for (const name of Object.keys(input.model.services)) {
    const ports = publishedPorts(name, input);
    if (ports.length > 0) draft.setInService(name, ['ports'], new Override(ports));
    if (ports.some(({ published }) => !published)) {
      const message = `${name} has replicas, so Docker picks its host ports`;
      draft.note('changed', 'ports-random', name, message, 'See them with: ktrdr sandbox compose -- ps');
    }
  }
}

/** A service's `ports` in this sandbox. */
export function publishedPorts(name: string, { model, sandbox, bind }: OverlayInput): ComposePort[] {
  const service = model.services[name] ?? {};
  const own = sandbox.ports
    .filter((port) => port.service === name)
    .map(({ target, published, address, protocol }) => ({
      target,
      published: String(published),
      host_ip: address,
      protocol,
    }));
  const random = replicasOf(service) > 1 ? (service.ports ?? []) : [];
  return [...own, ...random.map(({ target, protocol, host_ip = bind }) => ({ target, host_ip, protocol }))];
}
