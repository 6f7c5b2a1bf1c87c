// Connections to the ports that a service doesn't publish. This machine may have no route to a container, so they go
// through a program on the stack's network, each as one HTTP/2 stream over its stdin and stdout.
import { type ClientHttp2Session, connect } from 'node:http2';
import { Duplex, pipeline } from 'node:stream';
import { type Command, start } from '../../system/process.ts';
import type { Route } from './router.ts';

/** The program starts at the first connection, and again after it has ended, as when its container is replaced. */
export class Tunnel {
  readonly #command: Command;
  #open: { wire: Duplex; session: ClientHttp2Session } | undefined;

  /** `command` runs tunnel-end.cjs. */
  constructor(command: Command) {
    this.#command = command;
  }

  to(host: string, port: number): Route {
    return (connection) => {
      const stream = this.#session().request({ ':method': 'POST', ':path': `/${host}/${port}` });
      pipeline(connection, stream, connection, () => {});
    };
  }

  close(): void {
    this.#open?.wire.destroy();
  }

  #session(): ClientHttp2Session {
    const open = this.#open;
    if (open && !open.wire.destroyed && !open.session.closed && !open.session.destroyed) return open.session;
    this.close();
    const wire = wireTo(this.#command);
    const session = connect('http://tunnel', { createConnection: () => wire, maxSessionMemory: 256 });
    this.#open = { wire, session: session.on('error', () => {}) };
    return session;
  }
}

/** A program's stdin and stdout. It only ever closes: Node's HTTP/2 client crashes if it writes to one that has half ended. */
function wireTo(command: Command): Duplex {
  const child = start({ ...command, detached: true }, ['pipe', 'pipe', 'ignore']);
  const { stdin, stdout } = child;
  const wire = new Duplex({
    read: () => stdout?.resume(),
    write: (chunk, _, done) => stdin?.write(chunk, () => done()),
  });
  stdout?.on('data', (chunk) => wire.destroyed || wire.push(chunk) || stdout.pause());
  stdin?.on('error', () => {});
  child.on('error', () => wire.destroy()).on('exit', () => wire.destroy());
  return wire.on('close', () => {
    stdin?.destroy();
    stdout?.resume();
  });
}
