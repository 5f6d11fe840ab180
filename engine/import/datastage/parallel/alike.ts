// Links that meet in one stage, where a column is text on one and a number, date or time on another.
import { columnName } from '../../converted.ts';
import { type Column, hasName, named, schemaType } from '../columns.ts';
import type { Stage } from '../design.ts';
import type { Flow } from '../flow.ts';
import { columnOfKey } from './sorts.ts';

const isText = (type: string): boolean => type.startsWith('string');

/** Converts such columns of the later links to the first link's type: those of `key`, or else all. */
export function makeAlike(stage: Stage, flow: Flow, key?: string[]): void {
  const [first, ...others] = stage.inputs;
  const keys = key?.map(columnOfKey);
  for (const link of others) {
    const rows = flow.rows(link);
    const columns = rows.columns.map((own): Column => {
      const type = named(flow.rows(first).columns, own.name)?.type;
      if (!type || !own.type || isText(type) === isText(own.type) || (keys && !hasName(keys, own.name)))
        return own;
      return { ...own, type: isText(type) ? 'string' : type };
    });
    const changed = columns.filter((own) => !rows.columns.includes(own));
    const set = Object.fromEntries(
      changed.map((own) => [own.name, { expr: columnName(own.name), type: schemaType(own) }]),
    );
    flow.send(link, flow.setColumns({ ...rows, columns }, `${link.name}_converted`, set));
  }
}
