// Writes files into the agent's home. Its input is a JSON object with each one's path and text.
const { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');

for (const [name, text] of Object.entries(JSON.parse(readFileSync(0, 'utf8')))) {
  const file = path.join(process.env.HOME, name);
  mkdirSync(path.dirname(file), { recursive: true });
  // Our instructions follow the user's own, and our settings replace theirs.
  if (name.endsWith('.md') && existsSync(file)) appendFileSync(file, `\n\n${text}`);
  else writeFileSync(file, text);
}
