// Builds dist/: the WebAssembly kernels, and bundles that start quickly in every thread.
// The packages in `dependencies` are installed, and never bundled. Any other that the source imports is bundled.
import { build, transform } from 'esbuild';
import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { makeSnapshots } from '../examples/nightly/make-snapshots.js';
import { buildKernels } from './build-kernels.js';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

/** What each thread of the pool loads: the code that runs a task, and every file that defines an operator. */
async function buildWorker() {
  const files = readdirSync('engine', { recursive: true }).map((name) => `./engine/${name}`);
  const operators = files.filter(
    (file) => file.endsWith('.ts') && /= defineOperator\b/.test(readFileSync(file, 'utf8')),
  );
  const contents = [...operators, './engine/runtime/worker.ts'].map((file) => `import '${file}';`).join('');
  const inputs = await bundleToLoad('dist/bundles/worker.cjs', { stdin: { contents, resolveDir: '.' } });
  if (inputs.some((path) => path.includes('node_modules/zod/')))
    throw new Error(
      'a file that defines an operator imports one that declares options, so every thread would load zod',
    );
}

/** Libraries that few runs need have a bundle each, which the source requires as #bundles/NAME. */
const APART = [
  ...'fastify luxon croner hash-wasm re2js prom-client/lib/gauge prom-client/lib/registry'.split(' '),
  ...'yauzl yazl numfmt @streamparser/json nodemailer'.split(' '),
];

/** The server imports Fastify by its own name, and is itself loaded only when needed. */
const fastifyApart = {
  name: 'fastify apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^fastify$/ }, () => ({ path: './fastify.cjs', external: true })),
};

/** Every file that is in a bundle. Dagre comes with graphlib inside it. */
const bundled = ['node_modules/@dagrejs/graphlib/package.json'];

async function bundle(outfile, source, more = {}) {
  const { metafile } = await build({
    ...source,
    outfile,
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    // Fastify loads light-my-request only for its own kind of tests, and that needs Node 22.
    external: [...Object.keys(manifest.dependencies), 'light-my-request'],
    mainFields: ['module', 'main'],
    metafile: true,
    logLevel: 'warning',
    ...more,
  });
  const inputs = Object.keys(Object.values(metafile.outputs)[0].inputs);
  bundled.push(...inputs);
  return inputs;
}

/**
 * esbuild declares every name of a module with `var`, and sets those of a lazy one in a function. V8 then loads and checks
 * them at each use, which halves the speed of a loop over the heap.
 */
function withConstants(code) {
  const lazy =
    /^var .*\b(init_\w+) = __esm\(\{\n +"partitions\/kernels\/kernels\.ts"\(\) \{\n(?: +"use strict";\n)?([^]*?)\n {2}\}\n\}\);/m;
  if (!lazy.test(code)) throw new Error('the bundle does not declare the kernels as expected');
  return code.replace(lazy, 'const $1 = () => {}, $2').replace(/^var /gm, 'let ');
}

/** A bundle for cli/load.ts: one function, in ASCII, which Node reads faster than UTF-8. */
async function bundleToLoad(outfile, source, rewrite = withConstants) {
  const inputs = await bundle(outfile, source, {
    define: { 'import.meta.url': 'bundleUrl' },
    supported: { 'dynamic-import': false },
    minifyWhitespace: false,
    lineLimit: 0,
  });
  const { code } = await transform(rewrite(readFileSync(outfile, 'utf8')), {
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
  });
  const ascii = code.replace(/[^\0-\x7f]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);
  writeFileSync(outfile, `(function (module, require, bundleUrl) { 'use strict'; ${ascii} })`);
  return inputs;
}

