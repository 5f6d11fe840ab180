import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/build.js'],
    setupFiles: ['test/support/setup.js'],
    pool: 'forks',
    // These only end what hangs. No test or hook has a limit of its own.
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
