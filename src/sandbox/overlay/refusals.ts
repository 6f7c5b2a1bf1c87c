// The rewritten files give a service that needs the overlay invalid settings, so that it can't start without it.
import type { Draft, OverlayInput } from './draft.ts';

/** Podman ignores an invalid `isolation`, and Engine 20.10 an invalid `uts`. */
export const REFUSAL_KEYS = ['isolation', 'uts'] as const;

/** Clears those settings in every service, as any may inherit them through `extends`. */
export function liftRefusals({ model, needOverlay = {} }: OverlayInput, draft: Draft): void {
  const refused = Object.entries(needOverlay);
  if (refused.length === 0) return;
  for (const [name, service] of Object.entries(model.services))
    for (const key of REFUSAL_KEYS) draft.setInService(name, [key], service[key] ?? '');
  for (const [name, cause] of refused) {
    const message = `'docker compose -f FILE' can't start ${name} here, since without the overlay it would use ${cause}`;
    const hint =
      "Start it with 'ktrdr up', 'ktrdr sandbox compose', or 'docker compose' without -f and --env-file.";
    draft.note('changed', 'overlay-needed', name, message, hint);
  }
}
