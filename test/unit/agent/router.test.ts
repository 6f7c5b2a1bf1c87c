import { connect } from 'node:http2';
import { Duplex, PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveRelay } from '../../../src/agent/relay/router.ts';

test('a relay that asks for a port with no route gets nothing', async () => {
  const [out, back] = [new PassThrough(), new PassThrough()];
  const routes = new Map([[8001, (connection: Duplex) => void connection.end('served')]]);
  void serveRelay(Duplex.from({ readable: out, writable: back }), routes);
  const wire = Duplex.from({ readable: back, writable: out });
  const relay = connect('http://ktrdr', { createConnection: () => wire });
  onTestFinished(() => relay.close());
  const ask = (path: string) => text(relay.request({ ':method': 'POST', ':path': path }).end());

  for (const path of ['/8002', '/', '/localhost:8001', '/8001/8002']) expect(await ask(path)).toBe('');
  expect(await ask('/8001')).toBe('served');
});
