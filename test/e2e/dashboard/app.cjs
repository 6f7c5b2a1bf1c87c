// A service that exercises the proxy: a log-in cookie, a redirect to its own port, and a WebSocket.
const { createHash } = require('node:crypto');
const { createServer } = require('node:http');

const WEBSOCKET_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://app');
  if (pathname === '/say') console.log(searchParams.get('text'));
  if (pathname === '/echo') return request.pipe(response);
  if (pathname === '/login') {
    const cookie = `user=${searchParams.get('user')}; Domain=localhost`;
    return response
      .writeHead(302, { 'set-cookie': cookie, location: `http://localhost:${process.env.PUBLISHED}/` })
      .end();
  }
  response.setHeader('content-type', 'text/plain');
  response.end(`${request.headers.host} ${request.headers.cookie ?? 'nobody'}`);
})
  .on('upgrade', (request, socket) => {
    const accept = createHash('sha1')
      .update(request.headers['sec-websocket-key'] + WEBSOCKET_GUID)
      .digest('base64');
    socket.write(
      `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    // Echoes a short frame, without its mask.
    socket
      .on('error', () => {})
      .on('data', (frame) => {
        const payload = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
        socket.write(Buffer.from([frame[0], payload.length, ...payload]));
      });
  })
  .listen(80, () => console.log('listening'));
