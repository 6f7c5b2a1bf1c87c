// Applies each file of db/migrations that the database hasn't had yet, in order.
import { readdirSync, readFileSync } from 'node:fs';
import { query } from '../src/db.js';

const folder = new URL('migrations/', import.meta.url);

await query('CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY)');
const applied = (await query('SELECT name FROM migrations')).map(({ name }) => name);

for (const name of readdirSync(folder).sort()) {
  if (!name.endsWith('.sql') || applied.includes(name)) continue;
  const sql = readFileSync(new URL(name, folder), 'utf8');
  // A DO block is one statement, so a migration and its record succeed or fail together.
  await query(
    `DO $migration$ BEGIN\n${sql}\nINSERT INTO migrations VALUES ($name$${name}$name$); END $migration$`,
  );
  console.log(`applied ${name}`);
}
