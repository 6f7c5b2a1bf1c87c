import { setTimeout as sleep } from 'node:timers/promises';
import { query } from './db.js';

console.log('worker is waiting for orders');
for (;;) {
  try {
    const shipped = await query("UPDATE orders SET status = 'shipped' WHERE status = 'placed' RETURNING id");
    for (const { id } of shipped) console.log(`shipped order ${id}`);
  } catch (error) {
    console.error(error.message);
  }
  await sleep(1000);
}
