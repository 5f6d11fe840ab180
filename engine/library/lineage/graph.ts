// The columns of all of a project's sources and targets, and what leads from each to which.
import { indexOfColumn } from '../../../config/schema.ts';
import { type Use, VALUE_USES } from '../../lineage/influence.ts';
import type { Source, Target } from '../../lineage/job-lineage.ts';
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

export const isTarget = (end: End): end is Target => 'rowInputs' in end;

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
    const isByName = target.hasNames && read.some(({ name }) => indexOfColumn(written, name) >= 0);
    if (!isByName && written.length !== read.length) return this.#joinAll(target, source);
    read.forEach(({ name }, index) => {
      const own = written[isByName ? indexOfColumn(written, name) : index];
      if (own) this.#join(this.pointOf(target, own.name), this.pointOf(source, name), isSure);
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
  starts: [Point, boolean][],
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
