// What a column feeds, and what it comes from, through every job of a project.
import { resolve } from 'node:path';
import { findProject, type ProjectChoice } from '../../../config/project.ts';
import { showUnknowns } from '../../../config/unknown.ts';
import { blindSpotsAround } from './blind-spots.ts';
import { ANY, type Arc, Graph, isTarget, type Point, reach, type Reached, ROWS } from './graph.ts';
import { labelsFor } from './labels.ts';
import { ProjectLineage } from './project.ts';
import { startsFor } from './question.ts';
import type { Lineage, LineageEnd, LineageItem, LineageStep } from './types.ts';

export type LineageOptions = ProjectChoice & { signal?: AbortSignal };

/** PLACE or PLACE:COLUMN, where PLACE is a path or CONNECTION.TABLE. */
export type LineageQuestion = { from: string; to?: undefined } | { to: string; from?: undefined };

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
    const labelOf = labelsFor(
      project.ends.map(({ place }) => place),
      project.project.folder,
    );
    const [graph, isForward] = [new Graph(project), question.from !== undefined];
    const folders = [project.project.folder, resolve(folder)];
    const starts = startsFor(question.from ?? question.to, { project, graph, labelOf, folders, isForward });
    const { points, arcs } = reach(starts, isForward ? 'forward' : 'backward');

    const endOf = ({ end, column }: Point): LineageEnd => ({
      place: secrets.hide(labelOf(end.place)),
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
    const startPoints = new Set(starts.map(([point]) => point));
    // A job may write back what it reads, so the place's other columns can be in the answer.
    const isAsked = (point: Point): boolean =>
      startPoints.has(point) || (point.column === ANY && asked.has(point.end));
    const answers = new Map(
      [...points].filter(([point]) => isTarget(point.end) === isForward && !isAsked(point)),
    );
    const steps = [...arcs]
      .filter(({ from, to, use }) => from.end !== to.end || use !== undefined)
      .map(stepOf);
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
