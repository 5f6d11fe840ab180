import { isNumeric, showType, STRING } from '../../../config/data-type.ts';
import { amended, asRestageError, RestageError, runError } from '../../../config/diagnostics.ts';
import type { Field, Schema } from '../../../config/schema.ts';
import { ALL_ROWS, type Column, copyColumn, newBatch, newColumn } from '../../../partitions/batch/batch.ts';
import { isNullAt, numberAt, setNull, setText } from '../../../partitions/batch/cells.ts';
import {
  columnFormatter,
  columnParser,
  notNullable,
  type Refuse,
} from '../../../partitions/batch/column-text.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { currentScope, inScope, withScope } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { NULL } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { SAFE_DIGITS } from '../../../partitions/values/number-text.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { type BoundsTest, mayHoldBy } from '../../operators/bounds-test.ts';
import { RecordOutputs } from '../files/bad-records.ts';
import { openInput, type PlacedFile } from '../files/input-file.ts';
import { cellJson } from './cell-checks.ts';
import { COLUMNAR_TITLES, type ColumnarName, type ColumnReader, type RowGroup } from './columnar.ts';
import { columnarFormat } from './formats.ts';

interface ColumnarConfig {
  format: ColumnarName;
  schema: Schema;
  formats: ValueFormat[];
  /** Whether a schema gave the columns. All are then read, for a value of any can make a row bad. */
  isDeclared: boolean;
  /** Whether a boolean in a text column is true or false, and not 1 or 0. */
  inWords: boolean;
  policy: RejectPolicy;
  test?: BoundsTest;
}

export interface ColumnarSplit {
  /** `names` spells each column as the file does. */
  file: PlacedFile & { names: string[] };
  groups: RowGroup[];
  firstRow: number;
}

/** Whatever a library throws at a file is the file's fault. */
export function blamingFile<Result>(format: ColumnarName, file: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const isOurs = error instanceof RestageError && !error.message.includes('became shorter');
    if (isOurs || (error as NodeJS.ErrnoException).syscall)
      throw amended(asRestageError(error), () => ({ at: { file } }));
    const cause = error instanceof RestageError ? 'it is too short' : ((error as Error).message ?? error);
    throw runError(`this is not ${COLUMNAR_TITLES[format]}, or not a whole one: ${cause}`, { at: { file } });
  }
}

const ROUNDED = new BadValue(
  'other files have floats in this column, and the value has more digits than a float keeps',
  'Give it one type, in a schema.',
);

interface Loader {
  /** The cells as the file has them. */
  stored: Column;
  load(count: number, arena: Arena, refuse: Refuse): void;
}

/** A value of another type than its column's goes by way of its text. */
function loaderOf(
  reader: ColumnReader,
  column: Column,
  field: Field,
  format: ValueFormat,
  { isDeclared, inWords }: Pick<ColumnarConfig, 'isDeclared' | 'inWords'>,
): Loader {
  const { type } = reader;
  if (showType(type) === showType(field.type))
    return {
      stored: column,
      load(count, arena, refuse) {
        reader.read(count, column, arena, refuse);
        if (field.nullable || !(kernels.flagsSeen(column, count) & NULL)) return;
        for (let row = 0; row < count; row++) if (isNullAt(column, row)) refuse(row, notNullable(field));
      },
    };
  // A number such as 20260301 spells a date as text does.
  const isSpelt = type === STRING || (isNumeric(type) && !isNumeric(field.type));
  const [toText, parse] = [columnFormatter(type), columnParser(field, isSpelt ? format : {})];
  const mayRound = !isDeclared && field.type.kind === 'float' && type.kind !== 'float';
  const isWord = inWords && reader.json === 'boolean' && field.type.kind === 'text';
  const stored = newColumn();
  return {
    stored,
    load(count, arena, refuse) {
      reader.read(count, stored, arena, refuse);
      copyColumn(toText(stored, count, arena), column, count);
      for (let row = 0; isWord && row < count; row++)
        if (!isNullAt(stored, row)) setText(column, row, cellJson(reader, stored, row), arena);
      for (let row = 0; mayRound && row < count; row++) {
        if (isNullAt(stored, row) || Math.abs(Number(numberAt(stored, row))) < 10 ** SAFE_DIGITS) continue;
        setNull(column, row);
        refuse(row, ROUNDED);
      }
      parse(column, count, arena, refuse);
    },
  };
}

export const columnarSource = defineOperator<ColumnarConfig, ColumnarSplit>(
  'read row groups',
  ({ format, schema, formats, isDeclared, inWords, policy, test }, task, outputs) => {
    const projected = policy.isWired || isDeclared ? [...schema.keys()] : [...outputs[0].projection];
    const columns = projected.length > 0 ? projected : [0];
    const batch = newBatch(schema.length, columns);
    const records = new RecordOutputs(policy, task, outputs);
    const mayHold = test && mayHoldBy(task, test);

    const pushGroup = (
      file: ColumnarSplit['file'],
      readers: ColumnReader[],
      firstRow: number,
      endRow: number,
    ): void => {
      const arena = new Arena();
      const loaders = columns.map((index, at) =>
        loaderOf(readers[at], batch.columns[index], schema[index], formats[index], { isDeclared, inWords }),
      );
      const member = (row: number, index: number, at: number): string =>
        `${JSON.stringify(file.names[index])}:${cellJson(readers[at], loaders[at].stored, row)}`;
      const textOf = (row: number): string => `{${columns.map((index, at) => member(row, index, at))}}`;
      const load = (most: number): number => {
        const count = readers.reduce((fewest, reader) => reader.ready(fewest), most);
        arena.reset();
        columns.forEach((index, at) =>
          loaders[at].load(count, arena, (row, bad) => records.refuse(row, schema[index].name, bad)),
        );
        return count;
      };
      for (let start = firstRow, count = 0; start < endRow; start += count) {
        count = blamingFile(format, file.name, () => load(Math.min(task.batchRows, endRow - start)));
        kernels.placeRecords(
          ALL_ROWS,
          count,
          ALL_ROWS,
          file.ordinalBase + start,
          file.originBase + start,
          batch.places,
        );
        inScope(taskScope, () =>
          records.push({ ...batch, count }, file.shownName, (row) => start + row + 1, textOf),
        );
      }
    };

    const taskScope = currentScope();
    return {
      async read({ file, groups, firstRow }) {
        const { readers, boundsOf } = await columnarFormat(format);
        const wanted = schema.map(({ type }, index) => ({ name: file.names[index], type }));
        for (const group of groups) {
          const [start, end] = [firstRow, (firstRow += group.rows)];
          const open = (): ColumnReader[] =>
            readers(
              openInput(task, file),
              group,
              columns.map((index) => wanted[index]),
            );
          if (mayHold?.((index) => boundsOf!(group, wanted[index])) === false)
            task.count('skipped', group.rows);
          else withScope(() => pushGroup(file, blamingFile(format, file.name, open), start, end));
        }
      },
    };
  },
);
