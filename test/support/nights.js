// Small jobs and sequences for tests of nights.
import { backfill } from '../../engine/index.ts';
import { read, shell, text, write } from './project.js';

export const params = { DAY: '$bizdate' };
export const [FIRST, SECOND, THIRD] = ['20260301', '20260302', '20260303'];
export const ids = (...rows) => text(['id', ...rows]);
export const DELIVERIES = {
  [`in/${FIRST}.csv`]: ids(1),
  [`in/${SECOND}.csv`]: ids(1, 2),
  [`in/${THIRD}.csv`]: ids(1, 2, 3),
};
export const GATE = { command: shell('test ! -e closed') };
export const CHANGES = {
  IN: read('in/#DAY#.csv'),
  CHANGES: { type: 'compare', baseline: 'T', after: 'IN', key: ['id'] },
};

export const appending = (path, more) => ({
  stages: { IN: read(path), OUT: write('IN', 'log.csv', { mode: 'append' }) },
  ...more,
});
export const into = (from, table, mode, more) => ({
  type: 'write',
  from,
  connection: 'db',
  table,
  mode,
  create: true,
  ...more,
});
export const messageOf = async (project, file, options) => (await project.failure(file, options)).message;
export const nights = (project, file, from, to, more) =>
  backfill(file, { folder: project.folder, nodes: 1, from, to, firstLoad: from === FIRST, ...more });

/** Steps that follow each other. */
export function inTurn(steps, more) {
  const names = Object.keys(steps);
  return {
    steps: Object.fromEntries(
      names.map((name, index) => [name, { ...steps[name], after: names.slice(0, index).slice(-1) }]),
    ),
    ...more,
  };
}
