import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..', '..');
export const CLI = join(ROOT, 'dist', 'cli.js');
/** Where each `test/e2e/AREA/prepare.sh` keeps its downloads. */
export const TEST_CACHE = join(ROOT, 'node_modules', '.cache', 'ktrdr');
