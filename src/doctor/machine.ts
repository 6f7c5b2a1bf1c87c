// Checks of git, Docker and ktrdr's own folder.
import { canMount, hasCgroups } from '../docker/capabilities.ts';
import { composeVersion, resolveModel } from '../docker/compose.ts';
import { gitVersion } from '../git/git.ts';
import { hasFolder } from '../sandbox/record/sandbox.ts';
import { homePath } from '../system/files.ts';
import { withScratchFile } from '../system/scratch.ts';
import type { Check, Outcome } from './check.ts';
import type { Context } from './context.ts';

export const MACHINE_CHECKS: Check[] = [
  { name: 'git', run: gitVersion },
  // Only a real write finds a read-only or full disk, or a quota.
  { name: 'storage', run: () => withScratchFile('probe', () => `${homePath()} is writable`) },
  { name: 'registry', run: checkRegistry },
  { name: 'engine', run: checkEngine },
  { name: 'compose', run: checkCompose },
  { name: 'storage mount', run: checkStorageMount, optional: true },
  { name: 'pause', run: checkPause, optional: true },
];

async function checkRegistry({ catalog }: Context): Promise<Outcome> {
  const { all } = await catalog();
  const gone = all.filter((sandbox) => !hasFolder(sandbox)).length;
  const toPrune = gone > 0 ? `, and ${gone} deleted that 'ktrdr sandbox prune' would clear` : '';
  return `${all.length - gone} registered${toPrune}`;
}

async function checkEngine(context: Context): Promise<Outcome> {
  const { version, remoteHost } = await context.engine();
  return remoteHost ? `${version} on ${remoteHost}: bind mounts and localhost URLs won't work` : version;
}

/** Compose must also be able to read each sandbox's overlay, which is in our folder. */
async function checkCompose({ operation }: Context): Promise<Outcome> {
  const version = await composeVersion(operation);
  const project = { name: 'ktrdr-doctor', engine: {}, profiles: [], env: process.env };
  await withScratchFile('services: {a: {image: a}}\n', (file) =>
    resolveModel({ ...project, files: [file] }, { signal: operation.signal }),
  );
  return version;
}

async function checkStorageMount(context: Context): Promise<Outcome> {
  const { engine, remoteHost } = await context.engine();
  if (remoteHost) return undefined;
  if (await withScratchFile('probe', (file) => canMount(engine, file, context.operation)))
    return `Docker sees ${homePath()}`;
  return {
    detail: `Docker can't see ${homePath()}, so no agent can start`,
    hint: "Share it with Docker's virtual machine, or set KTRDR_HOME to a shared folder, such as one in your home folder.",
  };
}

async function checkPause(context: Context): Promise<Outcome> {
  const { engine } = await context.engine();
  if (await hasCgroups(engine, context.operation))
    return 'Docker can pause containers, as snapshots and agents need';
  return {
    detail:
      "Docker can't pause or limit containers: a running stack's data can't be copied, an agent's memory has no limit, and its stack may not start if services mount subfolders",
    hint: "A rootless engine needs cgroup v2 and systemd for that. Until then, run 'ktrdr sandbox down' before a snapshot or a fork, and mount only the whole folder, as in '.:/app'.",
  };
}
