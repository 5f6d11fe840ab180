// Runs a stage's `example`, and shows its input and its output side by side.
import { parse } from 'yaml';
import { fenced } from './markdown.js';
import { Project, read, write } from './project.js';

const NAMED = { ID: 'int32', NAME: 'string' };

/** The links that an example may read. */
const LINKS = {
  IN: [{ ID: 'int32', AMT: 'decimal[7,2]' }, '1,5.00', '2,12.50', '1,20.00'],
  MORE: [{ ID: 'int32', AMT: 'decimal[7,2]' }, '1,7.00', '3,1.00'],
  NAMES: [NAMED, '1,Li', '3,Wang'],
  TODAY: [NAMED, '1,Lee', '2,Zhao'],
  LISTS: [{ ID: 'int32', TAGS: 'string' }, '1,"[7,9]"', '2,[]'],
  CHANGES: [{ ...NAMED, ETL_FLAG: 'string' }, '1,Lee,U', '2,Zhao,I', '3,Wang,D'],
  HISTORY: [
    { ...NAMED, VALID_FROM: 'date', VALID_TO: 'nullable date', IS_CURRENT: 'int8' },
    '1,Lee,2026-03-01,,1',
  ],
};

function linesOf(name) {
  const [schema, ...rows] = LINKS[name];
  return [Object.keys(schema).join(), ...rows];
}

function sideBySide(columns) {
  const widths = columns.map((lines) => Math.max(...lines.map(({ length }) => length)) + 4);
  const lineAt = (_, row) => columns.map((lines, at) => (lines[row] ?? '').padEnd(widths[at])).join('');
  return Array.from({ length: Math.max(...columns.map(({ length }) => length)) }, lineAt)
    .map((line) => line.trimEnd())
    .join('\n');
}

export async function exampleOf(stage) {
  const settings = parse(stage.example);
  const inputs = Object.values(settings)
    .flat()
    .filter((value) => Object.hasOwn(LINKS, value));
  const project = new Project(Object.fromEntries(inputs.map((name) => [name, linesOf(name).join('\n')])));
  const reads = inputs.map((name) => [name, read(name, { schema: LINKS[name][0], header: true })]);
  await project.run(
    { ...Object.fromEntries(reads), RESULT: settings, OUT: write('RESULT', 'out', { header: true }) },
    { firstLoad: true },
  );
  const columns = [...inputs.map((name) => [name, ...linesOf(name)]), ['RESULT', ...project.lines('out')]];
  return [fenced('yaml', `RESULT: ${stage.example}`), fenced('text', sideBySide(columns))];
}
