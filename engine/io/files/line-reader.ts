// Reads files that have a row on each line. A format only says how a line is cut into the texts of its columns.
import { allColumns, type Schema } from '../../../config/schema.ts';
import { type Column, newBatch, newColumn, setPlace } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setText, startAt } from '../../../partitions/batch/cells.ts';
import { columnParser } from '../../../partitions/batch/column-text.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { textAt } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { BadValue } from '../../../partitions/values/bad-value.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Operator } from '../../contract/operator.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { RecordOutputs } from './bad-records.ts';
import { type PlacedFile, requireUnchanged } from './input-file.ts';
import { batchesOfLines, blocksOfLines, LF, lineNumberAt } from './lines.ts';
import type { FileRange } from './splits.ts';

export interface LinesConfig {
  schema: Schema;
  formats: ValueFormat[];
  policy: RejectPolicy;
}

/** `labels` are the values that the file's partition folders give some columns, for the rows that have none. */
export type LinesSplit = FileRange<PlacedFile & { labels: [number, string][] }>;

/**
 * Gives each cell of the columns a text or a null, from the same row of `lines`. It may keep texts in the arena. `refuse`
 * makes a row bad, and `isBroken` says that none of its cells can be trusted.
 */
type CutLines = (
  lines: Column,
  count: number,
  arena: Arena,
  refuse: (row: number, bad: BadValue, isBroken: boolean) => void,
) => void;

/** Gives `defineOperator` its second argument. */
export const lineReader =
  <Config extends LinesConfig>(
    cutterFor: (config: Config, columns: Column[]) => CutLines,
  ): Operator<Config, LinesSplit>['start'] =>
  (config, task, outputs) => {
    const { schema, formats, policy } = config;
    const [batch, lines, arena, buffer] = [newBatch(schema.length), newColumn(), new Arena(), new Region()];
    const cut = cutterFor(config, batch.columns);
    const parsers = schema.map((field, index) => columnParser(field, formats[index]));
    const records = new RecordOutputs(policy, task, outputs);

    /** `base` is the offset in the file of the heap's address 0. */
    const push = (file: LinesSplit['file'], count: number, base: number): void => {
      arena.reset();
      cut(lines, count, arena, (row, bad, isBroken) => records.refuse(row, '', bad, isBroken));
      for (const [index, value] of file.labels)
        for (let row = 0; row < count; row++)
          if (isNullAt(batch.columns[index], row)) setText(batch.columns[index], row, value, arena);
      for (const index of allColumns(schema))
        parsers[index](batch.columns[index], count, arena, (row, bad) =>
          records.refuse(row, schema[index].name, bad),
        );
      for (let row = 0; row < count; row++) {
        const offset = base + startAt(lines, row);
        setPlace(batch.places, row, file.ordinalBase + offset, 0, file.originBase + offset);
      }
      records.push(
        { ...batch, count },
        file.shownName,
        (row) => lineNumberAt(task, file.path, base + startAt(lines, row), LF),
        (row) => textAt(startAt(lines, row), endAt(lines, row)).trimEnd(),
      );
    };

    return {
      read: ({ file, start, end }) =>
        withFile(openFile(file.path), (open) => {
          const input = task.asInput(requireUnchanged(open, file));
          for (const [position, bytes] of blocksOfLines(input, start, end, buffer, file.name))
            for (const count of batchesOfLines(buffer.address, bytes, position === 0, lines, task.batchRows))
              push(file, count, position - buffer.address);
        }),
    };
  };
