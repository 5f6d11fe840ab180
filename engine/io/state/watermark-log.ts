// Where a read with a watermark starts tonight, and what it leaves in the ledger. It advances as a baseline does.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import { sameName } from '../../../config/schema.ts';
import { type Claim, settle } from '../../../partitions/disk/commit.ts';
import { ifPresent } from '../../../partitions/disk/disk.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { type Watermark, WATERMARKS, type WatermarkWindow } from '../../contract/night.ts';
import type { Io } from '../io.ts';
import { refuseRepeatedAppend } from './change-log.ts';

const NO_BYTES = Buffer.alloc(0);

export class WatermarkLog {
  /** Unset where all the rows are to be read. */
  readonly start?: Watermark;
  /** Set where an earlier run has settled what this night reads, so that this one gives the same rows. */
  readonly earlier?: Pick<WatermarkWindow, 'end'>;
  /** Set for a night that comes after a later one, which has read its rows. */
  readonly isOvertaken: boolean = false;
  readonly #io: Io;
  readonly #name: string;
  readonly #folder: string;
  readonly #night?: string;

  private constructor(io: Io, name: string, column: string) {
    const { look, night, stateFolder } = io.job;
    const ledger = night ?? look?.ledger;
    this.#io = io;
    this.#name = name;
    this.#folder = join(stateFolder, name);
    this.#night = ledger?.slot ?? night?.id;
    // Another column's values say nothing of this one's.
    const ofColumn = (window?: WatermarkWindow) =>
      sameName(window?.end?.column ?? column, column) ? window : undefined;
    const latest = ofColumn(ledger?.recall('watermark', name));
    const own = ofColumn(ledger?.recall('window', `${name} ${this.#night}`));
    const isBehind = (latest?.slot ?? '') > (ledger?.slot ?? '~');
    if (own) {
      const startsOver = night && night.freshTick > own.tick && !isBehind && !night.isReplay;
      this.start = own.start;
      if (!startsOver || night.allows('keep')) this.earlier = own;
    } else if (latest) {
      const isLoaded = ledger!.recall('loaded', name) === latest.tick;
      this.start = isLoaded && !isBehind ? latest.end : latest.start;
      this.isOvertaken = isBehind;
      if (!isLoaded) refuseRepeatedAppend(io, name, latest.slot);
    }
  }

  static async open(io: Io, place: string, column: string): Promise<WatermarkLog> {
    const { night, look, rowsMax } = io.job;
    if (rowsMax) throw jobError('a watermark cannot be kept of only some of the rows');
    const name =
      WATERMARKS + checksumOf(`${(night ?? look?.ledger)?.series} ${io.name} ${place.toLowerCase()}`);
    await night?.claimWatermark(name);
    return new WatermarkLog(io, name, column);
  }

  /** The digests of the rows that were sent before the start. A later night may have written over them: they then go out again. */
  async sentBefore(): Promise<Buffer> {
    const { file, checksum } = this.start?.sent ?? {};
    if (!file) return NO_BYTES;
    const path = join(this.#folder, file);
    let digests = NO_BYTES;
    await settle(path);
    ifPresent(() => (digests = readFileSync(path)));
    return checksumOf(digests) === checksum ? digests : NO_BYTES;
  }

  /** `digests` are those of the rows from its `low` on, which have so many fields. */
  keep(reached: Watermark, digests: Uint8Array, fields: number): void {
    const [io, name, { night }] = [this.#io, this.#name, this.#io.job];
    if (!night) return;
    const file = this.start?.sent?.file === 'a' ? 'b' : 'a';
    // With --allow keep, rows that have come since the earlier run are not appended, so they must not count as sent.
    const isKept = this.isOvertaken || (this.earlier !== undefined && night.allows('keep'));
    const sent = { file, checksum: checksumOf(digests), fields } as const;
    const end = this.isOvertaken ? this.start : isKept ? this.earlier!.end : { ...reached, sent };
    const window = { night: this.#night!, slot: night.slot, tick: night.tick, start: this.start, end };
    night.note('watermark', name, () => window);
    night.note('window', `${name} ${this.#night}`, () => window);
    io.provenance.changes = [
      ...io.provenance.changes,
      { log: name, attempt: night.tick, key: [], delivered: {} },
    ];
    const path = join(this.#folder, isKept ? 'unused' : file);
    let claim: Claim;
    io.inner('watermark').target({
      path,
      planned: { schema: [], hasHeader: false },
      effect: 'merge',
      isState: true,
      log: name,
      open: async (commit) => void (claim = await commit.claim(path)),
      prepare: async () => writeWhole(claim.staged, isKept ? NO_BYTES : digests),
    });
  }
}
