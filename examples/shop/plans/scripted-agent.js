// A scripted stand-in for a coding agent. It uses no model: it has a fixed script for each task of bulk-orders.md.
// Like any `agent.command`, it reads a prompt on stdin, and exits 0 to claim success.
// On purpose, its first attempt at task 2 has a bug, but still claims success.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';

const prompt = readFileSync(0, 'utf8');
const steps = {
  'Carry out Task 1 ': discount,
  'Carry out Task 2 ': quote,
  'Carry out Task 3 ': sales,
  'Run the E2E': scenario,
};
const [, step] = Object.entries(steps).find(([start]) => prompt.startsWith(start)) ?? [];
assert.ok(step, 'The scripted agent has no script for this prompt.');
console.log(`[scripted agent] ${await step()}`);

function discount() {
  replace(
    'src/pricing.js',
    'return cents * quantity;',
    'return Math.round(cents * quantity * (quantity >= 10 ? 0.9 : 1));',
  );
  writeTest(
    'discount',
    `import { total } from '../src/pricing.js';

test('ten or more cost 10% less', () => {
  assert.deepEqual([total(450, 9), total(450, 10)], [4050, 4050]);
});`,
  );
  return 'Orders of ten or more now cost 10% less.';
}

function quote() {
  if (prompt.includes('The last attempt failed')) {
    replace('src/routes.js', 'const quantity = asked.quantity;', 'const quantity = Number(asked.quantity);');
    return 'Added GET /quote. A query string holds text, so the quantity is converted first.';
  }
  addRoute(`'GET /quote': async (asked) => {
    const quantity = asked.quantity;
    if (!Number.isInteger(quantity) || quantity < 1) throw refusal(400, 'quantity must be 1 or more');
    const [found] = await query('SELECT cents FROM products WHERE name = $1', [asked.product]);
    if (!found) throw refusal(404, 'no such product');
    return { cents: total(found.cents, quantity) };
  }`);
  writeTest(
    'quote',
    `
test('a quote has the discount', async () => {
  const response = await fetch(\`http://localhost:\${process.env.API_PORT ?? 3000}/quote?product=tea&quantity=10\`);
  assert.deepEqual(await response.json(), { cents: 4050 });
});`,
  );
  return 'Added GET /quote. All tests pass.';
}

function sales() {
  addRoute(`'GET /sales': async () => {
    const [sales] = await query('SELECT count(*) AS orders, coalesce(sum(cents), 0) AS cents FROM orders');
    return sales;
  }`);
  writeTest(
    'sales',
    `
test('sales are two whole numbers', async () => {
  const { orders, cents } = await (await fetch(\`http://localhost:\${process.env.API_PORT ?? 3000}/sales\`)).json();
  assert.ok([orders, cents].every(Number.isInteger));
});`,
  );
  return 'Added GET /sales.';
}

async function scenario() {
  const call = async (path, body) =>
    (await fetch(process.env.KTRDR_API_URL + path, body && { method: 'POST', body })).json();
  const before = await call('/sales');
  assert.equal((await call('/quote?product=tea&quantity=10')).cents, 4050);
  assert.equal((await call('/orders', '{"product":"tea","quantity":10}')).cents, 4050);
  assert.deepEqual(await call('/sales'), { orders: before.orders + 1, cents: before.cents + 4050 });
  return 'The quote and the order came to 4050 cents, and sales rose by as much.';
}

function addRoute(route) {
  const next = "'GET /orders':";
  const [name] = route.split(':');
  if (!readFileSync('src/routes.js', 'utf8').includes(name))
    replace('src/routes.js', next, `${route},\n\n  ${next}`);
}

function writeTest(name, body) {
  writeFileSync(
    `test/${name}.test.js`,
    `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n${body}\n`,
  );
}

function replace(file, old, text) {
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(old, () => text),
  );
}
