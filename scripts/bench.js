// Compiles the benchmark, and runs it against dist/.
import { build } from 'esbuild';
import './install-polars.js';

await build({
  entryPoints: ['bench/main.ts', 'bench/peers/duckdb.ts', 'bench/peers/polars.ts'],
  outdir: 'bench/data/bin',
  bundle: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
});
await import('../bench/data/bin/main.js');
