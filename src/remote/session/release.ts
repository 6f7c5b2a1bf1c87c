// A worker runs the same build as this machine, so the two ends of a session never differ in version.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { ancestors } from '../../system/files.ts';

/** The folder with the bundled programs, whether this code runs from there or from the source. */
export function releaseFolder(): string {
  const candidates = ancestors(import.meta.dirname).flatMap((folder) => [folder, join(folder, 'dist')]);
  const folder = candidates.find(
    (path) => existsSync(join(path, 'host.js')) && existsSync(join(path, 'chunks')),
  );
  if (folder) return folder;
  throw new KtrdrError('program-missing', "ktrdr's own files were not found, so no host can get them", {
    hint: 'Use ktrdr as an installed package, and leave it out of your bundle.',
  });
}

/** The version, and a digest of the build. */
export function releaseId(): string {
  return (JSON.parse(readFileSync(join(releaseFolder(), 'package.json'), 'utf8')) as { version: string })
    .version;
}

/** The script that starts this release's host.js on a worker. It first prints whether the worker has that. */
export function sessionScript(): string {
  // Node is the shell's child, since a container runtime may kill the process that it started when the connection goes.
  return `${findRelease()} 2>/dev/null || { echo ktrdr:absent; exit; }; echo ktrdr:ready; ${START}; exit`;
}

/** The same for the terminal of a command that a session has waiting. */
export function terminalScript(id: string): string {
  return `${findRelease()} && exec ${START} ${id}`;
}

const START = 'node "$d/host.js"';

function findRelease(): string {
  return `d=\${KTRDR_HOME:-$HOME/.ktrdr}/releases/${releaseId()}; { read -r PATH <"$d/path"; }`;
}
