#!/usr/bin/env node
// The container's main process. It carries each connection to its ports to ktrdr, as one HTTP/2 stream
// over stdin and stdout. It decides nothing: the other end does. When stdin closes, the container ends.
const events = require('node:events');
const { statSync } = require('node:fs');
const http2 = require('node:http2');
const net = require('node:net');
const { Duplex } = require('node:stream');

const wire = Duplex.from({ readable: process.stdin, writable: process.stdout });
const session = http2.connect('http://ktrdr', { createConnection: () => wire, maxSessionMemory: 256 });
process.stdin.on('end', () => process.exit());
session.on('close', () => process.exit());

function carry(socket, port) {
  const stream = session.request({ ':method': 'POST', ':path': `/${port}` });
  socket.pipe(stream).pipe(socket);
  socket.on('error', () => {
    // A server drops a client that resets many streams, so we ask the other end to do that.
    session.request({ ':path': '/hang-up', 'stream-id': stream.id }).resume();
    stream.resume();
  });
  stream.on('error', () => socket.destroy()).on('close', () => socket.destroySoon());
}

async function listen(port, host) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) => carry(socket, port));
  await events.once(server.listen(port, host), 'listening');
  // Running out of file handles must cost one connection, not the container.
  server.on('error', () => {});
}

async function main() {
  for (const port of process.env.KTRDR_RELAY_PORTS.split(',').map(Number)) {
    await listen(port, '127.0.0.1');
    // `localhost` may mean either, and the container may have no IPv6.
    await listen(port, '::1').catch(() => {});
  }
  const { uid, gid } = statSync('/workspace');
  session.request({ ':path': '/ready', 'workspace-owner': `${uid}:${gid}` }).resume();
}

void main();
