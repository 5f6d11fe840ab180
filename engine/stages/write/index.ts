import * as z from 'zod';
import { text } from '../../../config/options.ts';
import { defineStage, link, maxRejects } from '../../contract/stage.ts';
import { rejectPolicy } from '../../flow/rejects.ts';
import { repartition } from '../../flow/repartition.ts';
import { formatOf, formatOption } from '../../formats/format.ts';
import {
  loadSchema,
  plainSchema,
  refuseSettings,
  schemaOption,
  textOptions,
} from '../../formats/text-format.ts';
import { fitToSchema } from '../transform/fit.ts';
import { planDatasetWrite } from './dataset.ts';
import { planTextWrite } from './text.ts';

const options = z.strictObject({
  from: link(),
  path: text().describe('The file. Missing folders are created; .gz compresses text.'),
  format: formatOption.unwrap().exclude(['hashfile']).optional().describe(formatOption.description!),
  mode: z
    .enum(['replace', 'append', 'create'])
    .default('replace')
    .describe('create fails if the file exists.'),
  schema: schemaOption.describe(
    'The columns to write, by name, with their types and format. A value that does not fit is a bad row.',
  ),
  ...textOptions,
  diskPool: text().optional().describe("The pool of disks that a dataset's files go to."),
  maxRejects: maxRejects(),
});

export type WriteOptions = z.output<typeof options>;

export const write = defineStage({
  type: 'write',
  summary:
    "Writes a text file or a dataset. It appears together with the job's other outputs, or not at all.",
  options,
  inputs: ({ from }) => [from],
  partitionsItself: true,
  takesBlanks: true,
  plan(settings, planner) {
    const input = planner.input(settings.from);
    if (input.blank?.refusal) throw input.blank.refusal;
    const declared = loadSchema(planner, settings.schema);
    const { rows, reject } = fitToSchema(
      planner,
      input,
      input.blank ? undefined : declared && plainSchema(declared),
      ['schema'],
      rejectPolicy(planner, settings.maxRejects, input.schema),
    );
    if (formatOf(settings.path, settings.format) === 'dataset') {
      refuseSettings(planner, settings, Object.keys(textOptions), 'a dataset');
      planDatasetWrite(planner, rows, settings);
    } else {
      refuseSettings(planner, settings, ['diskPool'], 'a text file');
      planTextWrite(planner, repartition(planner, rows, settings.partitioning), settings, declared);
    }
    planner.reportRows(rows);
    return { reject };
  },
});
