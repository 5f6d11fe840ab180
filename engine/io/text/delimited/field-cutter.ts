import type { Schema } from '../../../../config/schema.ts';
import { type Batch, newBatch } from '../../../../partitions/batch/batch.ts';
import type { Refuse } from '../../../../partitions/batch/column-text.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { columnSet } from '../../../logical/columns.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import type { FieldFormat } from '../../files/text-format.ts';
import type { DelimitedFile } from './blocks.ts';
import { FieldReader } from './field-reader.ts';
import type { RecordScanner } from './scanner.ts';
import { SegmentMaker } from './segment-maker.ts';
import type { TextSegment } from './segments.ts';

export interface TextSourceConfig {
  schema: Schema;
  formats: FieldFormat[];
  policy: RejectPolicy;
  segments?: TextSegment[];
  /** See operators/diff/bypass.ts. */
  isOnTrial?: boolean;
}

/** Those whose text can make a row bad, so that they must be read even where nothing wants them. */
export const checkedColumns = ({ schema, formats }: TextSourceConfig): number[] =>
  [...schema.keys()].filter((index) => {
    const { type, nullable } = schema[index];
    return (
      type.kind !== 'text' || type.length !== undefined || (!nullable && formats[index].nulls !== undefined)
    );
  });

/** Turns some fields of scanned records into columns of values, and into segments. */
export class FieldCutter {
  readonly #batch: Batch;
  readonly #readers = new Map<number, FieldReader>();
  readonly #makers: SegmentMaker[];
  readonly #arena = new Arena();

  /** The columns in `checked` must hold values too, but nothing reads those. */
  constructor(
    { schema, formats, segments = [] }: TextSourceConfig,
    wanted: number[],
    checked: number[] = [],
  ) {
    const made = segments.filter(({ carrier }) => wanted.includes(carrier));
    const values = new Set(wanted);
    const written = schema.map((): FieldFormat[] => []);
    for (const { carrier, columns, spelling } of made) {
      values.delete(carrier);
      columns.forEach((index, at) => written[index].push(spelling.formats[at]));
    }
    const typed = made
      .flatMap(({ columns }) => columns)
      .filter((index) => schema[index].type.kind !== 'text');

    this.#batch = newBatch(schema.length, []);
    for (const index of columnSet([...values], checked, typed)) {
      const reader = new FieldReader(schema[index], formats[index], values.has(index), written[index]);
      this.#readers.set(index, reader);
      if (values.has(index)) this.#batch.columns[index] = reader.column;
    }
    this.#makers = made.map((segment) => new SegmentMaker(schema, segment, this.#readers));
  }

  cut(
    scanner: RecordScanner,
    file: DelimitedFile,
    records: number,
    count: number,
    refuse: (column: number) => Refuse = () => () => undefined,
  ): Batch {
    const batch = this.cutFields(scanner, file, records, count, refuse);
    for (const maker of this.#makers)
      batch.columns[maker.carrier] = maker.make(scanner, file, records, count, this.#arena);
    return batch;
  }

  /** Makes no segments. */
  cutFields(
    scanner: Pick<RecordScanner, 'cut'>,
    { fields }: Pick<DelimitedFile, 'fields'>,
    records: number,
    count: number,
    refuse: (column: number) => Refuse,
  ): Batch {
    this.#arena.reset();
    this.#readers.forEach((reader, index) => {
      scanner.cut(records, count, fields[index], reader.column);
      reader.read(count, this.#arena, refuse(index));
    });
    return { ...this.#batch, count };
  }
}
