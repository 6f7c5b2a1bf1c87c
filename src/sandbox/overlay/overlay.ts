import { type ComposePort, replicasOf } from '../../docker/model.ts';
import { isolateContainerNames } from './container-names.ts';
import { withholdCredentials } from './credentials.ts';
import { Draft, type OverlayInput, Override } from './draft.ts';
import { isolateImages } from './images.ts';
import { isolateMounts } from './mounts.ts';
import { isolateNetworks } from './networks.ts';
import { isolateProxyRoutes } from './proxy-routes.ts';
import { noteUnknownEntries } from './share.ts';
import { rewriteValues } from './values.ts';
import { isolateVolumes } from './volumes.ts';

const PARTS = [
  // First, as it replaces a service's labels, to which others add.
  isolateProxyRoutes,
  isolatePorts,
  isolateContainerNames,
  isolateVolumes,
  isolateMounts,
  isolateNetworks,
  isolateImages,
  rewriteValues,
  noteUnknownEntries,
  withholdCredentials,
];

export type Overlay = { yaml: string } & Pick<Draft, 'findings' | 'dockerfiles'>;

/** The Compose file that, on top of the user's, leaves nothing shared with another copy of the stack. */
export function buildOverlay(input: OverlayInput): Overlay {
  const draft = new Draft();
  for (const part of PARTS) part(input, draft);
  return {
    yaml: `# Written by ktrdr at every up. Edits are replaced.${render(draft.file, '')}\n`,
    findings: draft.findings,
    dockerfiles: draft.dockerfiles,
  };
}

/** JSON is YAML, and quotes every key and string. Only the tags and the indentation are added. */
function render(value: unknown, indent: string): string {
  if (value instanceof Override) return ` !override${render(value.value, indent)}`;
  const entries = value && typeof value === 'object' && !Array.isArray(value) ? Object.entries(value) : [];
  if (entries.length === 0) return ` ${JSON.stringify(value).replaceAll('$', '$$$$')}`;
  const set = entries.filter(([, item]) => item !== undefined);
  return set
    .map(([key, item]) => `\n${indent}${JSON.stringify(key)}:${render(item, `${indent}  `)}`)
    .join('');
}

function isolatePorts({ model, sandbox, bind }: OverlayInput, draft: Draft): void {
  for (const [name, service] of Object.entries(model.services)) {
    const own = sandbox.ports.filter((port) => port.service === name);
    const entries: ComposePort[] = own.map(({ target, published, address, protocol }) => ({
      target,
      published: String(published),
      host_ip: address,
      protocol,
    }));
    for (const { target, protocol, original, published, variable } of own) {
      const message = `port ${target}/${protocol} of ${name}: ${original ?? 'random'} → ${published} (${variable})`;
      draft.note('own', 'port-moved', name, message);
    }

    if (service.ports?.length && replicasOf(service) > 1) {
      entries.push(
        ...service.ports.map(({ target, protocol, host_ip = bind }) => ({ target, host_ip, protocol })),
      );
      const message = `${name} has replicas, so Docker picks its host ports`;
      const hint = `See them with: ktrdr sandbox compose -- ps`;
      draft.note('changed', 'ports-random', name, message, hint);
    }
    if (entries.length > 0) draft.setInService(name, ['ports'], new Override(entries));
  }
}
