// A dimension does not show what a type 1 change overwrote, nor the date of a load that started no version. So the state
// keeps each date that was loaded, with the versions that it overwrote as they were before.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../../config/clock.ts';
import { indexOfColumn, namesOf } from '../../../config/schema.ts';
import { filesOf, readDescriptor } from '../../../partitions/dataset/descriptor.ts';
import { type Claim, settle } from '../../../partitions/disk/commit.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { readSealed, sealedText } from '../../../partitions/disk/sealed.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { refusal } from '../../contract/night.ts';
import { callerFor } from '../../expression/checker.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, fitToSchema, valuesOf } from '../../logical/derive.ts';
import { leftJoin } from '../../logical/join.ts';
import { isEmptyLink, type Link } from '../../logical/link.ts';
import { distinct } from '../../logical/order.ts';
import { unionAll } from '../../logical/project.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import type { Io } from '../io.ts';
import { keepRows, readKept } from './kept-rows.ts';

export const EARLIER_HINT =
  'Load the snapshots in the order of their dates. To undo the later ones, and then load them again, run with --allow earlier.';

const LOADS = { name: 'loads', version: 1 };

/** In place of a date, for a column whose first load has been undone. It sorts after every date. */
const TO_COME = '~';

interface Loads {
  /** In their order, each with the number of deltas that it has had. */
  dates: [date: string, batches: number][];
  /** The latest date that is too old to be undone. */
  forgotten?: string;
  /** The date on which each column came, by its name in lower case; empty for those of the first load. */
  columns?: Record<string, string>;
  /** The work of the latest load, and whether that undid others. */
  work?: string;
  hasUndone?: boolean;
}

export class UndoLog {
  readonly #io: Io;
  readonly #folder: string;
  readonly #date: string;
  /** Whether the loads from this date on are to be undone. */
  readonly undoes: boolean;
  /** The dates that this load takes the place of, and those that are too old to keep. */
  readonly #replaced: string[];
  readonly #expired: string[];
  readonly #next: Loads;
  readonly #columns: Map<string, string>;
  #overwritten?: Link;

