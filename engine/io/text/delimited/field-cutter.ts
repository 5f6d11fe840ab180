import { holdsBytes } from '../../../../config/data-type.ts';
import type { Schema } from '../../../../config/schema.ts';
import { type Batch, type Column, newBatch, NULLS } from '../../../../partitions/batch/batch.ts';
import {
  columnParser,
  type ColumnParser,
  lacksValues,
  type Refuse,
} from '../../../../partitions/batch/column-text.ts';
import { type Spelling, spellingOf } from '../../../../partitions/batch/spellings.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { BLANK, IRREGULAR, REGULAR } from '../../../../partitions/kernels/layout.ts';
import { columnSet } from '../../../logical/columns.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import type { FieldFormat } from '../../files/text-format.ts';
import type { DelimitedFile } from './blocks.ts';
import type { RecordScanner } from './scanner.ts';
import { SegmentMaker } from './segment-maker.ts';
import { isSpeltAlike, type TextSegment } from './segments.ts';

export interface TextSourceConfig {
  schema: Schema;
  formats: FieldFormat[];
  policy: RejectPolicy;
  segments?: TextSegment[];
}

interface FieldReader {
  index: number;
  parse: ColumnParser;
  /** Set where a look at its text may do in place of its values; and how that must then be spelt. */
  test?: Spelling['test'];
  enough: number;
}

/** Turns some fields of scanned records into columns of values, and into segments. */
export class FieldCutter {
  readonly #schema: Schema;
  readonly #batch: Batch;
  readonly #given: Column[];
  readonly #readers: FieldReader[];
  readonly #makers: SegmentMaker[];
  /** For each column of the latest batch: how its text is spelt, and what its cells hold. */
  readonly #spelt: number[] = [];
  readonly #holds: ('text' | 'values')[] = [];
  readonly #arena = new Arena();

  /** The columns in `checked` must hold values too, but nothing reads those. */
  constructor(
    { schema, formats, segments = [] }: TextSourceConfig,
    wanted: number[],
    checked: number[] = [],
  ) {
    const made = segments.filter(({ carrier }) => wanted.includes(carrier));
    const values = new Set(wanted.filter((index) => !made.some(({ carrier }) => carrier === index)));
    const written = new Map<number, FieldFormat[]>();
    for (const { columns, spelling } of made)
      columns.forEach((index, at) =>
        written.set(index, [...(written.get(index) ?? []), spelling.formats[at]]),
      );

    this.#schema = schema;
    this.#batch = newBatch(schema.length, columnSet(wanted, checked, [...written.keys()]));
    this.#given = this.#batch.columns.map((column, index) => (values.has(index) ? column : NULLS));
    const typed = [...written.keys()].filter((index) => schema[index].type.kind !== 'text');
    this.#readers = columnSet([...values], checked, typed).map((index) => {
      const [{ type }, format, others] = [schema[index], formats[index], written.get(index)];
      const isTested = others?.every((other) => isSpeltAlike(type, format, other)) ?? !values.has(index);
      return {
        index,
        parse: columnParser(schema[index], format),
        test: isTested && !holdsBytes(type) ? spellingOf(type, format)?.test : undefined,
        enough: values.has(index) ? Infinity : others ? BLANK : REGULAR,
      };
    });
    this.#makers = made.map(
      (segment) => new SegmentMaker(schema, segment, this.#batch.columns, this.#spelt, this.#holds),
    );
  }

  cut(
    scanner: RecordScanner,
    file: DelimitedFile,
    records: number,
    count: number,
    refuse: (column: number) => Refuse = () => () => undefined,
  ): Batch {
    this.#arena.reset();
    for (const { index, parse, test, enough } of this.#readers) {
      const column = this.#batch.columns[index];
      scanner.cut(records, count, file.fields[index], column);
      const spelt = test?.(column, count) ?? IRREGULAR;
      this.#spelt[index] =
        spelt === IRREGULAR || lacksValues(this.#schema[index], column, count) ? IRREGULAR : spelt;
      this.#holds[index] = this.#spelt[index] >= enough ? 'text' : 'values';
      if (this.#holds[index] === 'values') parse(column, count, this.#arena, refuse(index));
    }
    for (const maker of this.#makers)
      this.#given[maker.carrier] = maker.make(scanner, file, records, count, this.#arena);
    return { count, columns: this.#given, places: this.#batch.places };
  }
}
