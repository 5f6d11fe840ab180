// Where a read with a watermark starts tonight, and what it leaves in the ledger. It advances as a baseline does.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../../config/clock.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { sameName } from '../../../config/schema.ts';
import { disk, ifPresent } from '../../../partitions/disk/disk.ts';
import { makeFolders, replaceDurably } from '../../../partitions/disk/files.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { type Watermark, WATERMARKS, type WatermarkWindow } from '../../contract/night.ts';
import type { Io } from '../io.ts';
import { refuseRepeatedAppend } from './change-log.ts';

const NO_BYTES = Buffer.alloc(0);

/** `digests` are those of the rows from `low` on, which have so many fields. */
type Reached = Pick<Watermark, 'low' | 'top'> & { digests: Uint8Array; fields: number };

export class WatermarkLog {
  /** Unset where all the rows are to be read. */
  readonly start?: Watermark;
  /** The end of an earlier run of this night, where this one is to read the same range. */
  readonly earlier?: Watermark;
  /** Set for a night that comes after a later one, which has read its rows. */
  readonly isOvertaken: boolean = false;
  /** Whether it sends no row that the earlier run did not, so that an append which that one made still stands for it. */
  readonly #isRepeat: boolean = false;
  readonly #io: Io;
  readonly #name: string;
  /** Set where this run leaves the watermark alone: a later night has run, or this one's range is loaded already. */
  readonly #isSettled: boolean;
  readonly #column: string;
  readonly #query: string;
  /** It has a file of digests for each end, named by their checksum. */
  readonly #folder: string;
  readonly #night?: string;
  /** Set where an earlier run has chosen the end. */
  readonly #rangeTick?: number;

  private constructor(io: Io, name: string, column: string, query: string) {
    const { look, night, stateFolder } = io.job;
    const ledger = night ?? look?.ledger;
    this.#io = io;
    this.#name = name;
    this.#column = column;
    this.#query = query;
    this.#folder = join(stateFolder, name);
    this.#night = ledger?.slot ?? night?.id;
    // Another column's values say nothing of this one's.
    const ofColumn = (window?: WatermarkWindow) =>
      sameName(window?.end?.column ?? column, column) ? window : undefined;
    const latest = ofColumn(ledger?.recall('watermark', name));
    const own = ofColumn(ledger?.recall('window', `${name} ${this.#night}`));
    const isBehind = (latest?.slot ?? '') > (ledger?.slot ?? '~');
    const isLoaded = ledger?.recall('loaded', name) === latest?.tick;
    if (own) {
      const startsOver = night && night.freshTick > own.tick && !isBehind && !night.isReplay;
      // An append happens once a night, so it would not take the rows that have come since.
      const isAppended = night && night.recall('lastAppended', name) === night.id && !night.allows('again');
      const keeps = night?.allows('keep') ?? false;
      if (startsOver && isAppended)
        io.job.tell(`${io.name} leaves new rows to the next night, since this one's have been appended`);
      this.start = own.start;
      this.isOvertaken = own.isOvertaken ?? false;
      if (!startsOver || isAppended || keeps) this.earlier = own.end;
      this.#isRepeat = keeps || this.earlier?.sent?.query === query;
      if (!this.#isRepeat) night?.readsMore();
    } else if (latest) {
      this.start = isLoaded && !isBehind ? latest.end : latest.start;
      this.isOvertaken = isBehind;
      if (!isLoaded) refuseRepeatedAppend(io, name, latest.slot);
    }
    this.#isSettled = isBehind || (isLoaded && this.earlier !== undefined);
    this.#rangeTick = this.earlier && own!.rangeTick;
  }

  /** `query` is a checksum of what the read selects, but for the watermark. */
  static async open(io: Io, place: string, column: string, query: string): Promise<WatermarkLog> {
    const { night, look, rowsMax } = io.job;
    if (rowsMax) throw jobError('a watermark cannot be kept of only some of the rows');
    const name =
      WATERMARKS + checksumOf(`${(night ?? look?.ledger)?.series} ${io.name} ${place.toLowerCase()}`);
    await night?.claimWatermark(name);
    return new WatermarkLog(io, name, column, query);
  }

  /** The digests of the rows that were sent before the start. */
  sentBefore(): Uint8Array {
    const digests = this.#digestsAt(this.start);
    if (!digests)
      this.#io.warn(
        'the state no longer tells which rows at the watermark were sent, so they are sent again',
      );
    return digests ?? NO_BYTES;
  }

  /** For a run that repeats another: the digests of the rows that it may send from `low` on. */
  repeated(): Uint8Array | undefined {
    return this.earlier?.sent?.query === this.#query ? this.#digestsAt(this.earlier) : undefined;
  }

  /** A night that is overtaken reaches nothing. */
  keep(reached?: Reached): void {
    const [io, name, { night }] = [this.#io, this.#name, this.#io.job];
    if (!night) return;
    const moved = this.#isRepeat && this.earlier ? undefined : reached;
    const end = moved ? this.#watermarkOf(moved) : (this.earlier ?? this.start);
    const { start, isOvertaken } = this;
    const rangeTick = (io.provenance.rangeTick = this.#rangeTick ?? night.tick);
    const window = {
      night: this.#night!,
      slot: night.slot,
      tick: night.tick,
      start,
      end,
      rangeTick,
      isOvertaken,
    };
    if (!this.#isSettled) night.note('watermark', name, () => window);
    night.note('window', `${name} ${this.#night}`, () => window);
    io.provenance.changes = [
      ...io.provenance.changes,
      { log: name, attempt: night.tick, key: [], delivered: {} },
    ];
    io.inner('watermark').target({
      path: this.#folder,
      planned: { schema: [], hasHeader: false },
      effect: 'merge',
      isState: true,
      log: name,
      // The file must be there before the note that names it, and so cannot wait for the commit.
      prepare: async () => {
        makeFolders(this.#folder);
        if (moved?.digests.length) replaceDurably(join(this.#folder, end!.sent!.checksum), moved.digests);
        // Only a dated night can be run again once it is over.
        this.#removeOlder(night.slot === undefined ? 1 : night.historyDays, [start, end]);
      },
    });
  }

  #watermarkOf({ low, top, digests, fields }: Reached): Watermark {
    return {
      column: this.#column,
      low,
      top,
      sent: { checksum: checksumOf(digests), fields, query: this.#query },
    };
  }

  /** Undefined where they are lost. */
  #digestsAt(watermark?: Watermark): Uint8Array | undefined {
    if (!watermark?.sent) return NO_BYTES;
    const { checksum } = watermark.sent;
    let digests = NO_BYTES;
    ifPresent(() => (digests = readFileSync(join(this.#folder, checksum))));
    return checksumOf(digests) === checksum ? digests : undefined;
  }

  #removeOlder(days: number, needed: (Watermark | undefined)[]): void {
    const ageOf = (path: string): number => Date.now() - statSync(path).mtimeMs;
    for (const file of readdirSync(this.#folder)) {
      const path = join(this.#folder, file);
      if (!needed.some((own) => own?.sent?.checksum === file) && ageOf(path) > days * DAY_MS)
        disk.remove(path);
    }
  }
}
