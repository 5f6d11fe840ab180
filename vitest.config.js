import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** For `npm run test:quick`: they need no server, and reach most layers. */
const QUICK = [
  'checks',
  'combinations',
  'compare-guards',
  'containers',
  'import-parallel',
  'language',
  'layout',
  'lookup',
  'night-routines',
  'optimizer',
  'values',
];

export default defineConfig(({ mode }) => ({
  test: {
    include: [`test/**/${mode === 'quick' ? `{${QUICK}}` : '*'}.test.js`],
    globalSetup: ['test/support/build.js'],
    setupFiles: ['test/support/setup.js'],
    pool: 'forks',
    maxWorkers: availableParallelism(),
    // These only end what hangs. No test or hook has a limit of its own.
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
}));
