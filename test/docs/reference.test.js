// These fail when a generated page is stale. `npm run docs` writes the pages again.
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { homeless } from '../support/io-settings.js';
import { jobSchema } from '../support/job-schema.js';
import { ROOT } from '../support/project.js';
import { currentText, GENERATED_PAGES, missingParts } from '../support/reference.js';

test.each(GENERATED_PAGES)('%s is current', async (page) => {
  await expect(await currentText(page)).toMatchFileSnapshot(`../../${page}`);
});

test('each format, connector and setting has a page', () => {
  expect([...missingParts(), ...homeless()]).toEqual([]);
});

test('the JSON Schema is current', async () => {
  await expect(`${JSON.stringify(jobSchema())}\n`).toMatchFileSnapshot('../../docs/job.schema.json');
});

test('the JSON Schema takes the examples, and refuses mistakes', () => {
  const isValid = new Ajv({ strict: false }).compile(jobSchema());
  const files = globSync('examples/*/*.yaml', {
    cwd: ROOT,
    absolute: true,
    ignore: ['**/*.test.yaml', '**/restage.yaml'],
  });
  expect(files.length).toBeGreaterThan(5);
  expect(files.filter((file) => !isValid(parse(readFileSync(file, 'utf8'))))).toEqual([]);
  const dedupe = { type: 'dedupe', from: 'A', key: ['K'] };
  const stages = [
    dedupe,
    { ...dedupe, keep: '#WHICH#' },
    { ...dedupe, keep: 'best' },
    { ...dedupe, kep: 'last' },
    { type: 'dedupe' },
    { type: 'dedup' },
  ];
  expect(stages.map((IT) => isValid({ stages: { IT } }))).toEqual([true, true, false, false, false, false]);
});
