// The host's files that are mounted into the container.
import { chmodSync, chownSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { BindMount } from '../../docker/mounts.ts';
import gitScript from '../../git/private-folder.sh?raw';
import { makeObjectFolder } from '../../git/reachable-objects.ts';
import { agentFolder } from '../../sandbox/record/agent.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { isUntrusted } from '../../sandbox/record/trust.ts';
import { backupFolder } from '../../sandbox/trust/secrets/vault.ts';
import { KtrdrError } from '../../system/errors.ts';
import { homePath, isInside, readText, realPath, writeIfChanged } from '../../system/files.ts';
import { hostsFile } from '../relay/addresses.ts';
import { restoreDotGit } from './dot-git.ts';
import prepareScript from './inside/prepare.sh?raw';
import relay from './inside/relay.cjs?raw';
import setupScript from './inside/setup.sh?raw';
import stack from './inside/stack.cjs?raw';
import writeHome from './inside/write-home.cjs?raw';

/** Paths inside the container. The scripts that run there spell them out too. */
export const INSIDE = {
  workspace: '/workspace',
  home: '/tmp/home',
  /** Our scripts, read-only. */
  kit: '/ktrdr',
  privateGit: '/git',
  objects: '/git-objects',
} as const;

/** Of these, the agent can write `git`. So the host never opens a file there, nor points git at it. */
export function agentPath(
  sandbox: Sandbox,
  part: 'kit' | 'git' | 'objects' | 'base.json' | 'incoming.pack',
): string {
  return join(agentFolder(sandbox.id), part);
}

/** Writes the files that the container needs, and returns its mounts. */
export function prepareMounts(sandbox: Sandbox): BindMount[] {
  const [kit, privateGit] = [agentPath(sandbox, 'kit'), agentPath(sandbox, 'git')];
  const dotGit = join(sandbox.path, '.git');
  const isClone = sandbox.gitDir === dotGit;
  // ktrdr loads its own code as it goes, and may be installed as one of the project's packages.
  const ownPrograms = isUntrusted(sandbox.id) ? [import.meta.dirname, process.execPath] : [];
  refuseToExpose(sandbox, [
    ...[homePath(), backupFolder(), ...ownPrograms].map(realPath),
    ...(isClone ? [] : [sandbox.commonDir]),
  ]);
  restoreDotGit(sandbox);

  const { uid, gid } = statSync(sandbox.path);
  writeKit(kit, uid, gid);
  mkdirSync(privateGit, { recursive: true });
  if (process.getuid?.() === 0) chownSync(privateGit, uid, gid);

  const objects = agentPath(sandbox, 'objects');
  makeObjectFolder(objects);
  const dotGitCover = isClone ? { source: privateGit, writable: true } : { source: join(kit, 'dot-git') };
  const linked = isClone ? undefined : linkTarget(sandbox);
  return [
    { source: sandbox.path, target: INSIDE.workspace, writable: true },
    { ...dotGitCover, target: `${INSIDE.workspace}/.git` },
    { source: privateGit, target: INSIDE.privateGit, writable: true },
    ...(linked ? [{ source: privateGit, target: linked, writable: true }] : []),
    { source: objects, target: INSIDE.objects },
    { source: kit, target: INSIDE.kit },
    { source: join(kit, 'stack'), target: '/usr/local/bin/stack' },
    { source: join(kit, 'passwd'), target: '/etc/passwd' },
    { source: join(kit, 'hosts'), target: '/etc/hosts' },
  ];
}

/** Writes in place, as the container would go on seeing a file that was replaced. */
export function updateHosts(sandbox: Sandbox, hosts: Map<string, string>): void {
  const file = join(agentPath(sandbox, 'kit'), 'hosts');
  if (readText(file) !== hostsFile(hosts)) writeFileSync(file, hostsFile(hosts));
}

/**
 * Where a worktree's own `.git` file leads from inside. With the private git folder mounted there too, git
 * works even if Docker Desktop drops the mount that hides that file.
 */
function linkTarget({ path }: Sandbox): string | undefined {
  const link = /^gitdir: (.+)/.exec(readText(join(path, '.git')) ?? '')?.[1];
  const target = link && resolve(INSIDE.workspace, link);
  return target && !Object.values(INSIDE).some((ours) => isInside(ours, target)) ? target : undefined;
}

function refuseToExpose(sandbox: Sandbox, guarded: string[]): void {
  const exposed = guarded.find((path) => isInside(sandbox.path, path));
  if (!exposed) return;
  const message = `The agent could change ${exposed}, as that is in its folder`;
  const hint =
    "Keep it outside the sandbox's folder, or give the agent a sandbox of its own: ktrdr sandbox create NAME";
  throw new KtrdrError('agent-would-reach-state', message, { hint });
}

function writeKit(kit: string, uid: number, gid: number): void {
  // psql, ssh and many libraries fail for a user who has no name.
  const users = [`root:x:0:0::${INSIDE.home}:/bin/sh`, `agent:x:${uid}:${gid}::${INSIDE.home}:/bin/sh`];
  const files = {
    relay,
    stack,
    'prepare.sh': prepareScript,
    'setup.sh': setupScript,
    hosts: hostsFile(new Map()),
    'write-home.cjs': writeHome,
    'git.sh': gitScript,
    'dot-git': `gitdir: ${INSIDE.privateGit}\n`,
    passwd: `${users.join('\n')}\n`,
  };
  for (const [name, content] of Object.entries(files)) writeIfChanged(join(kit, name), content);
  // The relay runs as another user, whatever the umask.
  for (const name of ['.', ...Object.keys(files)]) chmodSync(join(kit, name), 0o755);
}
