// Changes whose keys differ at their source may meet on one key of the table: 007 and 7, a trimmed key, a collation.
// Then the deletes go first, so that the row stays, and two different rows are both refused. A log of changes that
// repeats a key just as it was spelt is applied in its order.
import type { Schema } from '../../../../config/schema.ts';
import type { Batch, Column } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { batchFormatter } from '../../../../partitions/batch/column-text.ts';
import { looseKeyAt } from '../../../../partitions/batch/loose-key.ts';
import { disk, type OpenFile } from '../../../../partitions/disk/disk.ts';
import { openFile, readInto, withFile } from '../../../../partitions/disk/files.ts';
import type { Chunk } from '../../../../partitions/exchange/run-file.ts';
import { u8 } from '../../../../partitions/kernels/heap.ts';
import type { Task } from '../../../contract/operator.ts';
import { attempt, type Database, literal, type Load, namesIn } from '../driver/database.ts';
import type { Lines } from '../driver/lines.ts';
import { DELETE, oneRowBeside } from '../driver/row-statements.ts';
import { unpadded } from '../driver/types.ts';

export const KEY_COLLIDES = 'a different row has the same key in the table';

// Each change has an entry of two words. The high one, and the top of the low one, are its loose key. Below that are
// a hash of the key as the source spells it, and a bit that is set for a delete.
const LOW_KEY_BITS = 12;
const SPELLING_MASK = 0xffffe;

export class KeyWriter {
  readonly file: OpenFile;
  position = 0;
  readonly #letter: number;
  readonly #key: number[];
  readonly #asSpelt: (batch: Batch) => Batch;

  constructor(task: Task, schema: Schema, changes: { letter: number; marks: number[]; key: number[] }) {
    this.file = task.createScratch('buffer');
    this.#letter = changes.letter;
    this.#key = changes.key;
    const sources = changes.key.map((index) => changes.marks[index]);
    this.#asSpelt = batchFormatter(schema, sources);
  }

