import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

/** The licences of the packages that these bundled files come from. They must travel with the code. */
export function licencesOf(files) {
  // The checkout may itself lie below a node_modules.
  const paths = files.map((file) => relative('.', file));
  const folders = new Set(paths.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders].map(licenceOf).sort().join('\n\n');
}

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `==> ${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8').trim() : ''}\n`;
}
