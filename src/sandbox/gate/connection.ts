import { connect } from 'node:net';
import { connectAddress, type SandboxPort } from '../record/sandbox.ts';

const STAYS_OPEN_MS = 200;

/** Docker's proxy accepts a connection even when nothing listens, and then closes it. So accepting proves nothing. */
export function holdsConnection(port: SandboxPort, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: connectAddress(port), port: port.published, signal });
    const finish = (served: boolean) => {
      resolve(served);
      socket.destroy();
    };
    socket.once('connect', () => socket.setTimeout(STAYS_OPEN_MS, () => setImmediate(finish, true)));
    socket.once('data', () => finish(true));
    socket.on('error', () => finish(false)).once('end', () => finish(false));
  });
}
