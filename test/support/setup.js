import fc from 'fast-check';
import { vi } from 'vitest';

for (const name of ['APT_CONFIG_FILE', 'APT_ORCHHOME', 'APT_STRING_PADCHAR', 'RESTAGE_ENV'])
  delete process.env[name];
process.env.TZ = 'UTC';

// SEED=7 RUNS=10 npm test looks further.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20260301) });
export const runs = (count) => ({ numRuns: count * Number(process.env.RUNS ?? 1) });

vi.mock('../../engine/runtime/spark/application.ts', () => import('./spark-stand-in.js'));
