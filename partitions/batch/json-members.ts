import { isUtf8 } from 'node:buffer';
import { showValue } from '../../config/diagnostics.ts';
import { sameName } from '../../config/schema.ts';
import { type Column, copyColumn, newColumn, NULLS } from './batch.ts';
import { endAt, startAt } from './cells.ts';
import type { Arena } from '../kernels/arena.ts';
import { allocate, allocateBytes, allocateWords, i32, textAt, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { BATCH_ROWS, JSON_NAME_TWICE, JSON_UNKNOWN_NAME, RESULT_END } from '../kernels/layout.ts';
import { BadValue } from '../values/bad-value.ts';

/** The names of an object's members; undefined for any other text. */
export function memberNames(text: string): string[] | undefined {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
    // An object lists its names that are numbers first, wherever they stand.
    const names = Object.keys(value);
    const place = (name: string): number => text.indexOf(`${JSON.stringify(name)}:`);
    return /^\d+$/.test(names[0] ?? '') ? names.sort((a, b) => place(a) - place(b)) : names;
  } catch {
    return undefined;
  }
}

/** What keeps a line from being an object, by what it has outside its strings. */
const MISTAKES: [RegExp, string][] = [
  [/^\s*\[/, 'If the file is one JSON array, set format: json'],
  [/\}\r\{/, 'Its lines end in CR alone. Save the file with LF or CRLF.'],
  [/^\s*\{\s*$/, 'If the file is one JSON document, set format: json'],
  [/NaN|Infinity/, 'JSON has no NaN or Infinity. Have null written instead.'],
  [/,\s*([}\]]|$)/, 'A comma has nothing after it. Each line must hold one whole object.'],
];

export function objectHint(line: string): string {
  const bare = line.slice(0, 10_000).replace(/"(\\.|[^"\\])*("|$)/g, '""');
  return MISTAKES.find(([sign]) => sign.test(bare))?.[1] ?? 'Each line must hold one whole object.';
}

/** A name as it is, in small letters and in capitals. A letter whose other case has another size stays as it is. */
export function spellingsOf(name: string): Buffer {
  const spelt = (change: (letter: string) => string): string =>
    name.replace(/[^]/gu, (letter) =>
      Buffer.byteLength(change(letter)) === Buffer.byteLength(letter) && sameName(change(letter), letter)
        ? change(letter)
        : letter,
    );
  return Buffer.from(
    name + spelt((letter) => letter.toLowerCase()) + spelt((letter) => letter.toUpperCase()),
  );
}

/** Cuts a column of objects into columns of text. `a.b` names a member of that name, or the member b of a. */
class Level {
  readonly #own: Column[] = [];
  readonly #inner: { objects: Column; level: Level }[] = [];
  readonly #names: number;
  readonly #columns: number;
  readonly #width: number;

  constructor(members: [name: string, column: Column][], hasPaths = true) {
    const all = [...members];
    const parents = members.flatMap(([name]) => /^([^.]+)\../.exec(name)?.[1].toLowerCase() ?? []);
    for (const parent of new Set(hasPaths ? parents : [])) {
      if (!all.some(([name]) => sameName(name, parent)))
        all.push([parent, this.#own[this.#own.push(newColumn()) - 1]]);
      const inside = members.filter(([name]) => name.toLowerCase().startsWith(`${parent}.`));
      this.#inner.push({
        objects: all.find(([name]) => sameName(name, parent))![1],
        level: new Level(inside.map(([name, column]) => [name.slice(parent.length + 1), column])),
      });
    }
    this.#names = allocateWords(
      all.flatMap(([name]) => [allocateBytes(spellingsOf(name)), Buffer.byteLength(name)]),
    );
    this.#columns = allocateWords(all.map(([, column]) => column));
    this.#width = all.length;
  }

  cut(objects: Column, count: number, bytes: number, arena: Arena, faults: number): void {
    for (const column of this.#own) copyColumn(NULLS, column, count);
    const room = arena.reserve(bytes + 8);
    kernels.cutMembers(objects, count, this.#names, this.#columns, this.#width, room, faults);
    arena.next = i32[RESULT_END];
    for (const inner of this.#inner) inner.level.cut(inner.objects, count, bytes, arena, faults);
  }
}

export class MemberCutter {
  readonly #columns: Column[];
  readonly #isClosed: boolean;
  readonly #top: Level;
  readonly #faults = allocate(BATCH_ROWS);

  /** With `isClosed`, a member of another name makes its object bad. The names are then taken just as they are. */
  constructor(names: string[], columns: Column[], isClosed: boolean) {
    this.#columns = columns;
    this.#isClosed = isClosed;
    this.#top = new Level(
      names.map((name, index) => [name, columns[index]]),
      !isClosed,
    );
  }

  /** The objects lie one after another in the heap. `isBroken` tells `refuse` that none of a row's cells can be trusted. */
  cut(
    objects: Column,
    count: number,
    arena: Arena,
    refuse: (row: number, bad: BadValue, isBroken: boolean) => void,
  ): void {
    this.#cutAll(objects, count, arena);
    const isText = isUtf8(u8.subarray(startAt(objects, 0), endAt(objects, count - 1)));
    for (let row = 0; row < count; row++) {
      const fault = u8[this.#faults + row];
      if (!isText && !isUtf8(u8.subarray(startAt(objects, row), endAt(objects, row))))
        refuse(row, new BadValue('the text is not valid UTF-8'), true);
      else if (fault > (this.#isClosed ? 0 : JSON_UNKNOWN_NAME)) {
        const text = textAt(startAt(objects, row), endAt(objects, row));
        refuse(row, this.#explain(fault, text), fault !== JSON_UNKNOWN_NAME);
      }
    }
  }

  /** The text of those objects that are sound, but for a member of another name. */
  withOtherNames(objects: Column, count: number, arena: Arena): string[] {
    this.#cutAll(objects, count, arena);
    const texts: string[] = [];
    for (let row = 0; row < count; row++) {
      if (u8[this.#faults + row] !== JSON_UNKNOWN_NAME) continue;
      const [start, end] = [startAt(objects, row), endAt(objects, row)];
      if (isUtf8(u8.subarray(start, end))) texts.push(textAt(start, end));
    }
    return texts;
  }

  #cutAll(objects: Column, count: number, arena: Arena): void {
    for (const column of this.#columns) copyColumn(NULLS, column, count);
    u8.fill(0, this.#faults, this.#faults + count);
    this.#top.cut(objects, count, endAt(objects, count - 1) - startAt(objects, 0), arena, this.#faults);
  }

  #explain(fault: number, text: string): BadValue {
    const shown = showValue(text);
    if (fault === JSON_NAME_TWICE) return new BadValue(`a member stands twice in ${shown}`);
    if (!memberNames(text)) return new BadValue(`${shown} is not a JSON object`, () => objectHint(text));
    if (fault === JSON_UNKNOWN_NAME)
      return new BadValue(`${shown} has a member that is no column's`, 'Name the columns in a schema.');
    return new BadValue(
      `${shown} has half of a character, or some other value where a column's name leads into an object`,
    );
  }
}
