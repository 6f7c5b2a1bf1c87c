import { basePort, webService } from '../../support/index.ts';
import type { World } from '../../support/world.ts';

/** One service with a port, a named volume and an anonymous one. */
export function smallStack(overrides: object = {}): object {
  const web = webService(basePort(), { volumes: ['.:/www:ro', 'data:/data', '/scratch'], ...overrides });
  return { services: { web }, volumes: { data: null } };
}

/** The containers, networks, volumes and images that have `text` in their name. */
export async function inDocker(world: World, text: string): Promise<string[]> {
  const lists = await Promise.all([
    world.docker('ps', '--all', '--format=container {{.Names}}'),
    world.docker('network', 'ls', '--format=network {{.Name}}'),
    world.docker('volume', 'ls', '--format=volume {{.Name}}'),
    world.docker('image', 'ls', '--format=image {{.Repository}}'),
  ]);
  return lists
    .flatMap((list) => list.split('\n'))
    .filter((line) => line.includes(text))
    .sort();
}

export function anonymousVolume(world: World, container: string): Promise<string> {
  const format = '{{range .Mounts}}{{if eq .Destination "/scratch"}}{{.Name}}{{end}}{{end}}';
  return world.docker('container', 'inspect', `--format=${format}`, container);
}

export async function hasVolume(world: World, name: string): Promise<boolean> {
  return (await world.docker('volume', 'ls', '--quiet')).split('\n').includes(name);
}
