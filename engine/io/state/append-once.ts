// An append happens once for a job, a date and its parameters. It leaves a receipt in the same commit as its rows.
import { basename, dirname, join } from 'node:path';
import { showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { type Claim, type Commit, realPathOf } from '../../../partitions/disk/commit.ts';
import { disk, PRIVATE } from '../../../partitions/disk/disk.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { readSealed, sealedText } from '../../../partitions/disk/sealed.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { refusal } from '../../contract/night.ts';
import type { Target } from '../../contract/target.ts';
import type { Link } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import { planRowDigest, type RowDigest } from './row-digest.ts';

const RECEIPTS = { name: 'receipts', version: 1 };

export interface Receipt extends RowDigest {
  tick: number;
}

/** Stands for an append that was made before receipts were kept. */
export const UNKNOWN_RECEIPT: Receipt = { rows: 1, digest: '', tick: 0 };

/** Whether the rows are to be appended, though this work has appended before. `isThere` looks for the earlier rows. */
export async function isDueAgain(
  io: Io,
  path: string,
  [earlier, now]: [Receipt, RowDigest],
  isThere: () => boolean | Promise<boolean>,
): Promise<boolean> {
  const night = io.job.night!;
  const { replacedTick = 0 } = night.recall('written', night.placeOf(path)) ?? {};
  if (earlier.rows === 0 || replacedTick > (earlier.tick || Infinity)) return true;
  const { sameAs } = night;
  const isCutShort = sameAs?.isUnfinished && earlier.tick >= sameAs.tick;
  const isSame = earlier.digest === now.digest || sameAs?.isUnfinished === false;
  const areInPlace = isCutShort || (isSame && (await isThere()));
  if (!areInPlace && night.allows('again')) return true;
  // To keep the earlier rows would carry the watermark past those that have come since.
  if (!areInPlace && !isSame && (io.provenance.rangeTick ?? 0) > earlier.tick)
    throw refusal(
      'this night has appended rows here already, but the state does not know up to which watermark',
      {
        at: { file: path },
        hint: 'Remove the earlier rows of this night, and run with --allow again.',
      },
    );
  if (areInPlace || night.allows('keep')) {
    io.job.tell(`${io.name} appends nothing: an earlier run appended this night's rows`);
    return false;
  }
  const [count, at] = [earlier === UNKNOWN_RECEIPT ? 'rows' : showCount(earlier.rows, 'row'), { file: path }];
  if (isSame)
    throw refusal(`this night has appended ${count} here, which cannot be found now`, {
      at,
      hint: 'To append them again, run with --allow again. If they have been moved on, run with --allow keep.',
    });
  const all = night.appendedTo();
  throw refusal(`this night has appended ${count} here already, and this run has other rows`, {
    at,
    hint: [
      ...(all.length > 1 ? [`The night has appended to each of ${all.join(', ')}.`] : []),
      'Remove the earlier rows if they are wrong, and run with --allow again. To leave them and add none, run with --allow keep.',
      'To have each date replace its own rows, write with mode: replace and a tablePartition.',
    ].join('\n  '),
  });
}

/** How a target finds the rows of an earlier append. */
export interface Evidence<Trace> {
  /** Is asked once the target is prepared. */
  trace(): Trace;
  isThere(trace: Trace): boolean;
}

/** A dated append to a file keeps its receipts beside the file, where restoring an older state cannot lose them. */
function receiptsBeside(path: string): string {
  const real = realPathOf(path);
  return join(dirname(real), `.${basename(real)}.receipts`);
}

/** For a target other than a table. If it appends, it does so once. */
export function appendingOnce<Trace>(io: Io, rows: Link, target: Target, evidence?: Evidence<Trace>): Target {
  const { night } = io.job;
  if (!night || target.effect !== 'append') return target;
  const place = night.placeOf(target.path);
  const number = io.shared(`appends to ${place}`, (): string[] => []).push(io.name);
  const isBeside = night.slot !== undefined && !target.remote;
  const work = checksumOf(`${night.work} ${isBeside ? '' : place} ${number}`);
  const digest = planRowDigest(io, rows);
  const path = isBeside ? receiptsBeside(target.path) : join(io.job.stateFolder, 'receipts', work);
  let [commit, claim, isDue] = [undefined as Commit | undefined, undefined as Claim | undefined, true];
  return {
    ...target,
    async open(own) {
      await target.open?.((commit = own));
      claim = await own.claim(path, isBeside ? undefined : PRIVATE);
    },
    async prepare() {
      const all = new Map<string, Receipt & { trace?: Trace }>(
        JSON.parse(readSealed(RECEIPTS, path) ?? '[]'),
      );
      const [own, now] = [all.get(work), digest.result()];
      const earlier = own ?? (night.legacy?.isDone ? UNKNOWN_RECEIPT : undefined);
      const isThere = (): boolean => own?.trace === undefined || evidence!.isThere(own.trace);
      isDue = earlier
        ? await isDueAgain(io, target.path, [earlier, now], isThere)
        : !night.legacy?.isCommitted;
      if (isDue) await target.prepare?.();
      else if (!target.remote) commit!.withdraw(target.path);
      if (isDue || !own)
        all.set(work, { ...now, tick: night.tick, trace: isDue ? evidence?.trace() : undefined });
      writeWhole(claim!.staged, sealedText(RECEIPTS, JSON.stringify([...all].slice(-limits.receiptsMax))));
      if (night.slot === undefined) night.onLoaded(() => disk.remove(path));
    },
    remote: target.remote && {
      ...target.remote,
      publish: async () => (isDue ? target.remote!.publish() : undefined),
    },
  };
}

/** `create` may write over the file that an earlier run of the same work, from the same inputs, has made. */
export function modeFor<Mode extends string>({ job }: Io, mode: Mode): Mode | 'replace' {
  return mode === 'create' && job.night?.sameAs ? 'replace' : mode;
}
