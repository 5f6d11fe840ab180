import { Project, read, write } from './project.js';

/** A job that compares old.csv with new.csv by id. */
export const comparing = (options = {}, reading = {}, more = {}) => ({
  OLD: read('old.csv', reading),
  NEW: read('new.csv', reading),
  COMPARE: { type: 'compare', before: 'OLD', after: 'NEW', key: ['id'], ...options },
  OUT: write('COMPARE', 'out.csv', { unchanged: '=' }),
  ...more,
});

/** Every compare must give the same rows with the digest filter, without it, and past it. */
export const FILTERS = [{ digestFilter: true }, { digestFilter: false }, { digestFilter: 'bypass' }];

export const files = (before, after) => new Project({ 'old.csv': before, 'new.csv': after });
