import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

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
    'control',
  ].map((name) => `engine/${name}`),
  'web',
  'cli',
];

const importDirection = LAYERS.slice(0, -1).map((layer, index) => {
  const later = LAYERS.slice(index + 1).map((folder) => folder.split('/').pop());
  const pattern = {
    regex: String.raw`^\.\./(.*/)?(${later.join('|')})/`,
    message: `${layer} may import only from the folders before it.`,
  };
  return { files: [`${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] } };
});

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
  importDirection,
  // AssemblyScript has 64-bit literals, and one kind of equality.
  { files: ['partitions/kernels/assembly/**'], rules: { eqeqeq: 'off', 'no-loss-of-precision': 'off' } },
);
