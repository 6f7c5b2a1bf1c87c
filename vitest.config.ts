import { defineConfig } from 'vitest/config';
import { embedPrograms } from './scripts/embed.js';
import { summaryLine } from './test/support/summary-line.ts';

// Files that need fixed ports or names, such as the KTRDR preset's. They run last, one at a time.
const ALONE = 'test/e2e/**/*.alone.test.ts';

// The projects don't extend the root, as its `maxWorkers` would then override the command line's.
const shared = { maxConcurrency: 3, setupFiles: ['test/support/setup.ts'] };
const withEngine = {
  globalSetup: ['test/support/require-engine.ts'],
  testTimeout: 480_000,
  hookTimeout: 480_000,
};
const withoutEngine = { env: { WITH_ENGINE: '' }, testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for Docker, so three files keep two cores busy.
    maxWorkers: 3,
    reporters: ['default', summaryLine],
    projects: [
      { name: 'unit', include: ['test/unit/**/*.test.ts'], ...withoutEngine },
      { name: 'e2e', include: ['test/e2e/**/*.test.ts'], exclude: [ALONE], ...withEngine },
      { name: 'e2e-alone', include: [ALONE], maxWorkers: 1, sequence: { groupOrder: 1 }, ...withEngine },
    ].map((test) => ({ plugins: [embedPrograms], test: { ...shared, ...test } })),
  },
});
