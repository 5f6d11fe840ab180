// The settings of a *.test.yaml.
import * as z from 'zod';
import { type Document, readDocument } from '../../../config/document.ts';
import { count, flag, names, parseOptions, text } from '../../../config/options.ts';
import { parameterValue } from '../../../config/parameters.ts';

const rows = () =>
  text()
    .nullable()
    .transform((own) => own?.replace(/^\s*\n/, '') ?? '');

const givenRows = z.union(
  [
    rows().transform((own) => ({ rows: own, schema: undefined })),
    z.strictObject({ rows: rows(), schema: z.record(z.string(), text()).optional() }),
  ],
  { error: 'expected comma-separated rows under a header, or {schema, rows}' },
);

const expectedRows = z.union(
  [
    rows().transform((own) => ({ rows: own, ordered: false })),
    z.strictObject({ rows: rows(), ordered: flag().default(false) }),
  ],
  { error: 'expected comma-separated rows under a header, or {ordered, rows}' },
);

const params = () => z.record(z.string(), parameterValue()).default({});
const fails = () =>
  text()
    .transform((words) => (words === 'false' ? undefined : words))
    .optional()
    .describe('Words that the error must have.');

const nightOptions = z.strictObject({
  params: params(),
  bizdate: text().optional(),
  allow: names().default([]),
  given: z.record(z.string(), givenRows).default({}),
  expect: z.record(z.string(), expectedRows).nullish(),
  fails: fails(),
});

export const jobCaseOptions = nightOptions.extend({
  name: text().optional(),
  nodes: count(1).default(1),
  nights: z.array(nightOptions).min(1).optional(),
});

export const valueCaseOptions = z.strictObject({
  name: text().optional(),
  eval: text(),
  params: params(),
  bizdate: text().optional(),
  set: z.record(z.string(), text().nullable()).default({}),
  expect: text().nullish(),
  fails: fails(),
});

const fileOptions = z.strictObject({
  description: text().optional(),
  job: text().optional(),
  container: text().optional(),
  params: params(),
  cases: z.array(z.record(z.string(), z.unknown())).min(1, { error: 'expected at least one case' }),
});

export type Night = z.output<typeof nightOptions>;
export type Given = Night['given'][string];
export type JobCase = z.output<typeof jobCaseOptions>;
export type ValueCase = z.output<typeof valueCaseOptions>;

export interface TestFile extends z.output<typeof fileOptions> {
  file: string;
  document: Document;
}

export function readTestFile(file: string): TestFile {
  const document = readDocument(file, 'test file');
  return { ...parseOptions(fileOptions, document.value, document.position), file, document };
}
