// What one write's marks tell of earlier runs. There are two kinds:
//   WORK:DIGEST:ROWS:TICK   an append, or a load with statements, which must not happen twice
//   SERIES-SLOT:DIGEST:TICK a night of changes or of rows past a watermark, which the ledger lacks once an older state is restored
import { join } from 'node:path';
import { showPath } from '../../../../config/diagnostics.ts';
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import { type Night, refusal } from '../../../contract/night.ts';
import { isDueAgain, type Receipt, UNKNOWN_RECEIPT } from '../../state/append-once.ts';
import { attempt, countOf, type Database, inJobZone, type Table } from '../driver/database.ts';
import { leaveMark, type Marks, marksFrom, removeMarks, takeMark } from '../driver/marks.ts';
import { hasRow, isEmptyTable } from '../driver/row-statements.ts';
import { deletionsName, rowsDeletedBy, tableAppendedBy } from '../driver/table-names.ts';
import type { TableWrite } from './table-write.ts';

/** Works on a connection outside the transaction. */
export type Apart = <Result>(work: (database: Database) => Promise<Result>) => Promise<Result>;

export class LoadMarks {
  /** Whether it does anything. For an append that has happened before, only `decide` can tell. */
  state: 'due' | 'done' | 'undecided' = 'due';
  readonly #write: TableWrite;
  readonly #night: Night;
  readonly #work?: string;
  #series?: string;
  #earlier?: Receipt;

  /** `number` tells it from the job's other writes to the table. */
  constructor(write: TableWrite, night: Night, number: number) {
    const { table, effect, exceptions, before, after, io } = write;
    this.#write = write;
    this.#night = night;
    if (effect === 'append' || exceptions !== undefined || before.length + after.length > 0)
      this.#work = checksumOf(`${night.work} ${table.toLowerCase()} ${number}`);
    const { changes, rangeTick } = io.provenance;
    const buildsOnEarlier =
      effect === 'merge' ? changes.length > 0 : effect === 'append' && rangeTick !== undefined;
    if (buildsOnEarlier && night.slot !== undefined)
      this.#series = checksumOf(`${night.series} ${table.toLowerCase()}`);
  }

  get isNeeded(): boolean {
    return this.#work !== undefined;
  }

  get isWanted(): boolean {
    return this.isNeeded || this.#series !== undefined;
  }

  /** For a database in which this user cannot keep marks. */
  doWithout(): void {
    this.#series = undefined;
  }

