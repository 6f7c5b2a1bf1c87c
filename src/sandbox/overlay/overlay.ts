import { closeNetwork } from './closed-network.ts';
import { isolateContainerNames } from './container-names.ts';
import { withholdCredentials } from './credentials.ts';
import { Draft, type OverlayInput, Override } from './draft.ts';
import { isolateImages } from './images.ts';
import { isolateMounts } from './mounts.ts';
import { isolateNetworks } from './networks.ts';
import { isolatePorts } from './ports.ts';
import { isolateProxyRoutes } from './proxy-routes.ts';
import { liftRefusals } from './refusals.ts';
import { disableUncheckedRestarts } from './restarts.ts';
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
  liftRefusals,
  noteUnknownEntries,
  withholdCredentials,
  disableUncheckedRestarts,
  closeNetwork,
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
  const isMap = value && typeof value === 'object' && !Array.isArray(value);
  const entries = isMap ? Object.entries(value).filter(([, item]) => item !== undefined) : [];
  if (entries.length === 0) return ` ${JSON.stringify(value).replaceAll('$', '$$$$')}`;
  return entries
    .map(([key, item]) => `\n${indent}${JSON.stringify(key)}:${render(item, `${indent}  `)}`)
    .join('');
}
