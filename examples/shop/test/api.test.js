// Runs against the live stack. In a sandbox: ktrdr sandbox run -- npm test
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

const api = `http://localhost:${process.env.API_PORT ?? 3000}`;
const get = async (path) => (await fetch(api + path)).json();
const order = (body) => fetch(`${api}/orders`, { method: 'POST', body: JSON.stringify(body) });

// The API may be restarting after an edit, and then Node 20's first `fetch` can hang.
before(() => eventually(async () => (await once(http.get(`${api}/health`), 'response'))[0].resume()));

test('the shop lists its products', async () => {
  assert.ok((await get('/products')).some(({ name }) => name === 'tea'));
});

test('an unknown product is refused', async () => {
  assert.equal((await order({ product: 'caviar' })).status, 404);
});

test('the worker ships an order', async () => {
  const { id } = await (await order({ product: 'tea', quantity: 2 })).json();
  await eventually(async () => {
    assert.equal((await get('/orders')).find((each) => each.id === id).status, 'shipped');
  });
});

async function eventually(check) {
  for (const deadline = Date.now() + 15_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
