// What a column feeds, and what it comes from, through every job of a project.
import { relative, resolve } from 'node:path';
import { jobError, suggest } from '../../../config/diagnostics.ts';
import { findProject, type ProjectChoice } from '../../../config/project.ts';
import { indexOfColumn, namesOf } from '../../../config/schema.ts';
import { showUnknowns } from '../../../config/unknown.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import { mentions, type Place } from '../../lineage/places.ts';
import { withoutDates } from '../../nights/ledger/dates.ts';
import { blindSpotsAround } from './blind-spots.ts';
import {
  type Arc,
  type End,
  Graph,
  isOpaque,
  isTarget,
  type Point,
  reach,
  type Reached,
  ROWS,
} from './graph.ts';
import { lastingKey, takesIn } from './matching.ts';
import { ProjectLineage } from './project.ts';
import type { Lineage, LineageEnd, LineageItem, LineageStep } from './types.ts';

export type LineageOptions = ProjectChoice & { signal?: AbortSignal };

/** PLACE or PLACE:COLUMN, where PLACE is a path or CONNECTION.TABLE. */
export type LineageQuestion = { from: string; to?: undefined } | { to: string; from?: undefined };

class Names {
  readonly #folders: string[];
  /** The places that each spelling stands for. */
  readonly #meanings = new Map<string, Set<string>>();

  constructor(ends: End[], projectFolder: string, folder: string) {
    this.#folders = [projectFolder, folder];
    for (const { place } of ends)
      this.#meanings.set(
        place.written,
        (this.#meanings.get(place.written) ?? new Set()).add(lastingKey(place)),
      );
  }

