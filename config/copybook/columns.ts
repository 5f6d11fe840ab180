// Chooses a record's columns from a copybook's items, and says how to find them in a record whose tables vary.
import { scaleOf } from '../data-type.ts';
import { jobError, suggest } from '../diagnostics.ts';
import { limits } from '../limits.ts';
import { sameName } from '../schema.ts';
import { endOf, type Placed } from './offsets.ts';
import type { Storage } from './storage.ts';

/** A stretch of a record within which nothing moves. `home` is its offset where all tables are full. */
export interface Part {
  home: number;
  bytes: number;
}

/** `position` counts from the start of its part. */
export interface Location {
  part: number;
  position: number;
  storage: Storage;
}

export interface Table {
  name: string;
  most: number;
  /** Its place among the record's counters. */
  counter?: number;
  /** The steps of each occurrence. A table that gives rows has just those of one, for all. */
  occurrences: Step[][];
  /** Set where each occurrence gives rows: one of its own, or those of a table in it. `parts` are from its first to its last. */
  rows?: { isOwn: boolean; parts: [first: number, end: number] };
}

/** A record is a part, by its number, and then tables and parts in turn. */
export type Step = number | Table;

export interface RecordShape {
  /** The most that any of its layouts takes. */
  bytes: number;
  /** Whether a table gives its rows. */
  givesRows: boolean;
  /** Whether it then gives one, with nulls, where it has no occurrence. */
  keepsEmpty: boolean;
  parts: Part[];
  steps: Step[];
  counters: (Location & { name: string })[];
  /** The texts that FILLERs have as their VALUE. */
  constants: (Location & { text: string })[];
}

export interface Column extends Location {
  /** Its own with its subscripts, and then those of its groups. */
  names: string[];
  item: Placed;
  /** Whether a record may lack it. */
  isOptional: boolean;
}

export interface Choices {
  /** Items to take in place of those that they redefine. */
  group?: string[];
  /** The table that gives a row for each occurrence. */
  rows?: string;
  keepEmpty?: boolean;
}

export const columnName = (name: string): string => name.replaceAll('-', '_').replaceAll(':', '');
const isNamed = ({ name }: Placed, wanted: string): boolean =>
  name !== undefined && sameName(columnName(name), columnName(wanted));

function* pathsIn(item: Placed, above: Placed[] = []): Generator<Placed[]> {
  const path = [...above, item];
  yield path;
  for (const child of item.overlays.flat()) yield* pathsIn(child, path);
}

/** The items from the root down to one of some kind. `GROUP.NAME` tells apart two of one name. */
function pathTo(root: Placed, given: string, what: string, isOfKind: (item: Placed) => boolean): Placed[] {
  const [name, ...groups] = given.split('.').reverse();
  const all = [...pathsIn(root)].filter((path) => isOfKind(path.at(-1)!));
  const found = all.filter(
    (path) =>
      isNamed(path.at(-1)!, name) && groups.every((group) => path.some((item) => isNamed(item, group))),
  );
  if (found.length === 1) return found[0];
  if (found.length > 1)
    throw jobError(`the copybook has ${name} more than once`, {
      hint: `Name its group too, as GROUP.${name}`,
    });
  const known = all.flatMap((path) => path.at(-1)!.name ?? []).map(columnName);
  throw jobError(`the copybook has no ${what} ${given}`, { hint: suggest(name, known) });
}

interface Scope {
  steps: Step[];
  /** What to add to an item's offset, for the occurrences that it is in. */
  shift: number;
  subscripts: string;
  groups: string[];
  isOptional: boolean;
}

class Chooser {
  readonly columns: Column[] = [];
  readonly shape: RecordShape;
  readonly #chosen: Set<Placed>;
  readonly #toRows: Placed[];
  /** The latest place of each elementary item so far, by its name, with the names of its groups. */
  readonly #seen = new Map<string, Map<Placed, Location & { groups: string[] }>>();
  #visits = 0;

