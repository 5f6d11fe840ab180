// What a compare has sent, so that a later run can send again whatever its targets may hold otherwise: the changes of an
// attempt that failed or is being corrected, those that were rejected, and rows spared because their new versions were.
import { join } from 'node:path';
import { runError } from '../../../config/diagnostics.ts';
import type { Claim } from '../../../partitions/disk/commit.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { identityOf, writeWhole } from '../../../partitions/disk/files.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import {
  type Manifest,
  manifestPath,
  manifestText,
  readManifest,
  type Snapshot,
} from '../../../partitions/stores/baseline.ts';
import { refusal } from '../../contract/night.ts';
import { type Changes, digestOfDeliveries } from '../../contract/provenance.ts';
import type { Link } from '../../logical/link.ts';
import { unionAll } from '../../logical/project.ts';
import type { Io } from '../io.ts';
import type { Copies } from './copies.ts';
import { hasNoRows, keepRows, readKept } from './kept-rows.ts';
import { rejectedAmong } from './resent-changes.ts';

/** The log of a stage that names no baseline. */
export const ownLog = ({ job, name }: Io): string => `changes/${checksumOf(`${job.night!.series} ${name}`)}`;

/** The changes of an unfinished night go out again, which only a target that goes by key can take. */
export function refuseRepeatedAppend({ job: { night } }: Io, log: string, slot: string | undefined): void {
  const appended = night?.recall('appended', log);
  if (!appended || appended.night === night!.id || night!.mayGoBack || night!.allows('gap')) return;
  throw refusal(
    `${slot ?? 'the night before'} has appended its changes and is unfinished, so this run would append them again`,
    {
      at: { file: appended.place.replace(/^(@|\.\/)/, '') },
      hint: `Finish that night first, with ${slot ? `--bizdate ${slot.split('-')[0]}` : '--restart'}. To append them again, run with --allow gap.`,
    },
  );
}

/** `sent` and `spared` start with the snapshot's `width` columns. */
type Compared = { after: Link; sent: Link; spared: Link; width: number; key: string[] };

export class ChangeLog {
  /** For work that the stage's report leaves out. Bad records of a snapshot were reported on their own night. */
  readonly io: Io;
  readonly folder: string;
  readonly manifest: Manifest;
  /** The night that this one starts from. */
  readonly base?: Snapshot;
  /** Whether the latest attempt was for this same night. */
  readonly isRerun: boolean;
  readonly #stage: Io;
  readonly #name: string;
  readonly #identity?: string;

  private constructor(io: Io, name: string, manifest: Manifest) {
    const { look, night = look?.ledger, stateFolder } = io.job;
    const { loaded, attempt } = manifest;
    this.io = io.inner('baseline', () => 1);
    this.folder = join(stateFolder, name);
    this.manifest = manifest;
    this.isRerun = night?.slot !== undefined && attempt?.night === night.slot;
    this.base = attempt && !this.isRerun && night?.recall('loaded', name) === attempt.tick ? attempt : loaded;
    this.#stage = io;
    this.#name = name;
    this.#identity = identityOf(manifestPath(stateFolder, name));
  }

  static async open(io: Io, name: string): Promise<ChangeLog> {
    return new ChangeLog(io, name, await readManifest(manifestPath(io.job.stateFolder, name)));
  }

  pathOf(part: 'rows' | 'sent' | 'spared', { slot } = this.#next()): string {
    return join(this.folder, `${slot}-${part}.ds`);
  }

  /** The rows whose keys are to go out whatever has become of them. */
  async toResend(key: string[]): Promise<Link | undefined> {
    const last = this.manifest.attempt ?? this.base;
    if (!last) return undefined;
    if (last !== this.base && !this.isRerun) refuseRepeatedAppend(this.io, this.#name, last.night);
    const sentPath = this.pathOf('sent', last);
    const sent =
      last === this.base
        ? await rejectedAmong(this.io, sentPath, { log: this.#name, attempt: last.tick, key })
        : await readKept(this.io, sentPath);
    const spared = await readKept(this.io, this.pathOf('spared', last));
    const some = [sent, spared]
      .filter((link) => link !== undefined)
      .filter((link) => !hasNoRows(this.io, link));
    return some.length > 0 ? unionAll(this.io, some) : undefined;
  }

  /** `describe` tells what else is known of the snapshot. */
  keep(
    { after, sent, spared, width, key }: Compared,
    describe: () => Partial<Snapshot> | Promise<Partial<Snapshot>> = () => ({}),
    { copies, isOrdered = true }: { copies?: Copies; isOrdered?: boolean } = {},
  ): void {
    const { night, stateFolder } = this.io.job;
    if (!night) return;
    keepRows(this.io, sent, this.pathOf('sent'), width);
    keepRows(this.io, spared, this.pathOf('spared'), width);
    const changes: Changes = { log: this.#name, attempt: night.tick, key, delivered: {} };
    this.#stage.provenance.changes = [changes];
    const path = manifestPath(stateFolder, this.#name);
    let claim: Claim;
    this.io.target({
      path,
      planned: { schema: [], hasHeader: false },
      effect: isOrdered ? 'merge' : 'replace',
      isState: true,
      log: this.#name,
      open: async (commit) => {
        claim = await commit.claim(path);
        if (identityOf(path) !== this.#identity)
          throw runError('another run used this baseline as this one was starting', { at: { file: path } });
      },
      begin: async () => copies?.start(claim),
      prepare: async () => {
        const attempt = { ...this.#next(), tick: night.tick, night: night.slot, ...(await describe()) };
        if (isOrdered && night.slot !== undefined)
          changes.delivered.digest = after.provenance && digestOfDeliveries(after.provenance);
        if (copies) disk.sync(this.folder);
        claim.obsolete = [this.manifest.loaded, this.manifest.attempt]
          .flatMap((snapshot) => (snapshot === this.base ? [] : (snapshot?.text?.files ?? [])))
          .map(({ name }) => join(this.folder, name));
        writeWhole(claim.staged, manifestText({ loaded: this.base, attempt }));
      },
      close: async () => copies?.stopped(),
    });
  }

  #next(): Pick<Snapshot, 'slot'> {
    return { slot: this.base?.slot === 'a' ? 'b' : 'a' };
  }
}
