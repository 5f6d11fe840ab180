import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/build.js'],
    setupFiles: ['test/support/setup.js'],
    pool: 'forks',
    testTimeout: 180_000,
  },
});
