import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  eventually,
  type Folder,
  idleService,
  quote,
  type Running,
  type World,
} from '../../support/index.ts';

/** Runs a shell command in a service of a Compose project, and gives its output. */
export async function inService(
  folder: Folder,
  project: string,
  service: string,
  script: string,
): Promise<string> {
  return folder.docker('exec', await containerOf(folder, project, service), 'sh', '-ec', script);
}

function containerOf(folder: Folder, project: string, service: string): Promise<string> {
  const filters = [`project=${project}`, `service=${service}`].map(
    (label) => `--filter=label=com.docker.compose.${label}`,
  );
  return folder.docker('ps', '--all', '--quiet', ...filters);
}

/** A service that the gate passes at once. */
export function readyService(overrides: object): object {
  return idleService({
    network_mode: 'none',
    healthcheck: { test: ['CMD', 'true'], interval: '1h' },
    ...overrides,
  });
}

export async function snapshotVolumes(world: World): Promise<string[]> {
  const names = await world.docker('volume', 'ls', '--quiet', '--filter=label=dev.ktrdr.snapshot');
  return names.split('\n').filter((name) => name.includes(world.tag));
}

/** For `stallAfter`: stall in the helper container, once the first volume is copied. */
export const COPYING = 'copying';

/**
 * Puts a `docker` on the world's PATH. With STALL_AFTER set to a pattern, a command that matches is carried out
 * and then doesn't return while the file `~/stalled` exists. With COPYING, the helper's `cp` does the same.
 */
export function wrapDocker(world: World): void {
  const real = quote(execFileSync('sh', ['-c', 'command -v docker'], { encoding: 'utf8' }).trim());
  const stall = (file: string) => `touch "${file}"; while [ -e "${file}" ]; do sleep 0.2; done`;
  world.write({
    // A function, as some builds of BusyBox's shell run their own `cp` whatever the PATH.
    'home/bin/stalling-sh': `#!/bin/sh
[ "$3" = copy ] || exec /bin/sh "$@"
script=$2 && shift 2
exec /bin/sh -c 'cp() { /bin/cp "$@" || return; ${stall('/host/stalled')}; }; '"$script" "$@"
`,
    'home/bin/docker': `#!/bin/sh
case "$STALL_AFTER $*" in
  '${COPYING} run --detach'*) shift; exec ${real} run -v "$HOME:/host" -v "$HOME/bin/stalling-sh:/usr/local/bin/sh" "$@" ;;
esac
case "$*" in
  \${STALL_AFTER:-never}) ${real} "$@"; ${stall('$HOME/stalled')}; exit ;;
esac
exec ${real} "$@"
`,
  });
}

/** Starts ktrdr, and returns once it is stuck after a docker command that matches `pattern`. */
export async function stallAfter(
  world: World,
  folder: Folder,
  pattern: string,
  args: string[],
): Promise<Running> {
  rmSync(join(world.home, 'stalled'), { force: true });
  const running = folder.spawnKtrdr(args, { env: { STALL_AFTER: pattern } });
  await eventually(() => {
    if (!world.has('home/stalled')) throw new Error(`ktrdr has not come to ${pattern}:\n${running.output}`);
  });
  return running;
}
