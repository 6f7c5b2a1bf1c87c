// The program that git runs. It is bundled by itself and copied beside its rules, so it outlives this install of ktrdr.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { indexedContent, serveFilter } from '../../../git/filter-process.ts';
import { clean, smudge } from './filter.ts';
import { historyIn } from './history.ts';
import type { Rules } from './rules.ts';

const folder = dirname(process.argv[1] ?? '');
const filter = {
  rules: JSON.parse(readFileSync(join(folder, 'rules.json'), 'utf8')) as Rules,
  history: historyIn(join(folder, 'originals')),
  indexed: indexedContent,
};

serveFilter({
  smudge: (path, content) => smudge(path, content, filter),
  clean: (path, content) => clean(path, content, filter),
});
