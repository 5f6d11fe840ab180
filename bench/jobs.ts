// Pieces of restage's jobs.
import type { Job, Stage } from '../engine/index.ts';
import type { Table } from './tables.ts';

export const written = (from: string, path = 'out.csv'): Stage => ({
  type: 'write',
  from,
  path,
  header: true,
});

export const toDataset = (path: string, dataset: string): Job => ({
  stages: { IN: { type: 'read', path }, OUT: { type: 'write', from: 'IN', path: dataset } },
});

export function cleaning(table: Table, from: string): Stage {
  const dates = table.dates.map((name) => [name, `StringToDate(${name}, '%yyyy%mm%dd')`]);
  return { type: 'transform', from, each: 'Trim(@VALUE)', set: Object.fromEntries(dates) };
}
