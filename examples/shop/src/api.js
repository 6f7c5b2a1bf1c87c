import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { routes } from './routes.js';

createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [
    error.status ?? 500,
    { error: error.message },
  ]);
  if (request.url !== '/health') console.log(request.method, request.url, status);
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
}).listen(3000, () => console.log('api is listening on port 3000'));

async function answer(request) {
  const url = new URL(request.url, 'http://api');
  const route = routes[`${request.method} ${url.pathname}`];
  if (!route) return [404, { error: 'no such route' }];
  if (request.method === 'GET') return [200, await route(Object.fromEntries(url.searchParams))];
  const body = await json(request).catch(() => null);
  return body ? [201, await route(body)] : [400, { error: 'the body must be JSON' }];
}
