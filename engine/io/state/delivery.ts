// Tells the plan what a read takes its rows from, and takes up what the ledger knows of them.
import type { Schema } from '../../../config/schema.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { refuseFirstLoad, type SourcePlace } from '../../contract/night.ts';
import { latestRange } from '../../contract/provenance.ts';
import type { Io } from '../io.ts';

const RESTORE = 'Restore it, or every key is taken for new, and what it held is lost.';

/** `isWhole` says that the read takes all the rows that are there. */
export function openDelivery(io: Io, source: SourcePlace, isWhole: boolean): void {
  const { night } = io.job;
  io.readsFrom(source);
  const places = source.files ?? [source.place];
  const writes = night?.writesOf(source) ?? [];
  const written = writes.filter((own) => own !== undefined);
  const isOwn = source.query === undefined && written.length > 0 && written.length === writes.length;
  const changes = written.flatMap((note) => note.changes).sort((a, b) => a.attempt - b.attempt);
  let known: string | undefined;
  const contentDigest = () => source.digest?.() ?? places.map((file) => night!.digestOf(file));
  const digest = (): string =>
    (known ??= checksumOf(String(isOwn ? written.map(({ delivered }) => delivered) : contentDigest())));
  Object.assign(io.provenance, {
    place: isWhole ? source.place : undefined,
    // What another job left empty is a delivery only if that job's was.
    deliveries: [
      { name: source.place, isEmpty: () => !isOwn || written.some(({ isEmptied }) => isEmptied), digest },
    ],
    changes: [...new Map(changes.map((sent) => [sent.log, sent])).values()],
    isDiff: isOwn && written.every((note) => note.isDiff && note.night === written[0].night),
    isIncrement: written.some(({ isIncrement }) => isIncrement),
    rangeTick: latestRange(written),
    writtenAs: written[0]?.columns,
    ids: Object.assign({}, ...written.map(({ ids }) => ids)),
  });
  if (!night) return;
  const { slot } = night;
  if (places.length > 0) night.note('had', night.placeOf(source.place), () => night.id);
  if (slot !== undefined && io.mayBeAbsent())
    night.note('first', `${night.series} ${io.name}`, (old = slot) => (old < slot ? old : slot));
}

/** Call it once the read's columns are known. */
export function followIds({ provenance }: Io, schema: Schema): void {
  const { ids, writtenAs } = provenance;
  provenance.writtenAs = undefined;
  if (writtenAs?.length !== schema.length) return;
  const domains = schema.map(({ name }, index) => [name.toLowerCase(), ids[writtenAs[index].toLowerCase()]]);
  provenance.ids = {
    ...Object.fromEntries(domains.filter(([, domain]) => typeof domain === 'string')),
    ...ids,
  };
}

/** For the error of a read that finds nothing. */
export function absenceHint(io: Io, place: string): string | undefined {
  if (!io.mayBeAbsent()) return undefined;
  return wasThere(io, place)
    ? `An earlier night had it. ${RESTORE}`
    : 'If this is the first load, so that there is none yet, run with --first-load.';
}

/** For a read that `--first-load` takes as empty. */
export function requireFirstLoad(io: Io, what: 'file' | 'table', place: string): void {
  if (wasThere(io, place)) refuseFirstLoad(io.job.night, `such ${what}`, place, RESTORE);
}

function wasThere(io: Io, place: string): boolean {
  const { night } = io.job;
  if (!night) return false;
  const written = night.recall('written', night.placeOf(place));
  const nights = [night.recall('had', night.placeOf(place)), written?.firstNight];
  const first = night.recall('first', `${night.series} ${io.name}`);
  return nights.some((other) => other !== undefined && other !== night.id) || first! < night.slot!;
}
