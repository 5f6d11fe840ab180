// The linter holds the architecture.
import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint();

async function rulesBroken(filePath, text) {
  const [{ messages }] = await eslint.lintText(text, { filePath });
  return messages.map(({ ruleId }) => ruleId).filter((rule) => rule !== '@typescript-eslint/no-unused-vars');
}

test.each([
  ['layers', 'engine/io/new.ts', "import type { Ledger } from '../nights/ledger/ledger.ts';"],
  ['layers', 'engine/library/new.ts', "await import('../index.ts');"],
  ['layers', 'web/new.ts', "export * from '../cli/main.ts';"],
  ['layers', 'engine/new/new.ts', "import '../../config/limits.ts';"],
  ['no-circles', 'config/diagnostics.ts', "import type { Project } from './project.ts';"],
  ['no-circles', 'config/diagnostics.ts', "export type P = import('./project.ts').Project;"],
  ['no-circles', 'engine/library/run.ts', "await import('./job-file.ts');"],
  ['through-library', 'cli/new.ts', "import { run } from '../engine/library/run.ts';"],
  ['through-library', 'web/server/new.ts', "import type { Project } from '../../config/project.ts';"],
  ['through-library', 'web/page/new.tsx', "import { run } from '../../engine/index.ts';"],
  ['stages-only-plan', 'engine/stages/new.ts', "import type { compare } from './compare/index.ts';"],
  ['stages-only-plan', 'engine/stages/compare/new.ts', "import { keygen } from '../keygen.ts';"],
  ['stages-only-plan', 'engine/stages/new.ts', "import { u8 } from '../../partitions/kernels/heap.ts';"],
  ['stages-only-plan', 'engine/stages/new.ts', "import type { Step } from '../operators/step.ts';"],
])('%s refuses, in %s: %s', async (rule, file, text) => {
  expect(await rulesBroken(file, text)).toEqual([`imports/${rule}`]);
});

test.each([
  ['cli/new.ts', "import { run } from '../engine/index.ts';"],
  ['web/page/new.tsx', "import type { Job } from '../../engine/index.ts';"],
  ['engine/stages/new.ts', "import { defineStage } from './stage.ts';"],
  ['engine/stages/compare/new.ts', "import { compare } from './index.ts';"],
  ['engine/stages/new.ts', "import type { Batch } from '../../partitions/batch/batch.ts';"],
])('%s may have: %s', async (file, text) => {
  expect(await rulesBroken(file, text)).toEqual([]);
});

test('parameters are put into settings in one place', async () => {
  const text = "import { substitute } from '../../config/parameters.ts';";
  expect(await rulesBroken('engine/nights/new.ts', text)).toEqual(['no-restricted-imports']);
});
