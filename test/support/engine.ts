// Options for a test or a `describe` that can't apply to every engine: `test('...', NEEDS_CGROUPS, async () => ...)`.
import { inject, type TestOptions } from 'vitest';

declare module 'vitest' {
  interface ProvidedContext {
    engine: { isPodman: boolean; isRootless: boolean; hasCgroups: boolean };
  }
  interface TaskMeta {
    skipReason?: string;
  }
}

export const ENGINE = inject('engine');

export const NEEDS_CGROUPS = skipIf(
  !ENGINE.hasCgroups,
  "A rootless engine without cgroup v2 and systemd can't pause or limit a container",
);

const HAS_HEALTH_PROBES = !ENGINE.isPodman || ENGINE.hasCgroups;

/** The health that the engine comes to report for a container whose health command passes. */
export const PASSING_HEALTH = HAS_HEALTH_PROBES ? 'healthy' : 'starting';

export const NEEDS_HEALTH_PROBES = skipIf(
  !HAS_HEALTH_PROBES,
  'Podman runs health probes only through systemd',
);

/** The reason is printed at the end of the run. */
export function skipIf(condition: boolean, skipReason: string): TestOptions {
  return condition ? { skip: true, meta: { skipReason } } : {};
}
