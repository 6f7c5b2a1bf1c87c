// A tour of ktrdr on a throw-away copy of examples/shop. Run it with `npm run demo`.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Demo } from './demo.js';

const PLAN = 'plans/bulk-orders.md';
const SCRIPTED_AGENT = `agent:
  image: node:22-bookworm
  command: [node, plans/scripted-agent.js]
`;

const demo = new Demo();
try {
  await demo.copyShop();
  await sideBySide();
  await planToCommits();
} catch (error) {
  if (!demo.interrupted) console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = demo.interrupted ? 130 : 1;
} finally {
  await demo.cleanUp();
}

/** Two sandboxes of the shop, with different code and different data. */
async function sideBySide() {
  demo.heading('Two sandboxes, each with its own branch, ports and database');
  const sale = await start('sale');
  const bugfix = await start('bugfix');
  await demo.ktrdr('sandbox', 'list');

  demo.heading("Different code: we change the greeting in sale's src/routes.js, and its API reloads");
  const routes = join(sale.path, 'src', 'routes.js');
  writeFileSync(routes, readFileSync(routes, 'utf8').replace('Welcome to the shop', 'Everything must go'));
  await waitFor(sale, '/', /Everything must go/);
  await show(sale, '/');
  assert.match(await show(bugfix, '/'), /Welcome to the shop/);

  demo.heading('Different data: we order from bugfix, and its worker ships the order');
  await show(bugfix, '/orders', '{"product":"tea","quantity":2}');
  await waitFor(bugfix, '/orders', /shipped/);
  await show(bugfix, '/orders');
  assert.equal(await show(sale, '/orders'), '[]');
}

/** The orchestrator runs the shop's plan, and catches the agent's false claim of success. */
async function planToCommits() {
  demo.heading('A plan goes in, verified commits come out');
  await demo.ktrdr('orchestrator', 'plan', PLAN);

  demo.heading('The agent here is SCRIPTED: no model, no API key, no cost');
  console.log(
    'plans/scripted-agent.js stands in for Claude Code. The container, the stack and the checks are real.',
  );
  console.log('At task 2 it claims success for code with a bug. Watch the checks catch that.');
  appendFileSync(join(demo.shop, 'ktrdr.yaml'), SCRIPTED_AGENT);
  await demo.ktrdr('orchestrator', 'run', PLAN);

  const { branch, tasks } = await demo.ktrdrJson('orchestrator', 'status');
  assert.deepEqual(
    tasks.map(({ attempts }) => attempts),
    [1, 2, 1],
  );
  demo.printCommand(`git log --oneline ${branch}`);
  console.log((await demo.git('log', '--oneline', branch)).trimEnd());
}

async function start(name) {
  await demo.ktrdr('sandbox', 'create', name, '--up');
  const { path, ports } = await demo.ktrdrJson('sandbox', 'status', '--sandbox', name);
  return { name, path, api: `http://localhost:${ports.find(({ service }) => service === 'api').published}` };
}

async function show({ name, api }, path, body) {
  demo.printCommand(`curl ${api}${path}${body ? ` -d '${body}'` : ''}  # ${name}`);
  const answer = await request(api + path, body);
  console.log(answer);
  return answer;
}

async function waitFor({ api }, path, expected) {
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
