import * as z from 'zod';
import { fileWriteOptions, writeOptions } from '../io/files/options.ts';
import { formatOption, optionsOfAll } from '../io/kinds.ts';
import { writeTarget } from '../io/targets.ts';
import { defineStage, link, maxRejects } from './stage.ts';

const options = z.strictObject({
  from: link(),
  ...fileWriteOptions,
  format: formatOption('write'),
  ...writeOptions,
  ...optionsOfAll('writeOptions'),
  maxRejects: maxRejects(),
});

export const write = defineStage({
  type: 'write',
  summary:
    "Writes a file, a database table or a Kafka topic. The output appears together with the job's other outputs, or not at all.",
  options,
  inputs: ({ from }) => [from],
  expressions: ['before', 'after', 'each', 'otherwise'],
  ignoresPartitioning: true,
  takesBlanks: true,
  plan: async (settings, planner, io) => ({
    reject: await writeTarget(io, planner.input(settings.from), settings),
  }),
});
