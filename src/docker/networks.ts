import type { Operation } from '../system/operation.ts';
import { api, apiFind } from './api.ts';
import type { Engine } from './engine.ts';

export async function networkExists(engine: Engine, name: string, { signal }: Operation): Promise<boolean> {
  return (await apiFind(engine, `/networks/${encodeURIComponent(name)}`, { signal })) !== undefined;
}

interface Attachment {
  network: string;
  container: string;
  /** The names by which others on the network find it. */
  aliases: string[];
  /** Names that it must never look up on this network. */
  hidden: string[];
}

/** Docker's DNS looks up a linked name only as the link's target, so a link to no container hides the name. */
export async function connectNetwork(
  engine: Engine,
  attachment: Attachment,
  { signal }: Operation,
): Promise<void> {
  const { network, container, aliases, hidden } = attachment;
  const Links = hidden.map((name) => `hidden.invalid:${name}`);
  const body = { Container: container, EndpointConfig: { Aliases: aliases, Links } };
  await api(engine, `POST /networks/${encodeURIComponent(network)}/connect`, { body, signal });
}

export async function disconnectNetwork(
  engine: Engine,
  { network, container }: Pick<Attachment, 'network' | 'container'>,
  { signal }: Operation,
): Promise<void> {
  const body = { Container: container, Force: true };
  await api(engine, `POST /networks/${encodeURIComponent(network)}/disconnect`, { body, signal });
}
