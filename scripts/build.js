// Builds dist/: the WebAssembly kernels, and bundles that start quickly in every thread.
import asc from 'assemblyscript/asc';
import { build } from 'esbuild';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

async function buildKernels() {
  const flags = '-O3 --noAssert --runtime stub --importMemory --noExportMemory --enable simd --use abort=';
  const { error, stderr } = await asc.main(
    ['partitions/kernels/assembly/index.ts', '-o', 'dist/kernels.wasm', ...flags.split(' ')],
    {
      // A decorator on a function is not TypeScript, so the source has it in a comment that other tools can read.
      readFile: (name, folder) =>
        existsSync(join(folder, name))
          ? readFileSync(join(folder, name), 'utf8').replaceAll('// @inline', '@inline')
          : null,
    },
  );
  process.stderr.write(stderr.toString());
  if (error) throw error;
}

async function bundle() {
  const commands = Object.keys(manifest.bin).map((name) => [name, `cli/${name}.ts`]);
  const { metafile } = await build({
    entryPoints: {
      index: 'engine/index.ts',
      worker: 'engine/runtime/worker.ts',
      auditor: 'partitions/stores/auditor.ts',
      ...Object.fromEntries(commands),
    },
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: ['lmdb', 'piscina', 'iconv-lite', 'hash-wasm'],
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    metafile: true,
    logLevel: 'warning',
  });
  for (const file of Object.values(manifest.bin)) chmodSync(file, 0o755);
  return Object.keys(metafile.inputs);
}

function writeNotices(inputs) {
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^(licen[cs]e|notice)/i.test(name))
      .map((name) => `${folder.split('node_modules/').pop()}\n\n${readFileSync(join(folder, name), 'utf8')}`),
  );
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
}

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await buildKernels();
writeNotices(await bundle());
