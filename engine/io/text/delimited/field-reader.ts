import type { Field } from '../../../../config/schema.ts';
import { type Column, newColumn } from '../../../../partitions/batch/batch.ts';
import { type Codec, codecOf } from '../../../../partitions/batch/codecs.ts';
import {
  columnParser,
  type ColumnParser,
  lacksValues,
  type Refuse,
} from '../../../../partitions/batch/column-text.ts';
import type { Arena } from '../../../../partitions/kernels/arena.ts';
import { IRREGULAR, REGULAR, UNMARKED } from '../../../../partitions/kernels/layout.ts';
import type { FieldFormat } from '../../files/text-format.ts';
import { isSpeltAlike } from './segments.ts';

/** Checks one column's text, batch after batch, and turns it into values only if that is needed. */
export class FieldReader {
  readonly column: Column = newColumn();
  /** Of the latest batch: the grade of its text, and whether the cells now hold values. */
  grade = IRREGULAR;
  hasValues = false;
  readonly #field: Field;
  readonly #parse: ColumnParser;
  readonly #grader?: Codec;
  readonly #needsValues: boolean;
  /** Text of this grade or better serves as it is. */
  readonly #enough: number;

  /** `written` has the formats of the segments that the column is in. */
  constructor(field: Field, format: FieldFormat, needsValues: boolean, written: FieldFormat[]) {
    const isGraded =
      written.length > 0 ? written.every((other) => isSpeltAlike(field.type, format, other)) : !needsValues;
    this.#field = field;
    this.#parse = columnParser(field, format);
    this.#grader = isGraded ? codecOf(field.type, format) : undefined;
    this.#needsValues = needsValues;
    this.#enough = written.length > 0 ? UNMARKED : REGULAR;
  }

  /** Call it when the column points at a batch's text. */
  read(count: number, arena: Arena, refuse: Refuse): void {
    const { column } = this;
    if (this.#needsValues || !this.#grader) {
      const grade = this.#parse(column, count, arena, refuse);
      this.grade = this.#grader ? grade : IRREGULAR;
      this.hasValues = true;
      return;
    }
    this.grade = this.#grader.grade(column, count, 0);
    if (lacksValues(this.#field, column, count)) this.grade = IRREGULAR;
    this.hasValues = this.grade < this.#enough;
    if (this.hasValues) this.#parse(column, count, arena, refuse);
  }
}
