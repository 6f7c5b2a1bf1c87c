#!/usr/bin/env node
// The container's main process. It carries each connection to its ports to ktrdr, as one HTTP/2 stream
// over stdin and stdout. It decides nothing: the other end does. When stdin closes, the container ends.
const events = require('node:events');
const { statSync } = require('node:fs');
const http2 = require('node:http2');
const net = require('node:net');
const { createInterface } = require('node:readline');
const { Duplex } = require('node:stream');

const wire = Duplex.from({ readable: process.stdin, writable: process.stdout });
const session = http2.connect('http://ktrdr', { createConnection: () => wire, maxSessionMemory: 256 });
process.stdin.on('end', () => process.exit());
session.on('close', () => process.exit());

function carry(socket, address) {
  const stream = session.request({ ':method': 'POST', ':path': `/${address}` });
  socket.pipe(stream).pipe(socket);
  socket.on('error', () => {
    // A server drops a client that resets many streams, so we ask the other end to do that.
    session.request({ ':path': '/hang-up', 'stream-id': stream.id }).resume();
    stream.resume();
  });
  stream.on('error', () => socket.destroy()).on('close', () => socket.destroySoon());
}

async function listen(address, host) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => carry(socket, address));
  // Running out of file handles must cost one connection, not the container.
  server.on('error', () => {});
  // A port may be the agent's own by now, or too low for this engine, and the container may have no IPv6.
  await events.once(server.listen(Number(address.split(':')[1]), host), 'listening').catch(() => {});
}

// Each line has more addresses to listen on, as `ip:port`.
async function main() {
  const { uid, gid } = statSync('/workspace');
  const orders = session.request({ ':path': '/addresses', 'workspace-owner': `${uid}:${gid}` });
  for await (const line of createInterface({ input: orders })) {
    for (const address of line.split(' ')) {
      const [host] = address.split(':');
      await listen(address, host);
      // `localhost` may mean either.
      if (host === '127.0.0.1') await listen(address, '::1');
    }
    session.request({ ':path': '/listening' }).resume();
  }
}

void main();
