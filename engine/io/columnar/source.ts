import type { Data } from 'apache-arrow/data';
import type { RecordBatch } from 'apache-arrow/recordbatch';
import type { Field as ArrowField } from 'apache-arrow/schema';
import { isNumeric, showType, STRING } from '../../../config/data-type.ts';
import { amended, asRestageError, RestageError, runError } from '../../../config/diagnostics.ts';
import type { Field, Schema } from '../../../config/schema.ts';
import { copyColumn, newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { isNullAt, numberAt, setNull } from '../../../partitions/batch/cells.ts';
import { columnFormatter, columnParser, notNullable } from '../../../partitions/batch/column-text.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { inScope, lendScope, type Scope } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { SAFE_DIGITS } from '../../../partitions/values/number-text.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { RecordOutputs } from '../files/bad-records.ts';
import { openInput, type PlacedFile } from '../files/input-file.ts';
import { arrayLoader, type Loader } from './arrow-cells.ts';
import { jsonWriter, readingFor } from './arrow-values.ts';
import { COLUMNAR_TITLES, type ColumnarName, nameOf, type RowGroup } from './columnar.ts';
import { columnarFormat } from './formats.ts';

interface ColumnarConfig {
  format: ColumnarName;
  schema: Schema;
  formats: ValueFormat[];
  /** Whether a schema gave the columns. All are then read, for a value of any can make a row bad. */
  isDeclared: boolean;
  policy: RejectPolicy;
}

export interface ColumnarSplit {
  /** `names` spells each column as the file does. */
  file: PlacedFile & { names: string[] };
  groups: RowGroup[];
  firstRow: number;
}

/** Some rows of a file, decoded. */
interface Slice {
  all: ArrowField[];
  stored: RecordBatch[];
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

/** A value of another type than its column's goes by way of its text. */
function loaderOf(stored: ArrowField, field: Field, format: ValueFormat, isDeclared: boolean): Loader {
  const reading = readingFor(stored, field.type);
  const [{ type }, load] = [reading, arrayLoader(reading)];
  if (showType(type) === showType(field.type))
    return (slice, column, arena, refuse) => {
      load(slice, column, arena, refuse);
      if (field.nullable || (reading.isNative && slice.data.nullCount === 0)) return;
      for (let row = 0; row < slice.count; row++) if (isNullAt(column, row)) refuse(row, notNullable(field));
    };
  // A number such as 20260301 spells a date as text does.
  const isSpelt = type === STRING || (isNumeric(type) && !isNumeric(field.type));
  const [toText, parse] = [columnFormatter(type), columnParser(field, isSpelt ? format : {})];
  const mayRound = !isDeclared && field.type.kind === 'float' && type.kind !== 'float';
  return (slice, column, arena, refuse) => {
    load(slice, column, arena, refuse);
    for (let row = 0; mayRound && row < slice.count; row++) {
      if (isNullAt(column, row) || Math.abs(Number(numberAt(column, row))) < 10 ** SAFE_DIGITS) continue;
      setNull(column, row);
      refuse(row, ROUNDED);
    }
    copyColumn(toText(column, slice.count, arena), column, slice.count);
    parse(column, slice.count, arena, refuse);
  };
}

/** The cells that were read of a bad row, as JSON. */
function recordText(fields: ArrowField[], arrays: Data[], row: number): string {
  const members = fields.map((field, at) => {
    try {
      return `${JSON.stringify(nameOf(field))}:${jsonWriter(field)(arrays[at], row)}`;
    } catch (bad) {
      if (bad instanceof BadValue) return `${JSON.stringify(nameOf(field))}:null`;
      throw bad;
    }
  });
  return `{${members}}`;
}

export const columnarSource = defineOperator<ColumnarConfig, ColumnarSplit>(
  'read row groups',
  ({ format, schema, formats, isDeclared, policy }, task, outputs) => {
    const wanted = policy.isWired || isDeclared ? [...schema.keys()] : [...outputs[0].projection];
    const columns = wanted.length > 0 ? wanted : [0];
    const [batch, arena] = [newBatch(schema.length, columns), new Arena()];
    const records = new RecordOutputs(policy, task, outputs);

    const pushAll = (file: ColumnarSplit['file'], { all, stored, firstRow }: Slice, scope: Scope): void => {
      const placeOf = new Map(all.map((field, place) => [nameOf(field), place]));
      const places = columns.map((index) => placeOf.get(file.names[index])!);
      const fields = places.map((place) => all[place]);
      const loaders = inScope(scope, () =>
        columns.map((index, at) => loaderOf(fields[at], schema[index], formats[index], isDeclared)),
      );
      for (const { numRows, data } of stored) {
        const arrays = places.map((place) => data.children[place]);
        for (let first = 0; first < numRows; first += task.batchRows) {
          const [count, start] = [Math.min(task.batchRows, numRows - first), firstRow + first];
          arena.reset();
          blamingFile(format, file.name, () =>
            columns.forEach((index, at) =>
              loaders[at]({ data: arrays[at], first, count }, batch.columns[index], arena, (row, bad) =>
                records.refuse(row, schema[index].name, bad),
              ),
            ),
          );
          for (let row = 0; row < count; row++)
            setPlace(batch.places, row, file.ordinalBase + start + row, 0, file.originBase + start + row);
          const textOf = (row: number): string => recordText(fields, arrays, first + row);
          records.push({ ...batch, count }, file.shownName, (row) => start + row + 1, textOf);
        }
        firstRow += numRows;
      }
    };

    return {
      async read({ file, groups, firstRow }) {
        const [{ streams }, { RecordBatchReader }] = [
          await columnarFormat(format),
          await import('apache-arrow/ipc/reader'),
        ];
        const names = columns.map((index) => file.names[index]);
        function* slices(): Generator<Slice, void> {
          for (const group of groups) {
            const end = firstRow + group.rows;
            for (const stream of streams(openInput(task, file), group, names)) {
              const reader = RecordBatchReader.from(stream).open();
              const slice = { all: reader.schema.fields, stored: [...reader], firstRow };
              firstRow += slice.stored.reduce((sum, { numRows }) => sum + numRows, 0);
              if (firstRow > end || firstRow === slice.firstRow) break;
              yield slice;
            }
            if (firstRow !== end) throw new Error('a row group has other than the rows that it should');
          }
        }
        const coming = slices();
        for (let slice: Slice | void; (slice = blamingFile(format, file.name, () => coming.next().value));)
          lendScope((scope) => pushAll(file, slice!, scope));
      },
    };
  },
);
