import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..', '..');
export const CLI = join(ROOT, 'dist', 'cli.js');
/** Where the `prepare.sh` scripts keep their downloads. */
export const TEST_CACHE = join(ROOT, 'node_modules', '.cache', 'ktrdr');
