import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';
import { importRule, noCircles } from './scripts/import-rules.js';

const LIBRARY = 'engine/index.ts';

/** A folder imports only from those before it. */
const LAYERS = [
  'config',
  ...['kernels', 'values', 'batch', 'disk', 'exchange', 'dataset', 'stores'].map(
    (name) => `partitions/${name}`,
  ),
  ...[
    'contract',
    'expression',
    'logical',
    'operators',
    'optimizer',
    'io',
    'stages',
    'import',
    'runtime',
    'jobs',
    'lineage',
    'nights',
    'library',
  ].map((name) => `engine/${name}`),
  LIBRARY,
  'web',
  'cli',
];

const isIn = (file, ...folders) => folders.some((folder) => `${file}/`.startsWith(`${folder}/`));

function inOrderOfLayers(from, to) {
  const [own, other] = [from, to].map((file) => LAYERS.findIndex((layer) => isIn(file, layer)));
  if (own < 0 || other < 0) return `${own < 0 ? from : to} is in none of the LAYERS of eslint.config.js.`;
  return (
    other > own &&
    `${LAYERS[own]} may import only from the layers before it, and ${LAYERS[other]} comes after.`
  );
}

function throughLibrary(from, to, isType) {
  if (!isIn(from, 'cli', 'web') || isIn(to, 'cli', 'web')) return false;
  if (to !== LIBRARY) return `cli and web reach the engine only through ${LIBRARY}.`;
  return isIn(from, 'web/page') && !isType && "The browser's code may import only the library's types.";
}

/** A stage is one file or one folder of engine/stages. stage.ts is what they share, and index.ts lists them. */
const stageOf = (file) => /^engine\/stages\/(?!(?:stage|index)\.ts$)([^/.]+)/.exec(file)?.[1];

function stagesOnlyPlan(from, to, isType) {
  if (!isIn(from, 'engine/stages')) return false;
  if (isIn(to, 'engine/operators', 'engine/optimizer', 'engine/runtime'))
    return 'A stage only builds logical nodes. Put the work in an operator, behind a builder of engine/logical.';
  if (isIn(to, 'partitions/kernels', 'partitions/batch', 'partitions/exchange'))
    return !isType && 'A stage touches no rows, so it may import only types from there.';
  const isOther = stageOf(to) !== undefined && stageOf(to) !== stageOf(from);
  return (
    isOther &&
    from !== 'engine/stages/index.ts' &&
    'A stage imports no other stage. Share the logic in engine/logical.'
  );
}

const importRules = {
  layers: importRule(inOrderOfLayers),
  'no-circles': noCircles,
  'through-library': importRule(throughLibrary),
  'stages-only-plan': importRule(stagesOnlyPlan),
};

const globals = [
  'Buffer',
  'URL',
  'AbortController',
  'console',
  'fetch',
  'performance',
  'process',
  'setTimeout',
];

export default defineConfig(
  { ignores: ['dist', 'bench/data'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, 'readonly'])) },
    rules: {
      eqeqeq: 'error',
      'prefer-const': ['error', { destructuring: 'all', ignoreReadBeforeAssign: true }],
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', varsIgnorePattern: '^_', ignoreRestSiblings: true },
      ],
    },
  },
  {
    files: ['{config,partitions,engine,web,cli}/**/*.{ts,tsx}'],
    plugins: { imports: { rules: importRules } },
    rules: Object.fromEntries(Object.keys(importRules).map((name) => [`imports/${name}`, 'error'])),
  },
  {
    // SQL takes parameters as constants, by rules of its own.
    ignores: ['engine/jobs/bound.ts', 'engine/io/sql/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            { group: ['**/parameters.ts'], importNames: ['substitute'], message: 'Call applyParameters.' },
          ],
        },
      ],
    },
  },
  // Control characters are part of these files' formats.
  { files: ['engine/io/{excel,files,text}/**'], rules: { 'no-control-regex': 'off' } },
  // AssemblyScript has 64-bit literals, and one kind of equality.
  { files: ['partitions/kernels/assembly/**'], rules: { eqeqeq: 'off', 'no-loss-of-precision': 'off' } },
);
