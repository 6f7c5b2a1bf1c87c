// Runs on a stack's network, and connects each HTTP/2 stream on its stdin to the host and port in its path.
const { createServer } = require('node:http2');
const { connect } = require('node:net');
const { Duplex, pipeline } = require('node:stream');

const server = createServer({ maxSessionMemory: 256 });
server.on('stream', (stream, headers) => {
  const [, host, port] = headers[':path'].split('/');
  stream.on('error', () => {});
  if (stream.destroyed) return;
  stream.respond();
  pipeline(
    stream,
    connect({ host, port: Number(port), allowHalfOpen: true, noDelay: true }),
    stream,
    () => {},
  );
});
process.stdin.on('end', () => process.exit());
server.emit('connection', Duplex.from({ readable: process.stdin, writable: process.stdout }));
