import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { docker, type Engine, tryDocker } from './engine.ts';
import { COMPOSE_PROJECT } from './labels.ts';

/** The subnets of the engine's networks, except those of one Compose project. */
export async function subnetsOutside(
  engine: Engine,
  project: string,
  { signal }: Operation,
): Promise<string[]> {
  const ids = lines(await docker(engine, ['network', 'ls', '--quiet'], { signal }));
  const format = `--format={{index .Labels "${COMPOSE_PROJECT}"}}{{range .IPAM.Config}}\t{{.Subnet}}{{end}}`;
  // A network may go between the two calls. The others are still printed.
  const { stdout } = await tryDocker(engine, ['network', 'inspect', format, ...ids], { signal });
  const rows = lines(stdout).map((row) => row.split('\t'));
  return rows.flatMap(([owner, ...subnets]) => (owner === project ? [] : subnets.filter(Boolean)));
}