  constructor(root: Placed, { group = [], rows, keepEmpty = false }: Choices) {
    this.#toRows =
      rows === undefined ? [] : pathTo(root, rows, 'table', ({ occurs }) => occurs !== undefined);
    this.#chosen = new Set([
      ...group.flatMap((name) => pathTo(root, name, 'item', () => true)),
      ...this.#toRows,
    ]);
    this.shape = {
      bytes: root.bytes,
      givesRows: rows !== undefined,
      keepsEmpty: keepEmpty,
      parts: [],
      steps: [],
      counters: [],
      constants: [],
    };
    this.#open(this.shape.steps, 0);
    this.#visit(root, { steps: this.shape.steps, shift: 0, subscripts: '', groups: [], isOptional: false });
    this.#close(endOf(this.#choice(root.overlays.at(-1)!)));
  }

  #choice(overlay: Placed[]): Placed {
    const [first = overlay[0], second] = overlay.filter((item) => this.#chosen.has(item));
    if (!second) return first;
    throw jobError(`${first.name} and ${second.name} share their bytes, so only one can be chosen`);
  }

  #open(steps: Step[], home: number): void {
    steps.push(this.shape.parts.push({ home, bytes: 0 }) - 1);
  }

  #close(end: number): void {
    const part = this.shape.parts.at(-1)!;
    part.bytes = end - part.home;
  }

  #visit(item: Placed, scope: Scope): void {
    const { occurs, bytes } = item;
    if (!occurs) return this.#visitOne(item, scope);
    const nth = (index: number, own: Scope): Scope => ({
      ...own,
      shift: scope.shift + index * bytes,
      subscripts: `${scope.subscripts}_${index + 1}`,
    });
    const givesRows = this.#toRows.includes(item);
    if (!givesRows && !occurs.counter) {
      const isFiller = item.storage && !item.name && item.value === undefined;
      for (let index = 0; index < occurs.most && !isFiller; index++) this.#visitOne(item, nth(index, scope));
      return;
    }
    const [home, firstPart] = [item.offset + scope.shift, this.shape.parts.length];
    const table: Table = {
      name: item.name ?? 'FILLER',
      most: occurs.most,
      counter: this.#counterOf(item),
      occurrences: [],
    };
    this.#close(home);
    for (let index = 0; index < (givesRows ? 1 : occurs.most); index++) {
      const steps: Step[] = [];
      this.#open(steps, home + index * bytes);
      this.#visitOne(
        item,
        givesRows
          ? {
              ...scope,
              steps,
              isOptional: scope.isOptional || (this.shape.keepsEmpty && Boolean(occurs.counter)),
            }
          : nth(index, { ...scope, steps, isOptional: true }),
      );
      this.#close(home + (index + 1) * bytes);
      table.occurrences.push(steps);
    }
    if (givesRows)
      table.rows = { isOwn: item === this.#toRows.at(-1), parts: [firstPart, this.shape.parts.length] };
    scope.steps.push(table);
    this.#open(scope.steps, home + occurs.most * bytes);
  }

  #visitOne(item: Placed, scope: Scope): void {
    const { name, storage, value, at } = item;
    if (this.columns.length > limits.columnsMax || ++this.#visits > limits.copybookItemsMax)
      throw jobError(
        `with its tables written out, a copybook may have at most ${limits.columnsMax} columns and ${limits.copybookItemsMax} items`,
        {
          at,
          hint: 'To have a row for each occurrence of a table, name it in rows.',
        },
      );
    if (!storage) {
      const groups = name ? [columnName(name), ...scope.groups] : scope.groups;
      for (const overlay of item.overlays) {
        const choice = this.#choice(overlay);
        for (const other of overlay)
          if (other.storage && other !== choice) this.#locate(other, { ...scope, groups });
        this.#visit(choice, { ...scope, groups });
      }
      return;
    }
    const location = this.#locate(item, scope);
    const { subscripts, groups, isOptional } = scope;
    if (name)
      this.columns.push({ ...location, item, isOptional, names: [columnName(name) + subscripts, ...groups] });
    else if (value !== undefined && storage.form === 'text')
      this.shape.constants.push({ ...location, text: value });
  }

  #locate(item: Placed, { shift, groups }: Scope): Location {
    const { parts } = this.shape;
    const location = {
      part: parts.length - 1,
      position: item.offset + shift - parts.at(-1)!.home,
      storage: item.storage!,
    };
    const name = columnName(item.name ?? '').toUpperCase();
    this.#seen.set(name, (this.#seen.get(name) ?? new Map()).set(item, { ...location, groups }));
    return location;
  }

  #counterOf({ occurs, at }: Placed): Table['counter'] {
    if (!occurs!.counter) return undefined;
    const [name, ...wanted] = occurs!.counter.map(columnName);
    const found = [...(this.#seen.get(name.toUpperCase())?.values() ?? [])].findLast(({ groups }) =>
      wanted.every((group) => groups.some((own) => sameName(own, group))),
    );
    if (!found) throw jobError(`${name} must stand in the record, before the table that it counts`, { at });
    const { part, position, storage } = found;
    if (['integer', 'decimal'].includes(storage.type.kind) && scaleOf(storage.type) === 0)
      return this.shape.counters.push({ name, part, position, storage }) - 1;
    throw jobError(`${name} counts a table, so it must be a whole number`, { at });
  }
}

/** Each column's name, with as many of its groups' in front as tell it from the others. */
export function uniqueNames(columns: Column[]): string[] {
  const lengths = columns.map(() => 1);
  for (;;) {
    const names = columns.map(({ names: own }, at) => own.slice(0, lengths[at]).reverse().join('_'));
    const counts = new Map<string, number>();
    for (const name of names) counts.set(name.toUpperCase(), (counts.get(name.toUpperCase()) ?? 0) + 1);
    const clashing = [...names.keys()].filter((at) => counts.get(names[at].toUpperCase())! > 1);
    if (clashing.length === 0) return names;
    const growing = clashing.filter((at) => lengths[at] < columns[at].names.length);
    if (growing.length === 0)
      throw jobError(`two items are named ${columns[clashing[0]].names[0]}`, {
        at: columns[clashing.at(-1)!].item.at,
      });
    for (const at of growing) lengths[at]++;
  }
}

export function chooseColumns(root: Placed, choices: Choices): { columns: Column[]; shape: RecordShape } {
  const { columns, shape } = new Chooser(root, choices);
  if (columns.length === 0 || columns.length > limits.columnsMax)
    throw jobError(`a copybook must give from 1 to ${limits.columnsMax} columns`, { at: root.at });
  return { columns, shape };
}
