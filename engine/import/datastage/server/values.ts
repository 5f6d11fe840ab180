// What server stages share: values are text whatever their columns say, and passive stages match columns by position.
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName } from '../../converted.ts';
import type { Block } from '../block.ts';
import type { Column } from '../columns.ts';
import type { Link, Stage } from '../design.ts';
import type { Flow, Rows } from '../flow.ts';

export const asText = ({ name }: { name: string }): Column => ({ name, type: 'string', nullable: true });

export const isNumeric = ({ type = '' }: Column): boolean => /int|decimal|float/.test(type);

export const isOn = ({ values }: Block, key: string): boolean =>
  !['', '0'].includes(values[key]?.trim() ?? '');

/** Each key that matches and is on is a gap. */
export function refuseKeys(flow: Flow, stage: Stage, record: Block, keys: RegExp): void {
  for (const key of Object.keys(record.values))
    if (keys.test(key) && isOn(record, key))
      flow.gap('property', `${stage.type} ${key}`, `the property ${key} is not supported`);
}

/** What to name the new stage after that does a stage's work for one of its links. */
export const originOf = (stage: Stage, link: Link): Stage | string =>
  stage.inputs.length + stage.outputs.length > 1 && link !== stage.inputs[0] ? link.name : stage;

/** Rows with just these columns, as text. Each takes its values from the source at its index, or else is empty. */
export function asTextColumns(
  flow: Flow,
  name: string,
  rows: Rows,
  wanted: Column[],
  sources: (Column | undefined)[],
): Rows {
  const columns = wanted.map(asText);
  const isText = (at: number): boolean => sources[at]?.type === 'string';
  const isCopy = columns.every((_, at) => isText(at));
  const isInPlace =
    columns.length === rows.columns.length &&
    columns.every(({ name: own }, at) => own === sources[at]?.name && own === rows.columns[at].name);
  const result = { link: rows.link, columns };
  if (isInPlace && isCopy) return result;
  const values = columns.flatMap(({ name: own }, at): [string, unknown][] => {
    const source = sources[at];
    if (!source) return [[own, "''"]];
    const expr = isCopy ? source.name : columnName(source.name);
    if (!isText(at)) return [[own, { expr, type: 'nullable string' }]];
    return isInPlace ? [] : [[own, expr]];
  });
  const settings = { [isInPlace ? 'set' : 'select']: Object.fromEntries(values) };
  return flow.pipe(result, name, isCopy ? 'copy' : 'transform', settings);
}

/** Rows under the names of another link's columns, as text. */
export function byPosition(flow: Flow, name: string, rows: Rows, columns: Column[]): Rows {
  if (columns.length !== rows.columns.length)
    throw jobError(`${rows.columns.length} columns come in, and ${columns.length} go out`);
  return asTextColumns(flow, name, rows, columns, rows.columns);
}

/** Whether rows can get from one stage to another. */
export function leadsTo(from: Stage, to: Stage, seen = new Set<Stage>()): boolean {
  if (seen.has(from)) return false;
  seen.add(from);
  return from === to || from.outputs.some(({ target }) => leadsTo(target, to, seen));
}