/** The library and the commands share a bundle, in which a module runs when it is first needed. */
async function buildPrograms() {
  const commands = Object.keys(manifest.bin);
  const entries = [['index', 'engine/index.ts'], ...commands.map((name) => [name, `cli/${name}.ts`])];
  const contents = `module.exports = { ${entries.map(([name, file]) => `${name}: () => require('./${file}')`)} };`;
  const main = { stdin: { contents, resolveDir: '.' }, plugins: [fastifyApart] };
  await bundleToLoad('dist/bundles/main.cjs', main);
  for (const name of APART) await bundle(`dist/bundles/${name}.cjs`, { entryPoints: [name] });
  await bundleToLoad('dist/bundles/iconv-lite.cjs', { entryPoints: ['iconv-lite'] }, String);
  await buildWorker();
  await bundle('dist/auditor.js', { entryPoints: ['partitions/stores/auditor.ts'] }, { format: 'esm' });
  await bundle('dist/load.cjs', { entryPoints: ['cli/load.ts'] });

  const loading =
    "import { createRequire } from 'node:module';\nconst { exports } = createRequire(import.meta.url)('#load').load('main');\n";
  for (const name of commands)
    writeFileSync(manifest.bin[name], `#!/usr/bin/env node\n${loading}await exports.${name}().default;\n`, {
      mode: 0o755,
    });
  const names = Object.keys((await import('../dist/load.cjs')).default.load('main').exports.index());
  writeFileSync('dist/index.js', `${loading}export const { ${names.join(', ')} } = exports.index();\n`);
  // Node 20 aborts the process if a thread is ended while it requires an ES module.
  writeFileSync('dist/worker.cjs', "require('./load.cjs').load('worker');\n");
}

function keepBytecode() {
  const cwd = mkdtempSync(join(tmpdir(), 'restage-build-'));
  cpSync('dist/examples/starter', cwd, { recursive: true });
  for (const name of ['everyday.yaml', 'everyday.cpy']) copyFileSync(join('scripts', name), join(cwd, name));
  writeFileSync(join(cwd, 'everyday.dat'), 'c1c2123cf10007', 'hex');
  // The second night of a load with a baseline takes most of the paths that any run takes.
  const job = readFileSync(join(cwd, 'load.yaml'), 'utf8');
  writeFileSync(
    join(cwd, 'load.yaml'),
    job.replace(/^ +BEFORE:.*\n/m, '').replace('before: BEFORE', 'baseline: CUSTOMER'),
  );
  const nights = [
    [resolve(manifest.bin.restage), 'run', 'load.yaml', '--bizdate', '20260301', '--first-load'],
    [resolve('scripts/keep-bytecode.js'), 'run', 'load.yaml', '--bizdate', '20260302', '-p', 'NEW=tuesday'],
  ];
  for (const command of nights) execFileSync(process.execPath, command, { cwd, env: {}, stdio: 'pipe' });
  rmSync(cwd, { recursive: true });
}

async function buildConsole() {
  const { metafile } = await build({
    entryPoints: [
      { in: 'web/page/index.html', out: 'index' },
      { in: 'web/page/main.tsx', out: 'app' },
      { in: 'web/page/styles/app.css', out: 'app' },
    ],
    loader: { '.html': 'copy' },
    outdir: 'dist/console',
    bundle: true,
    minify: true,
    format: 'esm',
    metafile: true,
    logLevel: 'warning',
  });
  bundled.push(...Object.keys(metafile.inputs));
}

/** A package's licence files, or what its manifest says if it has none. */
function licenceOf(folder) {
  const textOf = (name) => readFileSync(join(folder, name), 'utf8');
  const names = readdirSync(folder).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  const { license, author } = JSON.parse(textOf('package.json'));
  return names.map(textOf).join('\n') || `Licence: ${license}\nAuthor: ${author?.name ?? author}\n`;
}

function writeNotices() {
  const folders = new Set(
    bundled.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...folders].map(
    (folder) => `${folder.split('node_modules/').pop()}\n\n${licenceOf(folder)}`,
  );
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', [...new Set(notices)].sort().join(`\n${'-'.repeat(80)}\n`));
}

/** The projects that `restage init` copies, without what running them in the checkout leaves. */
function buildExamples() {
  for (const name of ['starter', 'nightly'])
    cpSync(`examples/${name}`, `dist/examples/${name}`, {
      recursive: true,
      filter: (path) => !/\/(src|work|out|state|.*\.js)$/.test(path),
    });
  makeSnapshots('dist/examples/nightly/src', 1000);
}

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await buildKernels();
await buildPrograms();
await buildConsole();
writeNotices();
copyFileSync('engine/runtime/spark/driver.py', 'dist/spark-driver.py');
buildExamples();
keepBytecode();