  /** As its job has it, unless other places are spelt so too. */
  labelOf(place: Place): string {
    const { kind, written, name, connection } = place;
    if (this.#meanings.get(written)!.size === 1) return written;
    if (kind !== 'file') return showUnknowns(`${connection}.${name}`);
    const inside = isObjectPath(name) ? name : relative(this.#folders[0], name);
    return showUnknowns(inside.startsWith('../') ? name : inside);
  }

  means(asked: string, place: Place): boolean {
    if (asked === place.written || asked === this.labelOf(place)) return true;
    if (place.kind !== 'file')
      return asked.toLowerCase() === `${place.connection}.${place.name}`.replaceAll('"', '').toLowerCase();
    const paths = isObjectPath(asked) ? [asked] : this.#folders.map((folder) => resolve(folder, asked));
    return paths.some(
      (path) =>
        path === place.name || withoutDates(path, undefined) === lastingKey(place) || takesIn(place)(path),
    );
  }
}

/** Whether a query's text names the table that was asked about. */
function mayRead({ place }: End, asked: string): boolean {
  const [connection, ...table] = asked.split('.');
  return (
    place.kind === 'query' &&
    place.connection === connection &&
    table.length > 0 &&
    mentions(place.name, table.at(-1)!)
  );
}

function startsFor(
  text: string,
  ends: End[],
  names: Names,
  graph: Graph,
  isForward: boolean,
): [Point, boolean][] {
  const endsAt = (asked: string): End[] =>
    ends.filter((end) => names.means(asked, end.place) || (isForward && mayRead(end, asked)));
  const splits = [...text.matchAll(/:/g)].map(({ index }) => [text.slice(0, index), text.slice(index + 1)]);
  const [place, column] = [...splits, [text]].find(([asked]) => endsAt(asked).length > 0) ?? [];
  if (place === undefined) {
    const meant = text.replace(/:[^/]*$/, '');
    throw jobError(`no job of the project reads or writes ${meant}`, {
      hint: suggest(meant, new Set(ends.map((end) => names.labelOf(end.place)))),
    });
  }
  const found = endsAt(place);
  const isClear = (end: End): boolean => end.columns !== undefined && !(isForward && isOpaque(end));
  const starts = found.flatMap((end): [Point, boolean][] => {
    const rows: [Point, boolean][] =
      isForward && column !== undefined ? [] : [[graph.pointOf(end, ROWS), !mayRead(end, place)]];
    if (column === undefined || !isClear(end))
      return [...rows, ...graph.columnsOf(end).map((point): [Point, boolean] => [point, isClear(end)])];
    return indexOfColumn(end.columns!, column) < 0 ? [] : [...rows, [graph.pointOf(end, column), true]];
  });
  if (starts.length > 0) return starts;
  throw jobError(`no job has a column ${column} of ${place}`, {
    hint: suggest(column!, new Set(found.flatMap((end) => namesOf(end.columns!)))),
  });
}

function itemsOf(points: Map<Point, Reached[]>, endOf: (point: Point) => LineageEnd): LineageItem[] {
  const items = new Map<string, LineageItem>();
  for (const [point, ways] of points)
    for (const { use, isSure } of ways) {
      const [end, kind] = [
        endOf(point),
        use === undefined && point.column !== ROWS ? 'value' : 'rows',
      ] as const;
      const key = JSON.stringify([end.place, end.column?.toLowerCase(), kind]);
      const item = items.get(key) ?? { ...end, kind, uses: [], isSure };
      items.set(key, {
        ...item,
        uses: [...new Set([...item.uses, use ?? []].flat())].sort(),
        isSure: item.isSure || isSure,
      });
    }
  const all = [...items.values()];
  const named = new Set(
    all.flatMap(({ place, column, isSure }) =>
      column === undefined ? [] : [`${place} ${isSure}`, `${place} false`],
    ),
  );
  // That a place has another's rows, or some of its columns, goes without saying where its columns are listed.
  return all
    .filter(
      ({ place, column, uses, isSure }) =>
        column !== undefined || uses.length > 0 || !named.has(`${place} ${isSure}`),
    )
    .sort(
      (a, b) =>
        Number(b.isSure) - Number(a.isSure) || b.kind.localeCompare(a.kind) || a.place.localeCompare(b.place),
    );
}

/** The columns that a source's column reaches, or that a target's comes from. No job is run, and no row is read. */
export async function lineage(question: LineageQuestion, options: LineageOptions = {}): Promise<Lineage> {
  const { folder = '.', env, signal } = options;
  const project = await ProjectLineage.open(findProject(folder, env), signal);
  return project.session.serve(async ({ secrets }) => {
    for (const job of project.jobs) await project.trace(job);
    const ends = project.jobs.flatMap(({ sources, targets }) => [...sources, ...targets]);
    const [graph, names] = [new Graph(project), new Names(ends, project.project.folder, resolve(folder))];
    const isForward = question.from !== undefined;
    const starts = startsFor(question.from ?? question.to, ends, names, graph, isForward);
    const { points, arcs } = reach(starts, isForward ? 'forward' : 'backward');

    const endOf = ({ end, column }: Point): LineageEnd => ({
      place: secrets.hide(names.labelOf(end.place)),
      column: typeof column === 'string' ? column : undefined,
    });
    const stepOf = ({ from, to, use, isSure }: Arc): LineageStep => ({
      from: endOf(from),
      to: endOf(to),
      job: isTarget(to.end) ? project.jobOf(to.end).bound.definition.name : undefined,
      use,
      isSure,
    });
    const asked = new Set(starts.map(([{ end }]) => end));
    const answers = new Map(
      [...points].filter(([{ end }]) => isTarget(end) === isForward && !asked.has(end)),
    );
    const steps = [...arcs].filter(({ from, to }) => from.end !== to.end).map(stepOf);
    const passed = new Set([...asked, ...[...points.keys()].map(({ end }) => end)]);
    return {
      items: itemsOf(answers, endOf),
      steps: [...new Map(steps.map((step) => [JSON.stringify(step), step])).values()].filter(
        ({ from, to, job }) => job !== undefined || JSON.stringify(from) !== JSON.stringify(to),
      ),
      blindSpots: blindSpotsAround(project, passed, isForward).map((text) =>
        showUnknowns(secrets.hide(text)),
      ),
    };
  });
}
