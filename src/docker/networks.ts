import type { Operation } from '../system/operation.ts';
import { api } from './api.ts';
import { type Engine } from './engine.ts';
import { COMPOSE_PROJECT } from './labels.ts';

/** The subnets of the engine's networks, except those of one Compose project. */
export async function subnetsOutside(
  engine: Engine,
  project: string,
  { signal }: Operation,
): Promise<string[]> {
  type Network = { Labels: Record<string, string> | null; IPAM: { Config?: { Subnet?: string }[] | null } };
  const networks = (await api<Network[]>(engine, 'GET /networks', { signal })) ?? [];
  return networks
    .filter(({ Labels }) => Labels?.[COMPOSE_PROJECT] !== project)
    .flatMap(({ IPAM }) => IPAM.Config?.flatMap(({ Subnet }) => Subnet || []) ?? []);
}
