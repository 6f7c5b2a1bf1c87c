import { isolateContainerNames } from './container-names.ts';
import { Draft, type Finding, type OverlayInput, Override } from './draft.ts';
import { isolateImages } from './images.ts';
import { isolateNetworks } from './networks.ts';
import { isolatePorts } from './ports.ts';
import { rewriteValues } from './values.ts';
import { isolateVolumes } from './volumes.ts';

export interface Overlay {
  yaml: string;
  findings: Finding[];
}

const PARTS = [
  isolatePorts,
  isolateContainerNames,
  isolateVolumes,
  isolateNetworks,
  isolateImages,
  rewriteValues,
];

/** The Compose file that, on top of the user's, leaves nothing shared with another copy of the stack. */
export function buildOverlay(input: OverlayInput): Overlay {
  const draft = new Draft();
  for (const part of PARTS) part(input, draft);
  return {
    yaml: `# Written by ktrdr at every up. Edits are replaced.${render(draft.file, '')}\n`,
    findings: draft.findings,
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