  private constructor(
    io: Io,
    folder: string,
    date: string,
    loads: Loads,
    isFirst: boolean,
    isDelta: boolean,
  ) {
    const night = io.job.night!;
    const oldest = new Date(Date.parse(date) - night.historyDays * DAY_MS).toISOString().slice(0, 10);
    const earlier = isFirst ? [] : loads.dates.filter(([own]) => own < date);
    const replaced = loads.dates.slice(earlier.length);
    this.#io = io.inner('undo');
    this.#folder = folder;
    this.#date = date;
    this.#columns = new Map(isFirst ? [] : Object.entries(loads.columns ?? {}));
    this.#replaced = replaced.map(([own]) => own);
    this.#expired = earlier.flatMap(([own]) => (own < oldest ? own : []));
    const isLatest = this.#replaced.at(-1) === date;
    // A replay that died between this log's commit and the dimension's has still to undo.
    this.undoes =
      !isDelta || (night.mayGoBack && (!isLatest || (loads.work === night.work && loads.hasUndone === true)));
    const [several] = replaced.find(([, batches]) => batches > 1) ?? [];
    if (several && this.undoes && isDelta && !isFirst && !night.allows('gap'))
      throw refusal(
        `${several} has had several batches, and a replay would load only the one that is there now`,
        {
          hint: 'Put all of its rows in that delivery, and run with --allow gap as well.',
        },
      );
    const batches =
      this.undoes || !isLatest ? 1 : replaced[0][1] + Number(loads.work === night.work && !night.sameAs);
    this.#next = {
      dates: [...earlier.slice(this.#expired.length), [date, batches]],
      forgotten: isFirst ? undefined : (this.#expired.at(-1) ?? loads.forgotten),
      work: night.work,
      hasUndone: this.undoes,
    };
  }

  /** `date` is spelt as 2026-03-01. */
  static async open(io: Io, dimension: Link, date: string, isDelta: boolean): Promise<UndoLog> {
    const { night, stateFolder } = io.job;
    const place = dimension.provenance?.place;
    const name = place === undefined ? `${night!.series} ${io.name}` : night!.placeOf(place);
    const folder = join(stateFolder, 'dimensions', checksumOf(name));
    await settle(join(folder, 'loads'));
    const loads = JSON.parse(readSealed(LOADS, join(folder, 'loads')) ?? '{"dates":[]}') as Loads;
    const isFirst = isEmptyLink(dimension);
    const [latest = ''] = isFirst ? [] : (loads.dates.at(-1) ?? []);
    if (latest > date && !night!.mayGoBack)
      throw refusal(`the dimension has been loaded for ${latest}, which is after ${date}`, {
        hint: night!.earlierAdvice ?? EARLIER_HINT,
      });
    if (!isFirst && date <= (loads.forgotten ?? ''))
      throw refusal(
        `the loads up to ${loads.forgotten} are older than historyDays, and can no longer be undone`,
        {},
      );
    return new UndoLog(io, folder, date, loads, isFirst, isDelta);
  }

  hasLoaded(column: string): boolean {
    return this.#columns.has(column.toLowerCase());
  }

  /** Whether the dimension did not have a column before this date. */
  isNew(column: string): boolean {
    return (this.#columns.get(column.toLowerCase()) ?? '') >= this.#date;
  }

  /** Notes this load's columns, and which of the dimension's are new. */
  takeColumns(loaded: string[], added: string[]): void {
    const dateOf = (name: string): string => {
      if (!added.includes(name)) return this.#columns.get(name.toLowerCase()) ?? '';
      return loaded.includes(name) ? this.#date : TO_COME;
    };
    this.#next.columns = Object.fromEntries(
      [...loaded, ...added].map((name) => [name.toLowerCase(), dateOf(name)]),
    );
  }

  /** The dimension with what the loads from this date on have overwritten. `key` identifies a version. */
  async restored(dimension: Link, key: number[]): Promise<Link> {
    const io = this.#io;
    const logs: Link[] = [];
    for (const path of isEmptyLink(dimension) ? [] : this.#pathsOf(this.#replaced))
      logs.push(await readKept(io, path));
    const fields = dimension.schema.filter(({ name }) =>
      logs.every(({ schema }) => indexOfColumn(schema, name) >= 0),
    );
    const ownKey = key.map((index) => indexOfColumn(fields, dimension.schema[index].name));
    if (logs.length === 0 || ownKey.includes(-1)) return dimension;
    const nullable = fields.map((field) => ({ ...field, nullable: true }));
    const fitted = logs.map((log) => fitToSchema(io, log, nullable, ['dimension'], NO_REJECTS).rows);
    const all = unionAll(io, fitted);
    const link = (this.#overwritten = distinct(io, all, { key: { columns: ownKey }, keep: 'first' }).winners);
    const both = leftJoin(io, { link: dimension, key }, { link, key: ownKey, name: 'the earlier values' });
    const [call, old] = [callerFor(io), valuesOf(both).slice(dimension.schema.length)];
    const columns = passedThrough(dimension.schema).map(({ name, expression }, index) => {
      const value = key.includes(index) ? undefined : old[indexOfColumn(fields, name)];
      const restored = value && call('If', call('IsNull', old[ownKey[0]]), expression, value);
      return { name, expression: restored ? { ...restored, nullable: expression.nullable } : expression };
    });
    return derive(io, both, columns);
  }

  /** The log is committed before the dimension, so it keeps what it had of the loads that this one replaces. */
  keep(overwritten: (Link | undefined)[]): void {
    const io = this.#io;
    const links = [this.#overwritten, ...overwritten].filter((link) => link !== undefined);
    const names = namesOf(links[0]?.schema ?? []).filter((name) =>
      links.every(({ schema }) => indexOfColumn(schema, name) >= 0),
    );
    const shared = (link: Link): Link => {
      const columns = names.map((name) => passedThrough(link.schema)[indexOfColumn(link.schema, name)]);
      return derive(io, link, columns);
    };
    const own = this.#pathOf(this.#date);
    if (links.length > 0) keepRows(io, unionAll(io, links.map(shared)), own);
    const path = join(this.#folder, 'loads');
    let claim: Claim;
    io.target({
      path,
      planned: { schema: [], hasHeader: false },
      effect: 'merge',
      isState: true,
      open: async (commit) => void (claim = await commit.claim(path)),
      prepare: async () => {
        claim.obsolete = this.#pathsOf([...this.#expired, ...this.#replaced])
          .filter((old) => old !== own || links.length === 0)
          .flatMap((old) => [old, ...filesOf(readDescriptor(old).segments).map((file) => file.path)]);
        writeWhole(claim.staged, sealedText(LOADS, JSON.stringify(this.#next)));
      },
    });
  }

  #pathOf(date: string): string {
    return join(this.#folder, `${date}.ds`);
  }

  /** A load with no type 1 columns has none. */
  #pathsOf(dates: string[]): string[] {
    return dates.map((date) => this.#pathOf(date)).filter(existsSync);
  }
}
