// What a control may hold a delivery to: `rows`, `rows TYPE+TYPE`, `sum COLUMN` or `sum TYPE.COLUMN+TYPE.COLUMN`.
import { decimal, scaleOf } from '../../../config/data-type.ts';
import { jobError, showCount, suggest } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { requireColumn } from '../../../config/schema.ts';
import { add, type Exact, multiply, powerOfTen } from '../../../partitions/values/exact.ts';
import { formatString, formatterFor } from '../../../partitions/values/value-text.ts';
import type { Outputs } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import { planTotals, type TableRows } from './totals.ts';

export interface Measure {
  isCount: boolean;
  scale: number;
  /** Call it once the rows have flowed. Without a file, it is that of all. */
  of(file?: string): Exact;
  /** Says that another amount was stated. */
  mismatch(stated: string, found: Exact): string;
}

export const showAmount = (amount: Exact, scale: number): string =>
  formatString(formatterFor(decimal(limits.decimalDigitsMax, scale)), amount);

export class Measures {
  readonly #io: Io;
  readonly #types: Outputs;
  readonly #tables: Map<string, TableRows>;
  /** The columns that are summed of each type that is measured. */
  readonly #summed = new Map<string, number[]>();
  readonly #totals = new Map<string, ReturnType<typeof planTotals>>();

  constructor(io: Io, { reject: _reject, ...types }: Outputs, tables: Map<string, TableRows>) {
    this.#tables = tables;
    this.#io = io;
    this.#types = types;
  }

  /** With `isOfAll`, no single file's is asked for. */
  named(spelling: string, isOfAll: boolean): Measure {
    const [, kind, what = ''] = /^(rows|sum)(?: +(.+))?$/.exec(spelling.trim()) ?? [];
    if (!kind || (kind === 'sum' && what === ''))
      throw jobError(`${spelling} is neither rows TYPE nor sum TYPE.COLUMN`);
    return kind === 'rows' ? this.#rows(what, isOfAll) : this.#sums(what);
  }

  /** Call it when all have been named. */
  plan(): void {
    for (const [type, columns] of this.#summed)
      this.#totals.set(type, planTotals(this.#io, this.#types[type], columns, this.#tables.get(type)));
  }

  #use(type: string): number[] {
    const names = Object.keys(this.#types);
    if (type === '' && !names.includes(''))
      throw jobError(`name a type of record, as in {rows TYPE} or {sum TYPE.COLUMN}: ${names.join(', ')}`);
    if (!names.includes(type))
      throw jobError(`there is no type of record ${type}`, { hint: suggest(type, names) });
    if (!this.#summed.has(type)) this.#summed.set(type, []);
    return this.#summed.get(type)!;
  }

  #rows(what: string, isOfAll: boolean): Measure {
    const [io, types] = [this.#io, what.split('+').map((type) => type.trim())];
    const mismatch: Measure['mismatch'] = (stated, found) =>
      `it says that there ${Number(stated) === 1 ? 'is' : 'are'} ${showCount(Number(stated), what ? `${what} record` : 'row')}, but ${showCount(Number(found))} came`;
    const rows = this.#types[''];
    // The run counts these anyway, and a compare can still pass over unchanged records unread.
    if (what === '' && rows && isOfAll && !this.#tables.has('')) {
      io.drain(rows);
      return { isCount: true, scale: 0, mismatch, of: () => io.rowsOf(rows) + io.counted('rejected') };
    }
    types.forEach((type) => this.#use(type));
    return {
      isCount: true,
      scale: 0,
      mismatch,
      of: (file) => types.reduce((sum: Exact, type) => add(sum, this.#totals.get(type)!(undefined, file)), 0),
    };
  }

  #sums(what: string): Measure {
    const sums = ('' in this.#types ? [what] : what.split('+')).map((own) => this.#sum(own.trim()));
    const scale = Math.max(...sums.map((sum) => sum.scale));
    return {
      isCount: false,
      scale,
      of: (file) =>
        sums.reduce((all: Exact, sum) => add(all, multiply(sum.of(file), powerOfTen(scale - sum.scale))), 0),
      mismatch: (stated, found) =>
        `it says that ${what} adds up to ${stated}, but what came adds up to ${showAmount(found, scale)}`,
    };
  }

  #sum(what: string): Pick<Measure, 'scale' | 'of'> {
    const [, type, name] = ('' in this.#types ? /^()(.*)$/ : /^(?:([^.]*)\.)?(.*)$/).exec(what)!;
    const summed = this.#use(type ?? '');
    const { schema } = this.#types[type];
    const column = requireColumn(schema, name, type || undefined);
    if (!['integer', 'decimal'].includes(schema[column].type.kind))
      throw jobError(`${name} is to be summed, so the schema must make it an integer or a decimal`);
    if (this.#tables.get(type)?.levels[column] === 'outer table')
      throw jobError(`${name} cannot be summed, for it is repeated in the rows of a table within its own`, {
        hint: 'Put this control on a second read of the file, whose rows are those of its own table.',
      });
    if (!summed.includes(column)) summed.push(column);
    return { scale: scaleOf(schema[column].type), of: (file) => this.#totals.get(type)!(column, file) };
  }
}
