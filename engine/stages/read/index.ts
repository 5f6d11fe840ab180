import * as z from 'zod';
import { commandLine, count, text } from '../../../config/options.ts';
import { defineStage, maxRejects, type Outputs } from '../../contract/stage.ts';
import { funnelled } from '../../flow/funnel.ts';
import { firstRows } from '../../flow/numbered.ts';
import { inOrder } from '../../flow/order.ts';
import { repartition } from '../../flow/repartition.ts';
import { formatOf, formatOption } from '../../formats/format.ts';
import { loadSchema, refuseSettings, schemaOption, textOptions } from '../../formats/text-format.ts';
import { isLaidOut } from '../../formats/properties.ts';
import type { InputSource } from '../../formats/input-file.ts';
import { controlOption } from './control.ts';
import { filtered } from './filtering.ts';
import { planDatasetRead } from './dataset.ts';
import { findFiles, standIn, withoutRows } from './files.ts';
import { planHashedRead } from './hashed.ts';
import { planLaidOutRead } from './laid-out.ts';
import { planTextRead } from './text.ts';

const options = z.strictObject({
  path: text().describe('A file, or a glob whose files are read in the order of their names.'),
  format: formatOption,
  schema: schemaOption.describe(
    'A schema file, or NAME: TYPE for each column. Without one every column is text, named by the header.',
  ),
  ...textOptions,
  skipHead: count().optional().describe('Lines to pass over at the start.'),
  skipFoot: count().optional().describe('Lines to pass over at the end, not counting blank ones.'),
  filter: commandLine()
    .optional()
    .describe(
      'A program and its arguments. It gets each file on stdin, and its stdout is read in place of the file.',
    ),
  control: controlOption,
  maxRejects: maxRejects(),
});

export type ReadOptions = z.output<typeof options>;

export const read = defineStage({
  type: 'read',
  summary:
    'Reads text files, datasets or hashed files. Its reject link has the columns source, line, column, reason and record.',
  options,
  inputs: () => [],
  partitionsItself: true,
  async plan(settings, planner) {
    const format = formatOf(settings.path, settings.format);
    const forText = [...Object.keys(textOptions), 'skipHead', 'skipFoot', 'filter', 'control'];
    if (format === 'dataset') refuseSettings(planner, settings, forText, 'a dataset');
    if (format === 'hashfile') refuseSettings(planner, settings, [...forText, 'schema'], 'a hashed file');
    const schema = loadSchema(planner, settings.schema);
    const files = await findFiles(planner, settings.path);
    const planFiles = async (): Promise<Outputs> => {
      if (format === 'dataset') return planDatasetRead(planner, schema, files);
      if (format === 'hashfile')
        return withoutRows(
          funnelled(
            planner,
            files.map((file) => planHashedRead(planner, file)),
            files,
          ),
        );
      const sources: InputSource[] = [];
      for (const path of files)
        sources.push(settings.filter ? await filtered(planner, path, settings.filter) : { path });
      return schema && isLaidOut(schema)
        ? planLaidOutRead(planner, settings, schema, sources)
        : planTextRead(planner, settings, schema, sources);
    };
    const outputs = standIn(planner, settings, format, schema, files) ?? (await planFiles());
    const { rowsMax } = planner.job;
    const rows =
      rowsMax && !outputs[''].blank
        ? firstRows(planner, inOrder(planner, outputs['']), { first: 0, end: rowsMax, every: 1 })
        : outputs[''];
    return { ...outputs, '': repartition(planner, rows, settings.partitioning) };
  },
});
