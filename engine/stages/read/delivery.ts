// Tells the plan what a read takes its rows from, and takes up what the ledger knows of them.
import { refuseFirstLoad } from '../../contract/night.ts';
import type { Planner, Source } from '../../contract/planner.ts';

/** `isWhole` says that the read takes all the rows that are there. */
export function openDelivery(planner: Planner, source: Source, isWhole: boolean): void {
  const { night } = planner.job;
  planner.readsFrom(source);
  const places = source.files ?? [source.place];
  const written = places.flatMap((place) => night?.recall('written', night.placeOf(place)) ?? []);
  const isOwn = written.length > 0 && written.length === places.length;
  const changes = written.flatMap((note) => note.changes).sort((a, b) => a.attempt - b.attempt);
  const digest = (): string =>
    String(
      isOwn
        ? written.map(({ delivered }) => delivered)
        : (source.digest?.() ?? places.map((file) => night!.digestOf(file))),
    );
  Object.assign(planner.provenance, {
    place: isWhole ? source.place : undefined,
    // What another job left empty is a delivery only if that job's was.
    deliveries: [
      { name: source.place, isEmpty: () => !isOwn || written.some(({ isEmptied }) => isEmptied), digest },
    ],
    changes: [...new Map(changes.map((sent) => [sent.log, sent])).values()],
    isDiff: isOwn && written.every((note) => note.isDiff && note.night === written[0].night),
    ids: Object.assign({}, ...written.map(({ ids }) => ids)),
  });
  if (!night) return;
  const { slot } = night;
  if (places.length > 0) night.note('had', night.placeOf(source.place), () => night.id);
  if (slot !== undefined && planner.mayBeAbsent())
    night.note('first', `${night.series} ${planner.name}`, (old = slot) => (old < slot ? old : slot));
}

/** For a read that `--first-load` takes as empty. */
export function requireFirstLoad(planner: Planner, place: string): void {
  const { night } = planner.job;
  if (!night) return;
  const written = night.recall('written', night.placeOf(place));
  const nights = [
    night.recall('had', night.placeOf(place)),
    written?.isCommitted ? written.night : undefined,
  ];
  const first = night.recall('first', `${night.series} ${planner.name}`);
  if (nights.some((other) => other !== undefined && other !== night.id) || first! < night.slot!)
    refuseFirstLoad(night, 'such snapshot', place, 'Put it back, or its deletes are lost.');
}