  /** `texts` are the values for the table's columns. */
  write(batch: Batch, texts: Column[]): void {
    const [key, spelt] = [this.#key.map((index) => texts[index]), this.#asSpelt(batch).columns];
    const words = new Uint32Array(2 * batch.count);
    for (let row = 0; row < batch.count; row++) {
      let spelling = 0;
      for (const column of spelt)
        for (let at = startAt(column, row), end = endAt(column, row); at <= end; at++)
          spelling = Math.imul(spelling ^ (at < end ? u8[at] : 256), 0x9e3779b1) ^ (spelling >>> 13);
      const loose = looseKeyAt(key, row);
      const isDelete = u8[startAt(batch.columns[this.#letter], row)] === DELETE.charCodeAt(0);
      words[2 * row] =
        (loose << (32 - LOW_KEY_BITS)) | ((spelling >>> 12) & SPELLING_MASK) | Number(isDelete);
      words[2 * row + 1] = loose / 2 ** LOW_KEY_BITS;
    }
    disk.write(this.file, new Uint8Array(words.buffer), this.position);
    this.position += words.byteLength;
  }
}

function readEntries(chunks: Chunk[]): Uint32Array {
  const bytes = new Uint8Array(chunks.reduce((sum, { start, end }) => sum + end - start, 0));
  chunks.reduce((at, { path, start, end }) => {
    withFile(openFile(path), (file) => readInto(file, at, end - start, start, bytes));
    return at + end - start;
  }, 0);
  return new Uint32Array(bytes.buffer);
}

const looseKeyIn = (words: Uint32Array, row: number): number =>
  words[2 * row + 1] * 2 ** LOW_KEY_BITS + (words[2 * row] >>> (32 - LOW_KEY_BITS));

/** Whether the table takes two keys for one. A union has the collation of its first part. */
async function areOneKey(
  database: Database,
  { name, columns, key }: Load,
  keys: string[][],
): Promise<boolean> {
  const { dialect } = database;
  const own = key.map((index) => columns[index]);
  const constant = (text: string, at: number): string =>
    literal(dialect, own[at].matching ? unpadded(text) : text);
  const rows = keys.map((values) => `SELECT ${values.map(constant)} FROM ${oneRowBeside(name)}`);
  const sql = [`SELECT ${namesIn(dialect, own)} FROM ${name} WHERE 1 = 0`, ...rows].join(' UNION ');
  let count = keys.length;
  // A key that the column's type refuses meets no other.
  await attempt(database, async () => (count = (await database.query(sql)).length));
  return count === 1;
}

export class KeyCollisions {
  readonly #words: Uint32Array;
  readonly #isDiff: boolean;
  /** The deletes of a log that meet a row of another spelling, and the loose keys on which two rows meet. */
  readonly #early = new Set<number>();
  readonly #doubled = new Set<number>();

  constructor(chunks: Chunk[], isDiff: boolean) {
    this.#words = readEntries(chunks);
    this.#isDiff = isDiff;
    const overtaken = new Set<number>();
    const sorted = new Uint32Array(new BigUint64Array(this.#words.slice().buffer).sort().buffer);
    for (let first = 0, end = 1; first < sorted.length / 2; first = end++) {
      const key = looseKeyIn(sorted, first);
      let deletes = sorted[2 * first] & 1;
      for (; looseKeyIn(sorted, end) === key && end < sorted.length / 2; end++)
        deletes += sorted[2 * end] & 1;
      if (!isDiff && ((sorted[2 * first] ^ sorted[2 * end - 2]) & SPELLING_MASK) === 0) continue;
      if (!isDiff && deletes > 0) overtaken.add(key);
      if (end - first - deletes > 1) this.#doubled.add(key);
    }
    // A delete never passes a row that has its own spelling.
    const put = new Set<string>();
    for (let row = 0; overtaken.size > 0 && row < this.#words.length / 2; row++) {
      const key = looseKeyIn(this.#words, row);
      if (!overtaken.has(key)) continue;
      const spelt = `${key} ${this.#words[2 * row] & SPELLING_MASK}`;
      if ((this.#words[2 * row] & 1) === 0) put.add(spelt);
      else if (!put.has(spelt)) this.#early.add(row);
    }
  }

  /** Whether a row is a delete that goes before all the others. */
  goesFirst(row: number): boolean {
    return this.#isDiff ? (this.#words[2 * row] & 1) === 1 : this.#early.has(row);
  }

  /** The numbers of its rows whose keys may be among those that another write deletes. */
  rowsDeletedBy(other: KeyCollisions): Set<number> {
    const rowsOf = (words: Uint32Array, bit: number): number[] =>
      Array.from({ length: words.length / 2 }, (_, row) => row).filter((row) => (words[2 * row] & 1) === bit);
    const deleted = new Set(rowsOf(other.#words, 1).map((row) => looseKeyIn(other.#words, row)));
    const rows = this.#isDiff && other.#isDiff ? rowsOf(this.#words, 0) : [];
    return new Set(rows.filter((row) => deleted.has(looseKeyIn(this.#words, row))));
  }

  get hasFirstRows(): boolean {
    return this.#early.size > 0 || (this.#isDiff && this.#words.some((word, at) => at % 2 === 0 && word & 1));
  }

  /** Whether no other row that it puts can have this one's key. That is known only of a compare's changes. */
  isAlone(row: number): boolean {
    return this.#isDiff && !this.#doubled.has(looseKeyIn(this.#words, row));
  }

  get mayClash(): boolean {
    return this.#doubled.size > 0;
  }

  /** The numbers of the rows that meet a different row. */
  async clashes(all: AsyncIterable<Lines>, database: Database, load: Load): Promise<Set<number>> {
    type Suspect = { row: number; key: string[]; rest: string; spelling: number };
    const groups = new Map<number, Suspect[]>([...this.#doubled].map((key) => [key, []]));
    for await (const lines of all) {
      for (let row = lines.first; row < lines.first + lines.count; row++) {
        const group = this.#words[2 * row] & 1 ? undefined : groups.get(looseKeyIn(this.#words, row));
        if (!group) continue;
        const [[, ...values]] = lines.slice(row - lines.first, row - lines.first + 1).rows();
        const rest = JSON.stringify(values.filter((_, index) => !load.key.includes(index)));
        const spelling = this.#isDiff ? row : this.#words[2 * row] & SPELLING_MASK;
        group.push({ row, key: load.key.map((index) => values[index]!), rest, spelling });
      }
    }
    const clashing = new Set<number>();
    for (const group of groups.values()) {
      const alike: Suspect[][] = [];
      for (const suspect of group) {
        let others = alike.find(([{ key }]) => JSON.stringify(key) === JSON.stringify(suspect.key));
        for (const candidates of alike)
          if (!others && (await areOneKey(database, load, [candidates[0].key, suspect.key])))
            others = candidates;
        if (others) others.push(suspect);
        else alike.push([suspect]);
      }
      for (const rows of alike)
        if (
          rows.some(({ rest }) => rest !== rows[0].rest) &&
          rows.some(({ spelling }) => spelling !== rows[0].spelling)
        )
          for (const { row } of rows) clashing.add(row);
    }
    return clashing;
  }
}
