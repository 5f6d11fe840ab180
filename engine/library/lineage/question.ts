// The points of the graph that PLACE or PLACE:COLUMN stands for.
import { resolve } from 'node:path';
import { jobError, suggest } from '../../../config/diagnostics.ts';
import { indexOfColumn, namesOf } from '../../../config/schema.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import type { Place } from '../../lineage/places.ts';
import { withoutDates } from '../../nights/ledger/dates.ts';
import { blindSpotsAround } from './blind-spots.ts';
import { areAlike, type End, type Graph, isOpaque, isTarget, isText, ROWS, type Start } from './graph.ts';
import { lastingKey, Spelling } from './matching.ts';
import type { ProjectLineage } from './project.ts';

export interface Asking {
  project: ProjectLineage;
  graph: Graph;
  labelOf: (place: Place) => string;
  /** Where a relative path may start. */
  folders: string[];
  isForward: boolean;
}

/** The places that some text names, if it is taken as it is. */
function placesSpelt(text: string, { project, folders }: Asking): Place[] {
  const paths = isObjectPath(text) ? [text] : folders.map((folder) => resolve(folder, text));
  const files = paths.map((name): Place => ({ kind: 'file', written: '', name, server: '' }));
  const connections = project.ends
    .map(({ place }) => place)
    .filter(({ connection }) => connection && text.toLowerCase().startsWith(`${connection.toLowerCase()}.`));
  const held = [...new Map(connections.map((place) => [place.server, place])).values()].map(
    (place): Place => ({
      ...place,
      kind: place.kind === 'topic' ? 'topic' : 'table',
      written: '',
      name: text.slice(place.connection!.length + 1),
    }),
  );
  return [...files, ...held];
}

/** The sources and targets at a place, under any spelling, and whether each surely is. */
function endsAt(text: string, asking: Asking): Map<End, boolean> {
  const { project, labelOf, isForward } = asking;
  const spelt = placesSpelt(text, asking);
  const keys = spelt.flatMap((place) => [lastingKey(place), withoutDates(lastingKey(place), undefined)]);
  const labelled = project.ends.filter(({ place }) => text === place.written || text === labelOf(place));
  const byKey = new Map(labelled.map((end) => [lastingKey(end.place), project.places.spellingOf(end)]));
  const spellings = [...byKey.values(), ...spelt.map((place) => new Spelling(place))];
  const found = new Map(labelled.map((end) => [end, true]));
  for (const end of project.ends) if (keys.includes(lastingKey(end.place))) found.set(end, true);
  // The write of one file is not the start of all that a glob reads, nor is the read of a glob the end of one file.
  for (const end of project.ends.filter((own) => isTarget(own) !== isForward && !found.has(own))) {
    const overlaps = spellings.map((spelling) => spelling.overlap(project.places.spellingOf(end)));
    if (overlaps.some((isSure) => isSure !== undefined)) found.set(end, overlaps.includes(true));
  }
  return found;
}

/** `others` are all the ends at the same place. In a text file, they may have other names for one column. */
function startsOfColumn(column: string, end: End, others: End[], { graph, isForward }: Asking): Start[] {
  const all = (): Start[] => graph.columnsOf(end).map((point) => [point, false]);
  if (!end.columns || (isForward && isOpaque(end))) return all();
  if (indexOfColumn(end.columns, column) >= 0) return [[graph.pointOf(end, column), true]];
  const filter = graph.unreadFilterOf(end, column);
  if (filter) return [[filter, true]];
  const namer = others.find((own) => !isOpaque(own) && indexOfColumn(own.columns ?? [], column) >= 0);
  if (!namer || !isText(end) || (end.hasNames && namer.hasNames)) return [];
  if (!areAlike(namer, end)) return all();
  return [[graph.pointOf(end, end.columns[indexOfColumn(namer.columns!, column)].name), true]];
}

/** An error that something was not found also says what could not be seen. */
function notFound(message: string, hint: string | undefined, ends: End[], asking: Asking): Error {
  const notes = blindSpotsAround(asking.project, new Set(ends), asking.isForward);
  return jobError(message, { hint: [hint ?? [], notes.map((note) => `Note: ${note}`)].flat().join('\n') });
}

export function startsFor(text: string, asking: Asking): Start[] {
  const { project, graph, labelOf, isForward } = asking;
  if (/^$|^:|:$/.test(text)) throw jobError(`expected PLACE or PLACE:COLUMN, not "${text}"`);
  const splits = [...text.matchAll(/:(?!\/\/)/g)].map(({ index }) => [
    text.slice(0, index),
    text.slice(index + 1),
  ]);
  const [place, column] = [...splits, [text]].find(([own]) => endsAt(own, asking).size > 0) ?? [];
  if (place === undefined) {
    const meant = text.replace(/:[^/]*$/, '');
    const known = new Set(project.ends.map((end) => labelOf(end.place)));
    throw notFound(`no job is seen to read or write ${meant}`, suggest(meant, known), [], asking);
  }
  const found = endsAt(place, asking);
  const ends = [...found.keys()];
  const starts = ends.flatMap((end): Start[] => {
    const columns =
      column === undefined
        ? graph.columnsOf(end).map((point): Start => [point, !!end.columns && !(isForward && isOpaque(end))])
        : startsOfColumn(column, end, ends, asking);
    const hasRows = column === undefined || (!isForward && columns.length > 0);
    const rows: Start[] = hasRows ? [[graph.pointOf(end, ROWS), true]] : [];
    return [...rows, ...columns].map(([point, isSure]) => [point, isSure && found.get(end)!]);
  });
  if (starts.length > 0) return starts;
  const known = new Set(ends.flatMap((end) => namesOf(end.columns!)));
  throw notFound(`no job has a column ${column} of ${place}`, suggest(column!, known), ends, asking);
}