  /** Call it in the transaction. `isRenewed` says that the transaction creates or clears the table. */
  async read(marks: Marks, isRenewed: boolean, wasCommitted: boolean): Promise<void> {
    await this.#findUnknownNights(marks);
    if (this.#work === undefined) return;
    const [digest, rows, tick] = (await takeMark(marks, this.#work)) ?? [];
    const { sameAs, legacy } = this.#night;
    const earlier = tick && { digest, rows: parseInt(rows, 36), tick: parseInt(tick, 36) };
    this.#earlier = earlier || (legacy?.isDone ? UNKNOWN_RECEIPT : undefined);
    const isCutShort = earlier ? sameAs?.isUnfinished && earlier.tick >= sameAs.tick : wasCommitted;
    if (isCutShort && (!isRenewed || this.#write.cleared)) {
      this.#skipLoad();
      this.#write.io.job.tell(`${this.#write.io.name} loads nothing: an interrupted run had committed it`);
    } else if (this.#earlier?.rows && this.#write.effect === 'append' && !isRenewed)
      if (!this.#onlyAddsRows || (await this.#rowsDeletedFirst(marks.database)) < this.#earlier.rows)
        this.state = 'undecided';
  }

  /** Call it once the write's rows have flowed. */
  async decide(database: Database, table: Table): Promise<void> {
    const { io, place, digest } = this.#write;
    const isThere = () => this.#isAnyRowIn(database, table);
    // A step before it may have emptied the table for just this load.
    if (
      (this.#night.followsCommand &&
        this.#onlyAddsRows &&
        (await countOf(database, `FROM ${table.name}`)) === 0) ||
      (await isDueAgain(io, place, [this.#earlier!, digest!()], isThere))
    )
      this.state = 'due';
    else this.#skipLoad();
  }

  /** Its statements for after the load, without those that would append what an earlier run has. */
  async dueAfter(): Promise<string[]> {
    const { io, place, after, appending, digest } = this.#write;
    if (appending.length === 0 || !this.#earlier?.digest) return after;
    const target = `${place.split('/')[0]}/${tableAppendedBy(appending[0], [])}`;
    const isThere = () => !this.#night.allows('again');
    const isDue = await isDueAgain(io, target, [this.#earlier, digest!()], isThere);
    return isDue ? after : after.filter((sql) => !appending.includes(sql));
  }

  /** Gives the marks that it leaves, each with the tick that shows it to be this run's. */
  async leave(marks: Marks, apart: Apart): Promise<{ name: string; tick: string }[]> {
    const [night, { digest, rowCount, refusals, excepted, effect, appending }] = [this.#night, this.#write];
    const [work, tick] = [this.#work, night.tick.toString(36)];
    const left: { name: string; tick: string }[] = [];
    const leave = async (name: string, facts: string[]): Promise<void> => {
      await leaveMark(marks, name, [...facts, tick]);
      left.push({ name, tick });
    };
    if (this.#series) await leave(`${this.#series}-${night.slot}`, [this.#requireSameDelivery()]);
    if (work === undefined) return left;
    if (this.state === 'due' || !this.#earlier) {
      const refused = refusals.length + excepted.length;
      await leave(work, [digest?.().digest ?? '', (rowCount() - refused).toString(36)]);
      if (refused > 0 || night.recall('refused', work))
        night.note('refused', work, () => ({ refusals, exceptions: excepted }));
    }
    if (night.slot === undefined || (effect !== 'append' && appending.length === 0))
      night.onLoaded(() => apart((database) => removeMarks({ ...marks, database }, `${work}:`)));
    return left;
  }

  /** Whether to take its rows out of the table undoes it. */
  get #onlyAddsRows(): boolean {
    return this.#write.perRow?.onlyInserts ?? true;
  }

  /** The reject link is still owed the rows that the database refused then. */
  #skipLoad(): void {
    const { refusals = [], exceptions = [] } = this.#night.recall('refused', this.#work!) ?? {};
    Object.assign(this.#write, { refusals, excepted: exceptions });
    this.state = 'done';
  }

  async #findUnknownNights(table: Marks): Promise<void> {
    const [night, { place }] = [this.#night, this.#write];
    const series = this.#series;
    if (!series) return;
    const known = night.recall('loadOfTable', `${night.series} ${night.placeOf(place)}`);
    const marked = night.recall('marked', series);
    const floor = known?.isPublished && known.tick === marked?.tick ? marked.tick : (marked?.floor ?? 0);
    night.note('marked', series, () => ({ tick: night.tick, floor }));
    if (!known) return;
    const marks = (await marksFrom(table, `${series}-`))
      .map((mark) => mark.slice(series.length + 1).split(':'))
      .map(([slot, delivered, tick]) => ({ slot, delivered, tick: parseInt(tick, 36) }))
      .sort((a, b) => b.tick - a.tick);
    const [last] = marks;
    const unknown = marks.filter(({ tick }) => tick > known.tick).map(({ slot }) => slot);
    const discover = (slots: string[], reason: string) =>
      night.discover(slots, reason, place, [series, last]);
    if (unknown.length > 0)
      discover(
        unknown.sort(),
        'the table has had that night, but the state is older and knows nothing of it',
      );
    else if (last && last.tick < floor)
      discover([last.slot], 'the table is older than the state, and has had no night after that one');
  }

  /** An older state cannot know what the table got from a delivery that has since been replaced. Gives tonight's digest. */
  #requireSameDelivery(): string {
    const [night, { io, place }] = [this.#night, this.#write];
    const { changes } = io.provenance;
    const delivered = checksumOf(String(changes.map((own) => own.delivered.digest)));
    const last = night.recall('unknown', this.#series!);
    if (!last || (night.slot! < last.slot && !night.allows('gap'))) return delivered;
    const folders = changes.map(({ log }) => showPath(join(io.job.stateFolder, log))).join(' and ');
    if (delivered !== last.delivered && !night.allows('gap'))
      throw refusal(
        'the table got this night from another delivery, and the state is too old to know how they differ',
        {
          at: { file: place },
          hint: [
            'Put that delivery back and run again; it can be corrected afterwards.',
            `If it is gone, empty the table, remove ${folders}, and run this night with --fresh --first-load --allow first,gap.`,
          ].join('\n  '),
        },
      );
    night.note('unknown', this.#series!, () => null);
    return delivered;
  }

  /** By the job's `sql` since the earlier load, and by the write's own `before`, as where they delete their date's rows. */
  async #rowsDeletedFirst(database: Database): Promise<number> {
    const { place, table } = this.#write;
    const name = deletionsName(this.#night.work, place.slice(0, -table.length - 1), table);
    let rows = (this.#night.recall('deleted', name) ?? [])
      .filter(({ tick }) => tick > this.#earlier!.tick)
      .reduce((sum, own) => sum + own.rows, 0);
    for (const query of this.#write.before.flatMap((sql) => rowsDeletedBy(sql, this.#write.table) ?? []))
      await attempt(
        database,
        async () => (rows += await countOf(database, await inJobZone(database, query))),
      );
    return rows;
  }

  /** Looks for the first row that the database took. Statements, or inputs that differ, leave only a count to go by. */
  async #isAnyRowIn(database: Database, table: Table): Promise<boolean> {
    const { after, digest, lines, perRow } = this.#write;
    if (perRow && this.#night.allows('again')) return false;
    // An earlier night that has been loaded since may have taken its updates back.
    if (perRow) return perRow.onlyInserts ? !(await isEmptyTable(database, table)) : !this.#night.isReplay;
    if (after.length > 0) return true;
    if ((await countOf(database, `FROM ${table.name}`)) < this.#earlier!.rows) return false;
    if (this.#earlier!.digest !== digest!().digest) return true;
    const { refusals = [], exceptions = [] } = this.#night.recall('refused', this.#work!) ?? {};
    const refused = new Set([...refusals, ...exceptions].map(([row]) => row));
    for await (const block of lines())
      for (let index = 0; index < block.count; index++)
        if (!refused.has(block.first + index))
          return hasRow(database, table, block.slice(index, index + 1).rows()[0]);
    return true;
  }
}
