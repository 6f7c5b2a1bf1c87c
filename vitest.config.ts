import { defineConfig } from 'vitest/config';
import { summaryLine } from './test/support/summary-line.ts';

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for Docker, so three files keep two cores busy.
    maxWorkers: 3,
    setupFiles: ['test/support/setup.ts'],
    reporters: ['default', summaryLine],
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          env: { WITH_ENGINE: '' },
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          globalSetup: ['test/support/require-engine.ts'],
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
