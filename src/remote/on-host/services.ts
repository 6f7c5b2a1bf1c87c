import { once } from 'node:events';
import { connect } from 'node:net';
import { findSandbox } from '../../sandbox/find.ts';
import { connectAddress } from '../../sandbox/record/sandbox.ts';
import { type SandboxStatus, sandboxStatus } from '../../sandbox/status.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Peer } from './serve.ts';

export async function statusOf(id: string, peer: Peer): Promise<SandboxStatus> {
  return sandboxStatus(await findSandbox({ name: id, ...peer }), peer);
}

/** Joins stdin and stdout to one of a sandbox's published ports. */
export async function connectToPort(
  { id, published }: { id: string; published: number },
  peer: Peer,
): Promise<void> {
  const sandbox = await findSandbox({ name: id, ...peer });
  const port = sandbox.ports.find((one) => one.published === published && one.protocol === 'tcp');
  if (!port) {
    const hint = 'Repeat the command, to use its new ports.';
    throw new KtrdrError('no-port', `Sandbox ${sandbox.name} no longer has port ${published}`, { hint });
  }
  const socket = connect({ host: connectAddress(port), port: published, signal: peer.signal });
  await once(socket, 'connect').catch((cause: unknown) => {
    const hint = `Start it with 'ktrdr up ${sandbox.name}'.`;
    throw new KtrdrError('service-not-running', `Nothing listens on the port of ${port.service}`, {
      hint,
      cause,
    });
  });
  peer.stdin.pipe(socket);
  await peer.send('stdout', socket);
}
