// A compare that also writes a page for people: the first changes of each kind, with their earlier values.
import { showType } from '../../../config/data-type.ts';
import { limits } from '../../../config/limits.ts';
import { allColumns, namesOf, sameName } from '../../../config/schema.ts';
import { writeWhole } from '../../../partitions/disk/files.ts';
import { callerFor } from '../../expression/checker.ts';
import { constant } from '../../expression/expression.ts';
import type { Io } from '../../io/io.ts';
import { derive, valuesOf } from '../../logical/derive.ts';
import type { Link } from '../../logical/link.ts';
import { project } from '../../logical/project.ts';
import { compare } from '../../stages/compare/index.ts';
import { defineStage, type StageDefinition } from '../../stages/stage.ts';
import { planShow, type ShownRow } from './show.ts';

const FLAGS = { inserts: 'I', updates: 'U', deletes: 'D' } as const;

interface ReviewedRow {
  cells: ShownRow['cells'];
  /** For an update: the earlier values, and the places of the cells that changed. */
  before: ShownRow['cells'];
  changed: number[];
}

export interface DiffReview {
  columns: { name: string; type: string }[];
  kinds: Record<keyof typeof FLAGS, { flag: string; total: number; rows: ReviewedRow[] }>;
  unchanged: number;
}

export interface ReviewPage {
  path: string;
  render(review: DiffReview): string;
}

/** The first columns of the rows that have this flag. */
function flagged(io: Io, changes: Link, flag: string, count: number): Link {
  const values = valuesOf(changes);
  const columns = changes.schema
    .slice(0, count)
    .map(({ name }, place) => ({ name, expression: values[place] }));
  return derive(io, changes, columns, callerFor(io)('=', values.at(-1)!, constant(flag)));
}

/** Its output is that of the compare. The page appears together with the job's other outputs. */
export const reviewStage = ({ path, render }: ReviewPage): StageDefinition =>
  defineStage({
    ...compare,
    type: 'review',
    async plan(settings, _, io) {
      const [before, after] = [io.input(settings.before!), io.input(settings.after)];
      const previous = namesOf((after.blank ? before : after).schema);
      const width = previous.length;
      // No column of the user's can have this suffix, as one can have _OLD.
      const options = { ...settings, previous, previousSuffix: '\0' };
      const outputs = await compare.plan(options, io, io);
      const schema = outputs[''].schema.slice(0, width);
      const among = (names: string[], name: string): boolean => names.some((own) => sameName(own, name));
      const compared = allColumns(schema).filter(
        (place) =>
          !among(settings.ignore, schema[place].name) &&
          (settings.drift === 'changed' || among(namesOf(before.schema), schema[place].name)),
      );
      const reviewed = ({ cells, unchanged }: ShownRow): ReviewedRow => {
        const earlier = cells.slice(width);
        const differs = (place: number): boolean =>
          schema[place].mask ? !unchanged.includes(place) : cells[place] !== earlier[place];
        return {
          cells: cells.slice(0, width),
          before: earlier,
          changed: earlier.length > 0 ? compared.filter(differs) : [],
        };
      };
      const rowsMax = Math.min(limits.diffPageRowsMax, Math.floor(limits.diffPageCellsMax / width));
      const kinds = Object.entries(FLAGS).map(([name, flag]) => {
        const link = flagged(io, outputs[''], flag, flag === 'U' ? 2 * width : width);
        const shown = planShow(io, link, 0, rowsMax);
        return () => [name, { flag, total: io.rowsOf(link), rows: shown.rows.map(reviewed) }];
      });
      let staged: string;
      io.target({
        path,
        planned: { schema: [], hasHeader: false },
        effect: 'replace',
        open: async (commit) => void ({ staged } = await commit.claim(path)),
        async prepare() {
          const found: DiffReview['kinds'] = Object.fromEntries(kinds.map((kind) => kind()));
          const columns = schema.map(({ name, type }) => ({ name, type: showType(type) }));
          const keys = io.rowsOf(after) - io.counted('duplicates');
          const unchanged = keys - found.inserts.total - found.updates.total;
          writeWhole(staged, render({ columns, kinds: found, unchanged }));
        },
      });
      const places = [...allColumns(schema), 2 * width];
      const usual = places.map((place) => outputs[''].schema[place]);
      return { ...outputs, '': project(io, outputs[''], usual, places) };
    },
  }) as unknown as StageDefinition;
