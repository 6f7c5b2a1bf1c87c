import { PRESET_COMPOSE_FILE } from '../project/preset.ts';
import { SETTINGS_FILE } from '../project/settings.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Sandbox } from './sandbox.ts';

export function noComposeFile({ path }: Sandbox): KtrdrError {
  return new KtrdrError('no-compose-file', `No docker-compose file found in ${path}`, {
    hint: `Add a compose.yaml or ${PRESET_COMPOSE_FILE}, or name your files under 'compose' in ${SETTINGS_FILE}. A new worktree has only committed files.`,
  });
}

export function unknownService({ name, services }: Sandbox, service: string): KtrdrError {
  const hint =
    services.length > 0
      ? `Its services are: ${services.map((known) => known.name).join(', ')}.`
      : "Run 'ktrdr sandbox up' first.";
  return new KtrdrError('unknown-service', `Sandbox ${name} has no service ${JSON.stringify(service)}`, {
    hint,
  });
}
