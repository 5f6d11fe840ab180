import * as fs from 'node:fs';
import { Project, range, read, text, write } from './project.js';

export const SCHEMA = { id: 'int32', name: 'nullable string' };
export const loading = (path = 'a.ds', more = {}) => ({
  IN: read('in.csv', { schema: SCHEMA, nulls: '' }),
  OUT: write('IN', path, more),
});
export const node = (name, more = '', disks = `resource disk "${name}" {}`) =>
  `node "${name}" { ${more} ${disks} resource scratchdisk "scratch" {} }`;

/** A project with two nodes, and a dataset of ids from 0. */
export async function loaded(rows = 6, more = { partitioning: { modulus: 'id' } }) {
  const project = new Project({
    'in.csv': text(range(rows, (id) => `${id},${id === 1 ? '' : `n${id}`}`)),
    'config.apt': `{ ${node('d1')} ${node('d2')} }`,
  });
  for (const folder of ['d1', 'd2', 'd3', 'scratch']) fs.mkdirSync(project.path(folder));
  const run = (stages, options) => project.run(stages, { config: project.path('config.apt'), ...options });
  await run(loading('a.ds', more));
  const orchadmin = (...args) => project.command('orchadmin', args);
  const describe = (path = 'a.ds') => JSON.parse(orchadmin('describe', '-json', path).stdout);
  return {
    project,
    run,
    orchadmin,
    describe,
    data: () => project.files().filter((name) => name.endsWith('.arrow')),
  };
}
