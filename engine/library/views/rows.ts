// Reads a range of a file's rows with the engine's own readers.
import { tmpdir } from 'node:os';
import * as z from 'zod';
import { allColumns } from '../../../config/schema.ts';
import { type DataFile, filesOf, validSegments } from '../../../partitions/dataset/descriptor.ts';
import { batchesOf, openDatasetFiles } from '../../../partitions/dataset/open-dataset.ts';
import type { FileUse } from '../../contract/job.ts';
import { Session } from '../../nights/session.ts';
import { defineStage, type StageDefinition } from '../../stages/stage.ts';
import { builtInJob } from '../built-in-job.ts';
import { planShow, type Shown, shownRow, type ShownRow } from '../stages/show.ts';
import type { DataPage } from './types.ts';

type RowRange = Shown & Pick<DataPage, 'total' | 'dataset' | 'hasMalformed'>;

const sizeOf = (files: DataFile[]) => ({
  rows: files.reduce((sum, { rows }) => sum + rows, 0),
  bytes: files.reduce((sum, { bytes }) => sum + bytes, 0),
});

/** One partition after another. Only the blocks that have the rows are read. */
export async function datasetRows(path: string, first: number, end: number): Promise<RowRange> {
  const dataset = await openDatasetFiles(path);
  try {
    const { schema, nodes, partitioning } = dataset.descriptor;
    const segments = validSegments(dataset.descriptor);
    const files = filesOf(segments);
    const partitions = nodes.map((_, index) => sizeOf(files.filter(({ partition }) => partition === index)));
    const isEntire = partitioning.method === 'entire';
    const rows: ShownRow[] = [];
    let passed = 0;
    const passesOver = (count: number): boolean => {
      const isBefore = passed + count <= first;
      if (isBefore) passed += count;
      return isBefore;
    };
    for (let partition = 0; partition < (isEntire ? 1 : nodes.length) && passed < end; partition++)
      for (const batch of batchesOf(dataset, partition, allColumns(schema), passesOver)) {
        for (let row = Math.max(0, first - passed); row < Math.min(batch.count, end - passed); row++)
          rows.push(shownRow(batch, row, schema));
        if ((passed += batch.count) >= end) break;
      }
    const { rows: all, bytes } = sizeOf(files);
    return {
      schema,
      rows,
      total: isEntire ? partitions[0].rows : all,
      dataset: {
        bytes,
        partitions,
        segments: segments.map((own) => ({ ...sizeOf(own.files), writtenMs: Date.parse(own.created) })),
      },
    };
  } finally {
    await dataset.close();
  }
}

/** Any other format, from its start. */
export async function fileRows(
  { path, format, settings }: FileUse,
  first: number,
  end: number,
): Promise<RowRange> {
  let shown: Shown;
  const show = defineStage({
    type: 'show',
    summary: 'Takes the rows of a page.',
    options: z.strictObject({}),
    // With the reject link wired, a malformed record is passed over.
    inputs: () => ['IN', 'IN.reject'],
    takesBlanks: true,
    plan(_, planner, io) {
      shown = planShow(io, planner.input('IN'), first, end);
      return {};
    },
  });
  const stages = { IN: { type: 'read', path, format, ...settings }, SHOW: { type: 'show' } };
  const session = new Session(
    { nodes: 1, tuning: { executor: 'inline' }, stageTypes: [show as unknown as StageDefinition] },
    [tmpdir(), tmpdir()],
  );
  const report = await session.runOnly(builtInJob('page', stages, { folder: tmpdir() }));
  const { schema, rows } = shown!;
  const isLast = rows.length < end - first && (rows.length > 0 || first === 0);
  return {
    schema,
    rows,
    total: isLast ? first + rows.length : undefined,
    hasMalformed: report.stages.IN?.rejected > 0 || undefined,
  };
}
