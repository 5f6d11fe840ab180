import * as z from 'zod';
import { count, text } from '../../../config/options.ts';
import { defineStage, maxRejects } from '../../contract/stage.ts';
import { repartition } from '../../flow/repartition.ts';
import { formatOf, formatOption } from '../../formats/format.ts';
import { loadSchema, refuseSettings, schemaOption, textOptions } from '../../formats/text-format.ts';
import { isLaidOut } from '../../formats/properties.ts';
import { planDatasetRead } from './dataset.ts';
import { findFiles, standIn } from './files.ts';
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
  maxRejects: maxRejects(),
});

export type ReadOptions = z.output<typeof options>;

export const read = defineStage({
  type: 'read',
  summary:
    'Reads text files or datasets. Its reject link has the columns source, line, column, reason and record.',
  options,
  inputs: () => [],
  partitionsItself: true,
  async plan(settings, planner) {
    const format = formatOf(settings.path, settings.format);
    if (format === 'dataset')
      refuseSettings(planner, settings, [...Object.keys(textOptions), 'skipHead', 'skipFoot'], 'a dataset');
    const schema = loadSchema(planner, settings.schema);
    const files = await findFiles(planner, settings.path);
    const outputs =
      standIn(planner, settings, format, schema, files) ??
      (await (format === 'dataset'
        ? planDatasetRead(planner, schema, files)
        : schema && isLaidOut(schema)
          ? planLaidOutRead(planner, settings, schema, files)
          : planTextRead(planner, settings, schema, files)));
    return { ...outputs, '': repartition(planner, outputs[''], settings.partitioning) };
  },
});
