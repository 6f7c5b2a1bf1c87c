import { once } from 'node:events';
import { connect } from 'node:http2';
import { Duplex, PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveRelay } from '../../../src/agent/relay/router.ts';

test('a relay that asks for an address with no route gets nothing', async () => {
  const [out, back] = [new PassThrough(), new PassThrough()];
  const routes = new Map([['127.0.0.1:8001', (connection: Duplex) => void connection.end('served')]]);
  const started = serveRelay(Duplex.from({ readable: out, writable: back }));
  const wire = Duplex.from({ readable: back, writable: out });
  const relay = connect('http://ktrdr', { createConnection: () => wire });
  onTestFinished(() => relay.destroy());
  const ask = (path: string) => text(relay.request({ ':method': 'POST', ':path': path }).end());
  const orders = relay.request({ ':path': '/addresses' }).on('error', () => {});
  const routed = (await started).route(routes);
  expect(String(await once(orders, 'data'))).toBe('127.0.0.1:8001\n');
  await ask('/listening');
  await routed;

  for (const path of ['/127.0.0.1:8002', '/', '/localhost:8001', '/8001']) expect(await ask(path)).toBe('');
  expect(await ask('/127.0.0.1:8001')).toBe('served');
});
