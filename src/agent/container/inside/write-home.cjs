// Writes files into the agent's home. Its input is a JSON object with each one's path and text.
const { mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');

for (const [name, text] of Object.entries(JSON.parse(readFileSync(0, 'utf8')))) {
  const file = path.join(process.env.HOME, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, text);
}
