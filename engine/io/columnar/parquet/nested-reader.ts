// Lists, structs and maps become JSON. Each leaf's levels say how deep a value is defined, and which list it continues.
import type { SchemaElement } from 'hyparquet';
import { STRING } from '../../../../config/data-type.ts';
import { newColumn } from '../../../../partitions/batch/batch.ts';
import { setNull, setText } from '../../../../partitions/batch/cells.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { i32 } from '../../../../partitions/kernels/heap.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import type { BadValue } from '../../../../partitions/values/bad-value.ts';
import { cellJson, memberName } from '../cell-checks.ts';
import { type ColumnReader, refuseLarge } from '../columnar.ts';
import type { Depth, LeafReader } from './leaf-reader.ts';
import { annotationOf } from './types.ts';

export interface SchemaNode {
  element: SchemaElement;
  children: SchemaNode[];
}

/** Goes through a leaf's entries one at a time. */
class Cursor {
  readonly #reader: LeafReader;
  readonly #column = newColumn();
  readonly #arena = new Arena();
  readonly #bad = new Map<number, BadValue>();
  #unread: number;
  #count = 0;
  #at = 0;

  constructor(reader: LeafReader, entries: number) {
    this.#reader = reader;
    this.#unread = entries;
  }

  /** After the last entry it is 0, as if a row began. */
  get repetition(): number {
    return this.#at === this.#count && this.#unread === 0 ? 0 : this.#level(0);
  }

  get definition(): number {
    return this.#level(1);
  }

  /** Moves past the entry, and gives its value as JSON, or why that is bad. */
  take(): string | BadValue {
    this.#fill();
    return this.#bad.get(this.#at++) ?? cellJson(this.#reader, this.#column, this.#at - 1);
  }

  #level(kind: number): number {
    this.#fill();
    return i32[(this.#reader.levels[kind] >> 2) + this.#at];
  }

  #fill(): void {
    if (this.#at < this.#count) return;
    if (this.#unread <= 0) throw new Error('a column has fewer values than it should');
    [this.#at, this.#count] = [0, this.#reader.ready(Math.min(BATCH_ROWS, this.#unread))];
    this.#unread -= this.#count;
    this.#arena.reset();
    this.#bad.clear();
    this.#reader.read(this.#count, this.#column, this.#arena, (row, bad) => this.#bad.set(row, bad));
  }
}

type Write = () => string;

/** Whether a list's repeated field only wraps its item. In older files it may be the item itself. */
const wrapsItem = (list: SchemaNode, { element, children }: SchemaNode): boolean =>
  children.length === 1 &&
  children[0].element.repetition_type !== 'REPEATED' &&
  !['array', `${list.element.name}_tuple`].includes(element.name);

class Assembler {
  /** The first bad value of the current row. */
  bad?: BadValue;
  readonly #cursors: Cursor[] = [];
  readonly #open: OpenLeaf;

  constructor(open: OpenLeaf) {
    this.#open = open;
  }

  /** For a field under ones of this depth. `inner` takes the place of its value; a repeated one's are put between `brackets`. */
  field(
    node: SchemaNode,
    above: Depth,
    inner = (depth: Depth) => this.#value(node, depth),
    brackets = '[]',
  ): Write {
    const { repetition_type: kind } = node.element;
    if (kind !== 'REPEATED' && kind !== 'OPTIONAL') return inner(above);
    const [repetition, definition] = [above[0] + Number(kind === 'REPEATED'), above[1] + 1];
    const start = this.#cursors.length;
    const write = inner([repetition, definition]);
    const cursors = this.#cursors.slice(start);
    return () => {
      if (cursors[0].definition < definition) {
        for (const cursor of cursors) cursor.take();
        return kind === 'REPEATED' ? brackets : 'null';
      }
      if (kind === 'OPTIONAL') return write();
      let text = brackets[0] + write();
      while (cursors[0].repetition === repetition) refuseLarge('a list', (text += `,${write()}`).length);
      return text + brackets[1];
    };
  }

  #value(node: SchemaNode, depth: Depth): Write {
    const { element, children } = node;
    if (children.length === 0) return this.#leaf(element, depth);
    const [[entry], annotation] = [children, annotationOf(element)];
    const isCollection = children.length === 1 && entry.element.repetition_type === 'REPEATED';
    const isMap = isCollection && (annotation === 'MAP' || annotation === 'MAP_KEY_VALUE');
    if (isMap && entry.children.length === 2)
      return this.field(entry, depth, (own) => this.#member(entry, own), '{}');
    if (isMap || (isCollection && annotation === 'LIST'))
      return this.field(
        entry,
        depth,
        wrapsItem(node, entry) ? (own) => this.field(entry.children[0], own) : undefined,
      );
    const labels = children.map((child, at) => `${at > 0 ? ',' : ''}${JSON.stringify(child.element.name)}:`);
    const fields = children.map((child) => this.field(child, depth));
    return () => `${labels.reduce((text, label, at) => text + label + fields[at](), '{')}}`;
  }

  #member({ children }: SchemaNode, depth: Depth): Write {
    const [key, value] = children.map((child) => this.field(child, depth));
    return () => `${memberName(key())}:${value()}`;
  }

  #leaf(element: SchemaElement, depth: Depth): Write {
    const cursor = new Cursor(...this.#open(element, depth));
    this.#cursors.push(cursor);
    return () => {
      const value = cursor.take();
      if (typeof value === 'string') return value;
      this.bad ??= value;
      return 'null';
    };
  }
}

/** Is called for each leaf in turn, and gives its reader and its number of entries. */
type OpenLeaf = (element: SchemaElement, depth: Depth) => [LeafReader, number];

export function nestedReader(node: SchemaNode, open: OpenLeaf): ColumnReader {
  const assembler = new Assembler(open);
  const write = assembler.field(node, [0, 0]);
  return {
    type: STRING,
    json: 'nested',
    ready: (most) => most,
    read(count, column, arena, refuse) {
      for (let row = 0; row < count; row++) {
        const [text, bad] = [write(), assembler.bad];
        assembler.bad = undefined;
        if (bad || text === 'null') setNull(column, row);
        else setText(column, row, text, arena);
        if (bad) refuse(row, bad);
      }
    },
  };
}
