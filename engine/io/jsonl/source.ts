import { allColumns, namesOf, type Schema } from '../../../config/schema.ts';
import { newBatch, newColumn, setPlace } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setText, startAt } from '../../../partitions/batch/cells.ts';
import { columnParser } from '../../../partitions/batch/column-text.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { textAt } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { RecordOutputs } from '../files/bad-records.ts';
import { requireUnchanged, type Seekable } from '../files/input-file.ts';
import { blocksOfLines, LineCounter } from '../files/lines.ts';
import { LF } from '../text/delimited/dialect.ts';
import { batchesOfLines, MemberCutter } from './members.ts';

interface LinesConfig {
  schema: Schema;
  formats: ValueFormat[];
  isClosed: boolean;
  policy: RejectPolicy;
}

export interface LinesSplit {
  /** `labels` are what the file's partition folders say of some columns, for the objects that do not. */
  file: Seekable & { shownName: string; ordinalBase: number; originBase: number; labels: [number, string][] };
  start: number;
  end: number;
}

export const linesSource = defineOperator<LinesConfig, LinesSplit>(
  'read JSON lines',
  ({ schema, formats, isClosed, policy }, task, outputs) => {
    const [batch, objects, arena, buffer] = [newBatch(schema.length), newColumn(), new Arena(), new Region()];
    const cutter = new MemberCutter(namesOf(schema), batch.columns, isClosed);
    const parsers = schema.map((field, index) => columnParser(field, formats[index]));
    const records = new RecordOutputs(policy, task, outputs);

    /** `base` is the offset in the file of the heap's address 0. */
    const push = (file: LinesSplit['file'], count: number, base: number): void => {
      arena.reset();
      cutter.cut(objects, count, arena, (row, bad, isWhole) => records.refuse(row, '', bad, !isWhole));
      for (const [index, value] of file.labels)
        for (let row = 0; row < count; row++)
          if (isNullAt(batch.columns[index], row)) setText(batch.columns[index], row, value, arena);
      for (const index of allColumns(schema))
        parsers[index](batch.columns[index], count, Infinity, arena, (row, bad) =>
          records.refuse(row, schema[index].name, bad),
        );
      for (let row = 0; row < count; row++) {
        const offset = base + startAt(objects, row);
        setPlace(batch.places, row, file.ordinalBase + offset, 0, file.originBase + offset);
      }
      const lines = task.lasting(`lines of ${file.path}`, () => new LineCounter(LF));
      records.push(
        { ...batch, count },
        file.shownName,
        (row) => lines.lineAt(task.open(file.path), base + startAt(objects, row)),
        (row) => textAt(startAt(objects, row), endAt(objects, row)).trimEnd(),
      );
    };

    return {
      read: ({ file, start, end }) =>
        withFile(openFile(file.path), (open) => {
          const input = task.asInput(requireUnchanged(open, file));
          for (const [position, bytes] of blocksOfLines(input, start, end, buffer))
            for (const count of batchesOfLines(
              buffer.address,
              bytes,
              position === 0,
              objects,
              task.batchRows,
            ))
              push(file, count, position - buffer.address);
        }),
    };
  },
);
