// Cleanup calls Docker directly, so that it works even when ktrdr is broken.
import { readdirSync, rmSync } from 'node:fs';
import { BUSYBOX } from './compose.ts';
import type { Folder } from './folder.ts';

const PROJECT = '{{.Label "com.docker.compose.project"}}';

/** Removes what has the tag in its name or labels, or belongs to one of the Compose projects. */
export async function removeFromDocker(world: Folder, tag: string, projects: string[]): Promise<void> {
  const find = async (list: string[], key: string, details: string) => {
    const rows = (await world.docker(...list, '--format', `${key}\t${details}`)).split('\n');
    const ours = (row: string) => row.includes(tag) || projects.some((name) => row.endsWith(`\t${name}`));
    return rows.filter(ours).map((row) => row.slice(0, row.indexOf('\t')));
  };
  const remove = async (command: string[], names: string[]) => {
    if (names.length) await world.run('docker', [...command, ...names]);
  };

  // Podman keeps a container whose network another one shares, so that one goes in a second round.
  for (let round = 0; round < 2; round++) {
    const containers = await find(['ps', '--all'], '{{.ID}}', `{{.Names}} {{.Labels}}\t${PROJECT}`);
    if (containers.length === 0) break;
    await remove(['rm', '--force', '--volumes'], containers);
  }
  const [networks, volumes, images] = await Promise.all([
    find(['network', 'ls'], '{{.ID}}', `{{.Name}} {{.Labels}}\t${PROJECT}`),
    find(['volume', 'ls'], '{{.Name}}', `{{.Labels}}\t${PROJECT}`),
    find(['image', 'ls'], '{{.Repository}}:{{.Tag}}', ''),
  ]);
  await Promise.all([
    remove(['network', 'rm'], networks),
    remove(['volume', 'rm'], volumes),
    remove(['image', 'rm'], images),
  ]);
}

/** Anonymous volumes that outlived their containers have no label. Only ktrdr's records still name them. */
export async function removeRecordedVolumes(state: Folder): Promise<void> {
  const records = state.has() ? readdirSync(state.path).map((id) => `${id}/sandbox.json`) : [];
  const lists = records
    .filter((file) => state.has(file))
    .map((file) => /"anonymousVolumes":\s*\[[^\]]*/.exec(state.read(file))?.[0] ?? '');
  const volumes = lists.join().match(/[0-9a-f]{64}/g);
  if (volumes) await state.run('docker', ['volume', 'rm', ...volumes]);
}

export async function removeFolder(world: Folder): Promise<void> {
  const remove = () => rmSync(world.path, { recursive: true, force: true, maxRetries: 3 });
  try {
    remove();
  } catch {
    // Containers leave files that only root may delete.
    await world.docker(
      'run',
      '--rm',
      '--volume',
      `${world.path}:/world`,
      BUSYBOX,
      'chmod',
      '-R',
      'a+rwX',
      '/world',
    );
    remove();
  }
}
