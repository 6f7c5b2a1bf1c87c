import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** Two sandboxes of the shop, with different code and different data. */
export async function sideBySide(stage) {
  stage.heading('Two sandboxes, each with its own branch, ports and database');
  const sale = await start(stage, 'sale');
  const bugfix = await start(stage, 'bugfix');
  await stage.ktrdr('sandbox', 'list');

  stage.heading("Different code: we change the greeting in sale's src/routes.js, and its API reloads");
  const routes = join(sale.path, 'src', 'routes.js');
  writeFileSync(routes, readFileSync(routes, 'utf8').replace('Welcome to the shop', 'Everything must go'));
  await until(sale, '/', /Everything must go/);
  await show(stage, sale, '/');
  assert.match(await show(stage, bugfix, '/'), /Welcome to the shop/);

  stage.heading('Different data: we order from bugfix, and its worker ships the order');
  await show(stage, bugfix, '/orders', '{"product":"tea","quantity":2}');
  await until(bugfix, '/orders', /shipped/);
  await show(stage, bugfix, '/orders');
  assert.equal(await show(stage, sale, '/orders'), '[]');
}

async function start(stage, name) {
  await stage.ktrdr('sandbox', 'create', name, '--up');
  const { path, ports } = await stage.ask('sandbox', 'status', '--sandbox', name);
  return { name, path, api: `http://localhost:${ports.find(({ service }) => service === 'api').published}` };
}

async function show(stage, { name, api }, path, body) {
  stage.announce(`curl ${api}${path}${body ? ` -d '${body}'` : ''}  # ${name}`);
  const answer = await request(api + path, body);
  console.log(answer);
  return answer;
}

async function until({ api }, path, expected) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(100)) {
    if (expected.test(await request(api + path).catch(() => ''))) return;
  }
  throw new Error(`${api}${path} never matched ${expected}`);
}

// Node 20's `fetch` can hang when its first connection is closed at once, as it is while the API reloads.
async function request(url, body) {
  const outgoing = http.request(url, { method: body ? 'POST' : 'GET', agent: false }).end(body);
  const [response] = await once(outgoing, 'response');
  return (await text(response)).trim();
}
