// The Aggregator and Sort stages of server jobs. A column counts as a number there if its link says that it is one.
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName, type Settings } from '../../converted.ts';
import { type Column, named } from '../columns.ts';
import type { Converter } from '../flow.ts';
import { columnOf, sourceName } from '../mapping.ts';
import { asTextColumns, isNumeric, isOn } from './values.ts';

const FUNCTION = /^(sum|count|min|max|avg|average|first|last)$/;

export const aggregator: Converter = (stage, flow) => {
  const [input] = stage.inputs;
  const rows = flow.rows(input);
  for (const link of stage.outputs) {
    const by = new Set<string>();
    const [compute, select]: Settings[] = [{}, {}];
    for (const column of link.columns) {
      const [, given, argument] =
        /^(\w+)\s*\(\s*(?:[^\s.()]+\.)?([^\s()]+)\s*\)$/.exec(column.derivation) ?? [];
      const kind = FUNCTION.exec(given?.toLowerCase() ?? '')?.[0].replace(/avg|average/, 'mean');
      if (!kind && (column.derivation.includes('(') || !isOn(column.record, 'Group'))) {
        flow.gap('expression', column.derivation, `${column.name} is neither grouped nor a known aggregate`);
        continue;
      }
      const source = columnOf(flow, rows, argument ?? sourceName(column));
      const isNumber =
        /sum|mean/.test(kind ?? '') ||
        (/min|max/.test(kind ?? '') && isNumeric(named(input.columns, source.name) ?? source));
      const own = kind ? `${kind}_${source.name}` : source.name;
      if (kind) compute[own] = `${kind}(${columnName(source.name)}${isNumber ? ' + 0' : ''})`;
      else by.add(own);
      select[column.name] = isNumber ? `${columnName(own)} + 0` : columnName(own);
    }
    const from = flow.add(stage, { type: 'aggregate', from: rows.link, by: [...by], compute });
    const columns = link.columns.map(({ name }) => ({ name, nullable: true }));
    flow.send(link, { link: flow.add(link.name, { type: 'transform', from, select }), columns });
  }
};

export const sort: Converter = (stage, flow) => {
  const [input] = stage.inputs;
  const [rows, properties] = [flow.rows(input), flow.properties(stage.record)];
  properties.ignore(/^(max|te?mp|trac|stable|colsep|esc)/i);
  const numbers: Record<string, unknown> = {};
  const by = (properties.get('SortSpec') ?? '').split(',').map((item) => {
    const [, name, order = 'asc'] =
      /^\s*(\S+)(?:\s+(a|asc|ascending|d|dsc|desc|descending))?\s*$/i.exec(item) ?? [];
    if (!name) throw jobError(`it cannot sort by "${item.trim()}"`);
    const column = columnOf(flow, rows, name);
    const isText = isNumeric(named(input.columns, name) ?? column) && !isNumeric(column);
    const key = isText ? `${column.name}_number` : column.name;
    if (isText) numbers[key] = { expr: `${columnName(column.name)} + 0`, type: 'nullable decimal[38,10]' };
    return /^d/i.test(order) ? `${key} desc` : key;
  });
  const added = Object.keys(numbers).map((name): Column => ({ name, nullable: true }));
  const keyed = flow.setColumns(rows, `${stage.name}_keys`, numbers);
  const sorted = flow.pipe({ link: keyed.link, columns: [...rows.columns, ...added] }, stage, 'sort', { by });
  for (const link of stage.outputs) {
    const sources = link.columns.map((column) => {
      if (/[\s(]/.test(column.derivation))
        flow.gap('expression', column.derivation, `${column.name} is not a plain column`);
      return columnOf(flow, rows, sourceName(column));
    });
    flow.send(link, asTextColumns(flow, link.name, sorted, link.columns, sources));
  }
};
