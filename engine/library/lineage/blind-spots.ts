// What an answer about lineage may lack, because it cannot be seen through.
import { basename } from 'node:path';
import { showCount } from '../../../config/diagnostics.ts';
import type { Source } from '../../lineage/job-lineage.ts';
import { mentions, type Place } from '../../lineage/places.ts';
import { type End, isTarget } from './graph.ts';
import { isNameless } from './matching.ts';
import type { ProjectLineage } from './project.ts';

const NAMED_MAX = 5;

const some = (names: string[]): string =>
  [...new Set(names)].slice(0, NAMED_MAX).join(', ') + (new Set(names).size > NAMED_MAX ? ' and others' : '');

const shortName = ({ kind, name }: Place): string =>
  kind === 'file' ? basename(name) : name.split('.').at(-1)!;

/** What a server answered. A file's message is left out, since it may quote a row. */
const whyUnknown = ({ place, reason }: Source): string =>
  reason && place.kind !== 'file' ? ` (${reason.split(';')[0]})` : '';

/** `passed` has the sources and targets on the way. */
export function blindSpotsAround(project: ProjectLineage, passed: Set<End>, isForward: boolean): string[] {
  const spots = new Set(project.blindSpots);
  const nameOf = (end: End): string => `${project.jobOf(end).bound.definition.name}/${end.stage.name}`;
  const all = project.ends;

  for (const end of passed) {
    const { mistake, bound } = project.jobOf(end);
    if (mistake)
      spots.add(`${bound.definition.name} cannot be planned, so its columns are not followed: ${mistake}`);
    if (end.place.kind === 'query') spots.add(`${nameOf(end)} reads a query, whose SQL is not followed`);
    if (!isForward && end.stage.options.where !== undefined)
      spots.add(`the where of ${nameOf(end)} is SQL, and may name other columns and tables`);
    if (end.stage.options.each)
      spots.add(
        `${nameOf(end)} writes by its own SQL, so its columns are the link's, and may not be the table's`,
      );
    if (end.stage.options.filter) spots.add(`${nameOf(end)} reads through a command, which is not followed`);
    if (mistake || !isTarget(end)) continue;
    const unknown = end.sources.filter(({ columns }) => !columns);
    if (!end.columns && unknown.length === 0)
      spots.add(`the columns of ${nameOf(end)} depend on a value that only a run can tell`);
    for (const source of unknown)
      spots.add(
        `the columns of ${source.place.written} are not known${whyUnknown(source)}. Give ${nameOf(source)} a schema`,
      );
  }

  const places = [...passed].map(({ place }) => place).filter(({ kind }) => kind !== 'query');
  const servers = new Set(
    [...passed].flatMap(({ place }) => (['table', 'query'].includes(place.kind) ? place.server : [])),
  );
  const hasSql = ({ place, stage: { options } }: End): boolean =>
    (options.before ?? options.after ?? options.each) !== undefined ||
    (isForward && (place.kind === 'query' || mentions(String(options.where), 'select')));
  const withSql = all.filter(
    (end) => servers.has(end.place.server) && hasSql(end) && !(end.place.kind === 'query' && passed.has(end)),
  );
  const verb = isForward ? 'read' : 'write';
  if (withSql.length > 0)
    spots.add(`the SQL of ${some(withSql.map(nameOf))} is not followed, and may ${verb} these tables`);
  const running = project.jobs.flatMap(({ bound: { definition } }) =>
    definition.settings.sql ? definition.name : [],
  );
  if (servers.size > 0 && running.length > 0)
    spots.add(`the sql of ${some(running)} is not followed, and may ${verb} these tables`);
  if (servers.size > 0) spots.add("the database's own views and triggers are not followed");

  const nameless = all.filter(
    (end) => isTarget(end) !== isForward && isNameless(end.place) && !passed.has(end),
  );
  if (nameless.length > 0) spots.add(`only a run can tell what ${some(nameless.map(nameOf))} may ${verb}`);

  const names = [...new Set(places.map(shortName))];
  const others = project.commands.filter(({ definition, words }) => {
    const named = names.filter((name) => words.some((word) => word.includes(name) && mentions(word, name)));
    if (named.length > 0)
      spots.add(`a command of ${definition.name} names ${some(named)}, and is not followed: ${words[0]}`);
    return named.length === 0;
  });
  if (others.length > 0)
    spots.add(
      `${showCount(others.length, 'command')}, in ${some(others.map(({ definition }) => definition.name))}, may ${verb} anything, and cannot be followed`,
    );
  return [...spots];
}
