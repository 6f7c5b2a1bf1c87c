import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/cluster/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    reporters: ['verbose'],
    bail: 1,
    testTimeout: 600_000,
    hookTimeout: 120_000,
  },
});
