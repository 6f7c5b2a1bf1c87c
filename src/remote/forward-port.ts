// Each connection is a session of its own. `kubectl port-forward` would end for good at one refused connection.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { portOf } from '../sandbox/record/sandbox.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { isPortFree } from '../system/network.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { RemoteSandbox } from './find.ts';
import { workerOf } from './record/mirror.ts';
import { call } from './session/call.ts';
import { checkedSandbox } from './transfer/checked.ts';

export interface Forwarding {
  service: string;
  url: string;
  close(): void;
}

/** Makes a service's first port one of this machine's loopback: the same number if that is free. */
export async function forwardPort(
  remote: RemoteSandbox,
  chosen?: string,
  operation: Operation = {},
): Promise<Forwarding> {
  const sandbox = checkedSandbox(
    remote.mirror,
    await call(workerOf(remote.mirror), 'status', remote.sandbox.id, operation),
  );
  const port = portOf(sandbox, chosen ?? sandbox.mainService);
  if (!port) {
    const services = [...new Set(sandbox.ports.map(({ service }) => service))];
    const hint =
      services.length > 0
        ? `These do: ${services.join(', ')}`
        : "Give a service 'ports' in the Compose file.";
    throw new KtrdrError('no-port', `${chosen ?? `Sandbox ${sandbox.name}`} publishes no TCP port`, { hint });
  }
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
    void tunnel(remote, port.published, socket, operation);
  });
  await once(
    server.listen((await isPortFree(port.published)) ? port.published : 0, '127.0.0.1'),
    'listening',
  );
  return {
    service: port.service,
    url: `http://localhost:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Joins a connection to a published port of the sandbox. A failure closes it, with a notice. */
export async function tunnel(
  { mirror, sandbox }: RemoteSandbox,
  published: number,
  socket: Duplex,
  operation: Operation,
): Promise<void> {
  const closed = new AbortController();
  socket.on('error', () => {}).once('close', () => closed.abort());
  try {
    const streams = { stdin: socket, stdout: socket, signal: closed.signal };
    await call(workerOf(mirror), 'connect', { id: sandbox.id, published }, streams);
    socket.end();
  } catch (error) {
    const { code, message, hint } = explain(error);
    if (!closed.signal.aborted) notice(operation, { code, subject: sandbox.name, message, hint });
    socket.destroy();
  }
}
