import * as z from 'zod';
import { fileReadOptions, readOptions } from '../io/files/options.ts';
import { formatOption, optionsOfAll } from '../io/kinds.ts';
import { isObjectPath } from '../io/s3/object-path.ts';
import { openSource } from '../io/sources.ts';
import { slice } from '../logical/order.ts';
import { repartition } from '../logical/partitioning.ts';
import { defineStage, maxRejects } from './stage.ts';

const options = z.strictObject({
  ...fileReadOptions,
  format: formatOption('read'),
  ...readOptions,
  ...optionsOfAll('readOptions'),
  maxRejects: maxRejects(),
});

export const read = defineStage({
  type: 'read',
  summary: 'Reads files, a database table or query, or a Kafka topic.',
  options,
  inputs: () => [],
  expressions: ['query', 'where'],
  fetches: ({ path }) => path === undefined || isObjectPath(path),
  ignoresPartitioning: true,
  async plan(settings, planner, io) {
    const { reject, ...outputs } = await openSource(io, settings);
    const { rowsMax } = io.job;
    const links = Object.entries(outputs).map(([name, all]) => {
      const rows = rowsMax && !all.blank ? slice(planner, all, { first: 0, end: rowsMax, every: 1 }) : all;
      return [name, repartition(planner, rows, settings.partitioning)];
    });
    return { ...Object.fromEntries(links), reject };
  },
});
