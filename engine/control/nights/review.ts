// Whether what a job did for a night still stands: its job file, its inputs and its outputs are as they were.
import { resolveConnection } from '../../../config/connections.ts';
import { RestageError, showPath } from '../../../config/diagnostics.ts';
import { identityOf, sizeIn } from '../../../partitions/disk/files.ts';
import { findTable, withDatabase } from '../../connectors/sql/open.ts';
import type { Source } from '../../contract/planner.ts';
import type { Bound } from '../bound.ts';
import type { Session } from '../session.ts';
import { filesOf, isAsItWas, PIPE } from './file-states.ts';
import { digestOfDefinition } from './identity.ts';
import type { NightRun } from './night-run.ts';
import type { InputRecord, OutputRecord, WorkRecord } from './records.ts';

export interface Review {
  /** What makes the rows differ: the job file, or an input. */
  cause?: string;
  /** An output that is no longer as the job left it. */
  lost?: string;
  /** Set where some input could not be judged, because the night itself has written or taken it since. */
  isPartial: boolean;
}

class Reviewer {
  isPartial = false;
  isArchived = false;
  readonly #night: NightRun;
  readonly #record: WorkRecord;
  #fetched?: Promise<Source[]>;
  readonly #fetch: () => Promise<Source[]>;

  constructor(night: NightRun, record: WorkRecord, fetch: () => Promise<Source[]>) {
    this.#night = night;
    this.#record = record;
    this.#fetch = fetch;
  }

  show(place: string): string {
    return showPath(this.#night.ledger.pathOf(place) ?? place.slice(1));
  }

  /** Gives the file that differs. One that is gone has been archived, unless others of its pattern have stayed. */
  async changedFile(input: InputRecord): Promise<string | undefined> {
    const { ledger, isLoaded, wasCutShort } = this.#night;
    const files = Object.entries(input.files!).filter(([place]) => !this.#isOwn(place));
    const gone: string[] = [];
    for (const [place, state] of files) {
      this.isPartial ||= state.identity === PIPE;
      const isSame = state.identity === PIPE ? !isLoaded : isAsItWas(ledger.pathOf(place)!, state);
      if (isSame === undefined) gone.push(place);
      else if (!isSame && !(state.isMade && this.#isReused(input))) return place;
    }
    const isTaken = (place: string): boolean => wasCutShort || input.files![place].isGone === true;
    if (gone.length < files.length && !gone.every(isTaken)) return gone.find((place) => !isTaken(place));
    this.isArchived ||= gone.length > 0;
    const added = (await filesOf(ledger, input))
      .map((path) => ledger.placeOf(path))
      .find((place) => !Object.hasOwn(input.files!, place) && !this.#isOwn(place));
    return added && files.some(([, { isMade }]) => isMade) && this.#isReused(input) ? undefined : added;
  }

  /** `index` counts the job's reads from servers. A table that has been emptied or dropped counts as archived. */
  async hasServerChanged({ place, query, digest }: InputRecord, index: number): Promise<boolean> {
    const tables = query === undefined ? [] : this.#night.works.tablesWrittenSince(this.#since, this.#record);
    const isNamed = (table: string): boolean =>
      query!.toLowerCase().includes(table.split('.').at(-1)!.toLowerCase());
    if (this.#isOwn(place) || tables.some(isNamed)) return !(this.isPartial = true);
    const now = (await (this.#fetched ??= this.#fetch()))[index]?.digest!() ?? '';
    this.isArchived ||= now === '' && digest !== '';
    return now !== '' && now !== digest;
  }

  isLost({ place, effect, identity }: OutputRecord): boolean {
    const { ledger, isLoaded, record: night } = this.#night;
    const { job, tick } = this.#record;
    const written = ledger.recall('written', place);
    if (written && written.tick > tick) {
      const isOverwritten = written.replacingTick! > tick || (written.job === job && effect === 'merge');
      return isOverwritten && written.night !== night.id && !(isLoaded && written.slot! > night.slot!);
    }
    if (!identity) return false;
    const now = identityOf(ledger.pathOf(place)!);
    if (effect === 'append') return !isLoaded && now === undefined;
    return isLoaded && now !== undefined ? sizeIn(now) !== sizeIn(identity) : now !== identity;
  }

  /** Once a night is loaded, later nights write over all its files. */
  get #since(): number {
    return this.#night.isLoaded ? 0 : this.#record.firstTick;
  }

  /** Whether this job, or one after it, writes the place. */
  #isOwn(place: string): boolean {
    const isOwn = this.#night.works.isWrittenSince(place, this.#since, this.#record);
    this.isPartial ||= isOwn;
    return isOwn;
  }

  /** Whether the path now holds what a later night, or a later pass of a loop, was given. */
  #isReused({ place }: InputRecord): boolean {
    const { ledger, record, works, hasLaterNight } = this.#night;
    const isReused =
      works.isReadAfter(place, this.#record.firstTick) ||
      (hasLaterNight && ledger.recall('had', place) !== record.id);
    this.isPartial ||= isReused;
    return isReused;
  }
}

/** Whether a table that the job has loaded is gone, as after a test database is made anew. */
async function isTableGone(
  { definition, parameters }: Bound,
  { table }: OutputRecord,
  session: Session,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const connection = resolveConnection(table!.connection, definition.connections, parameters, (value) =>
      session.secrets.add(value),
    );
    return await withDatabase(
      connection,
      table!.name,
      signal,
      async (database) => !(await findTable(database, table!.name)),
    );
  } catch (error) {
    if (error instanceof RestageError && !signal.aborted) return false;
    throw error;
  }
}

export async function review(
  night: NightRun,
  bound: Bound,
  record: WorkRecord,
  session: Session,
  signal: AbortSignal,
): Promise<Review> {
  const fetch = () =>
    session.digestsOfServers(bound.definition, bound.parameters, signal).catch((error: unknown) => {
      if (error instanceof RestageError && !signal.aborted) return [];
      throw error;
    });
  const reviewer = new Reviewer(night, record, fetch);
  const changed = (cause: string): Review => ({ cause: `${cause} has changed`, isPartial: true });
  if (record.definition !== digestOfDefinition(bound, session.secrets)) return changed('its job file');
  for (const input of record.inputs.filter(({ files }) => files)) {
    const place = await reviewer.changedFile(input);
    if (place) return changed(reviewer.show(place));
  }
  for (const [index, input] of record.inputs.filter(({ files }) => !files).entries())
    if (await reviewer.hasServerChanged(input, index)) return changed(reviewer.show(input.place));
  const { isPartial, isArchived } = reviewer;
  for (const output of isArchived ? [] : record.outputs) {
    const isGone = output.table && night.isLoaded && (await isTableGone(bound, output, session, signal));
    if (isGone || reviewer.isLost(output))
      return { lost: `${reviewer.show(output.place)} has changed`, isPartial };
  }
  return { isPartial };
}
