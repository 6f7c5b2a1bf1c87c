import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Registry } from '../../src/sandbox/record/registry.ts';
import type { Folder } from './folder.ts';
import type { World } from './world.ts';

export const REGISTRY = 'home/.ktrdr/sandbox/instances.json';

export function entriesOf(world: World): Registry['instances'] {
  return world.has(REGISTRY) ? (JSON.parse(world.read(REGISTRY)) as Registry).instances : {};
}

/** Lists every sandbox's folder, registry entry, record and git worktree. */
export function tracesOf(world: World, project: Folder): string[] {
  const namesIn = (...path: string[]) => (existsSync(join(...path)) ? readdirSync(join(...path)) : []);
  return [
    ...namesIn(world.path)
      .filter((name) => name.includes('--'))
      .map((name) => `folder ${name}`),
    ...Object.keys(entriesOf(world)).map((id) => `entry ${id}`),
    ...namesIn(world.ktrdrHome, 'sandbox', 'state').map((id) => `record ${id}`),
    ...namesIn(project.path, '.git', 'worktrees').map((name) => `worktree ${name}`),
  ];
}

/** Oldest first. */
export async function rescueRefs(project: Folder): Promise<string[]> {
  return (await project.git('for-each-ref', '--format=%(refname)', 'refs/ktrdr/rescue'))
    .split('\n')
    .filter(Boolean);
}

/** False for a zombie too. */
export async function isRunning(folder: Folder, pid: string | number): Promise<boolean> {
  const stat = `/proc/${pid}/stat`;
  if (existsSync('/proc/self')) return existsSync(stat) && !/\) Z /.test(readFileSync(stat, 'utf8'));
  return /^[^Z]/.test((await folder.run('ps', ['-o', 'state=', '-p', String(pid)])).stdout);
}
