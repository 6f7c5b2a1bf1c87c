import { query } from './db.js';
import { total } from './pricing.js';

/** Each route takes the query string or the JSON body, and returns the response body. */
export const routes = {
  'GET /': () => ({ greeting: 'Welcome to the shop' }),

  'GET /health': async () => {
    await query('SELECT 1');
    return { status: 'ok' };
  },

  'GET /products': () => query('SELECT name, cents FROM products ORDER BY id'),

  'GET /orders': () => query('SELECT * FROM orders ORDER BY id'),

  'POST /orders': async ({ product, quantity = 1 }) => {
    if (!Number.isInteger(quantity) || quantity < 1) throw refusal(400, 'quantity must be 1 or more');
    const [found] = await query('SELECT cents FROM products WHERE name = $1', [product]);
    if (!found) throw refusal(404, 'no such product');
    const insert = 'INSERT INTO orders (product, quantity, cents) VALUES ($1, $2, $3) RETURNING *';
    const [order] = await query(insert, [product, quantity, total(found.cents, quantity)]);
    return order;
  },
};

function refusal(status, message) {
  return Object.assign(new Error(message), { status });
}
