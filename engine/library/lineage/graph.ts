// The columns of all of a project's sources and targets, and what leads from each to which.
import { showType } from '../../../config/data-type.ts';
import { indexOfColumn, sameName } from '../../../config/schema.ts';
import { type Use, VALUE_USES } from '../../logical/influence.ts';
import type { Source, Target } from '../../lineage/job-lineage.ts';
import { mentions } from '../../lineage/places.ts';
import type { ProjectLineage } from './project.ts';

export type End = Source | Target;

/** Beside its columns, an end has a point for its rows, and one for columns that are not known. */
export const [ROWS, ANY] = [Symbol('rows'), Symbol('any')];

export interface Point {
  end: End;
  column: string | symbol;
  forward: Arc[];
  backward: Arc[];
}

export interface Arc {
  from: Point;
  to: Point;
  use?: Use;
  isSure: boolean;
}

/** Where a search begins, and whether that surely is what was asked about. */
export type Start = [point: Point, isSure: boolean];

export const isTarget = (end: End): end is Target => 'rowInputs' in end;

export const isText = ({ text }: End): boolean => text !== undefined;

/** Whether two ends of a text file cut its records in the same places. */
export function areAlike(one: End, other: End): boolean {
  const [ones, others] = [one.columns!, other.columns!];
  if (ones.length !== others.length) return false;
  return (
    (one.text !== 'laid out' && other.text !== 'laid out') ||
    ones.every(({ name }, at) => sameName(name, others[at].name)) ||
    ones.every(({ type }, at) => showType(type) === showType(others[at].type))
  );
}

export class Graph {
  readonly #points = new Map<End, Map<string | symbol, Point>>();

  constructor({ jobs, places }: ProjectLineage) {
    for (const { sources, targets } of jobs) {
      for (const target of targets) this.#addTarget(target);
      for (const source of sources)
        for (const [target, isSure] of places.writersOf(source)) this.#addHandover(target, source, isSure);
    }
  }

  pointOf(end: End, column: string | symbol): Point {
    const points = this.#points.get(end) ?? new Map<string | symbol, Point>();
    const key = typeof column === 'string' ? column.toLowerCase() : column;
    if (!points.has(key)) this.#points.set(end, points.set(key, { end, column, forward: [], backward: [] }));
    return points.get(key)!;
  }

  columnsOf(end: End): Point[] {
    return end.columns?.map(({ name }) => this.pointOf(end, name)) ?? [this.pointOf(end, ANY)];
  }

  /** The point for a column that a read does not give, but that its `where` names. */
  unreadFilterOf(end: End, column: string): Point | undefined {
    if (!mentions(String(end.stage.options.where ?? ''), column)) return undefined;
    const point = this.pointOf(end, column);
    if (point.forward.length === 0) this.#join(point, this.pointOf(end, ROWS), true, 'filter');
    return point;
  }

  #join(from: Point, to: Point, isSure: boolean, use?: Use): void {
    const arc = { from, to, use, isSure };
    from.forward.push(arc);
    to.backward.push(arc);
  }

  /** Any column may be made of any. They meet in one point, so that the arcs stay few. */
  #joinAll(from: End, to: End): void {
    const between: Point = { end: to, column: ANY, forward: [], backward: [] };
    for (const point of this.columnsOf(from)) this.#join(point, between, false);
    for (const point of this.columnsOf(to)) this.#join(between, point, false);
  }

  #addTarget(target: Target): void {
    const rows = this.pointOf(target, ROWS);
    for (const { name, inputs } of target.columns ?? [])
      for (const { source, column, use } of inputs)
        this.#join(this.pointOf(source, column), this.pointOf(target, name), true, use);
    for (const { source, column, use } of target.rowInputs)
      this.#join(this.pointOf(source, column), rows, true, use);
    for (const source of target.sources) {
      this.#join(this.pointOf(source, ROWS), rows, true);
      if (!target.columns || !source.columns) this.#joinAll(source, target);
    }
  }

  #addHandover(target: Target, source: Source, isSure: boolean): void {
    this.#join(this.pointOf(target, ROWS), this.pointOf(source, ROWS), isSure);
    const [written, read] = [target.columns, source.columns];
    if (!written || !read || isOpaque(source)) return this.#joinAll(target, source);
    const sharesNames = read.some(({ name }) => indexOfColumn(written, name) >= 0);
    const isByName =
      target.hasNames && source.hasNames !== false && (sharesNames || source.place.kind === 'table');
    if (!isByName && !(isText(source) && areAlike(target, source))) return this.#joinAll(target, source);
    written.forEach(({ name }, index) => {
      const own = read[isByName ? indexOfColumn(read, name) : index];
      const point = own ? this.pointOf(source, own.name) : this.unreadFilterOf(source, name);
      if (point) this.#join(this.pointOf(target, name), point, isSure);
    });
  }
}

/** Whether a program stands between the place and the read's columns. */
export const isOpaque = ({ place, stage }: End): boolean =>
  place.kind === 'query' || stage.options.filter !== undefined;

export interface Reached {
  /** Set once the way has passed from values to rows. */
  use?: Use;
  isSure: boolean;
}

/** All that the starts lead to, or come from, with each way in which it is reached; and the arcs on the way. */
export function reach(
  starts: Start[],
  direction: 'forward' | 'backward',
): { points: Map<Point, Reached[]>; arcs: Set<Arc> } {
  const [points, arcs] = [new Map<Point, Reached[]>(), new Set<Arc>()];
  const queue: [Point, Reached][] = starts.map(([point, isSure]) => [point, { isSure }]);
  for (const [point, how] of queue) {
    for (const arc of point[direction]) {
      const next = direction === 'forward' ? arc.to : arc.from;
      const ofRows = VALUE_USES.includes(arc.use as 'copy') ? undefined : arc.use;
      const own = { use: how.use ?? ofRows, isSure: how.isSure && arc.isSure };
      const known = points.get(next) ?? [];
      arcs.add(arc);
      if (known.some(({ use, isSure }) => use === own.use && (isSure || !own.isSure))) continue;
      points.set(next, [...known, own]);
      queue.push([next, own]);
    }
  }
  return { points, arcs };
}
