// Runs the manual's YAML blocks, with the files and links that they take for granted.
import { gzipSync } from 'node:zlib';
import { globSync } from 'tinyglobby';
import { check } from '../../engine/index.ts';
import { jobOptions } from '../../engine/jobs/definition.ts';
import { blocksOf, PAGES } from './docs.js';
import { copyJob, Project, read, write } from './project.js';

const DAY = '20260301';
const ROW = {
  ...{ ID: 1, CUST_NO: 'C1', NAME: 'li', BORN: 19800229, TEL: '0571/8866', TELS: '1/2', PHONE: 3 },
  ...{ ACCT: 'A', AMT: '5.00', BRANCH: 'B1', EXTRACTED_AT: 'today' },
};
const csv = (row) => `${Object.keys(row)}\n${Object.values(row)}\n`;

/** Its one member, march.csv, has a header and a row. */
const CARDS_ZIP =
  'UEsDBBQAAAAAAEotJF41aaisBQAAAAUAAAAJAAAAbWFyY2guY3N2SUQKMQpQSwECFAMUAAAAAABKLSReNWmorAUAAAAFAAAACQAAAAAAAAAAAAAAgAEAAAAAbWFyY2guY3N2UEsFBgAAAAABAAEANwAAACwAAAAAAA==';

const blocks = PAGES.flatMap(blocksOf);
const FILES = {
  'restage.yaml': { params: { DATEOLD: DAY, bizdate: DAY } },
  'table.yaml': copyJob('#TABLE#.csv', 'table.ds', { params: { TABLE: null } }),
  'AREA.yaml': blocks.find(({ file }) => file === 'AREA.yaml').text,
  'lib/cards.mjs': blocks.find(({ text }) => text.startsWith('export const functions')).text,
  'rows.csv': csv(ROW),
  'flagged.csv': csv({ ...ROW, ETL_FLAG: 'I' }),
  'orders.csv': csv({ QTY: 10, PRICE: 2.5 }),
  'changes.csv': csv({ CUST_NO: 'C1', NAME: 'BDWNOCHG', ETL_FLAG: 'U' }),
  [`customers_${DAY}.csv`]: csv(ROW),
  [`work/rejects_${DAY}.csv`]: csv(ROW),
  [`in/orders_${DAY}.csv`]: csv({ ID: 1, AMOUNT: '1200.50' }),
  'in/orders_1.csv.gz': gzipSync(`${csv(ROW)}the end\n`),
  'tx.txt': `H|${DAY}\nD|1|10.50\nT|1|10.50\n`,
  'orders.json': blocks.find(({ text }) => text.startsWith('{"data": {"orders"')).text,
  'CUSTOMER.cpy': blocks.find(({ language }) => language === 'cobol').text,
  'CUSTOMER.dat': Buffer.from('00110000c3f0f0f0f0f100000001050cf0', 'hex'),
  'PARTY.cpy': `01 PARTY. 05 SEGMENT-ID PIC X.
    05 COMPANY. 10 TITLE PIC X(2).
    05 PERSON REDEFINES COMPANY. 10 AGE PIC 99.`,
  'PARTY.dat': Buffer.from('c3c1c2d7f4f2', 'hex'),
  'accounts.schema': blocks.find(({ text }) => text.startsWith('// accounts.schema')).text,
  'accounts.dat': Buffer.from('c1f14040404040404040000001050c00000003', 'hex'),
  'clicks.jsonl': '{"id": 1, "user": {"geo": {"city": "Oslo"}}}\n',
  'cards.zip': Buffer.from(CARDS_ZIP, 'base64'),
  'in/orders.txt': `H|${DAY}\nID\n${'1\n'.repeat(1000)}T|1000\n`,
};

/** Stands for a link that a block reads and does not define. */
function sourceOf(name, output) {
  if (output) return { type: 'transform', from: 'ROWS', outputs: { [output]: {} } };
  const row = name === 'CHANGE' ? { ...ROW, ETL_FLAG: 'I' } : ROW;
  const types = Object.keys(row).map((column) => [column, column === 'AMT' ? 'decimal[9,2]' : 'string']);
  return read(row === ROW ? 'rows.csv' : 'flagged.csv', { header: true, schema: Object.fromEntries(types) });
}

/** Adds a source for each link that some stages lack, and a target for the last of them. */
function completed(stages) {
  const sources = Object.values(stages)
    .flatMap((stage) => ['from', 'before', 'after', 'inputs'].flatMap((name) => stage[name] ?? []))
    .flatMap((link) => (typeof link === 'string' ? link : Object.values(link)))
    .map((link) => link.split('.'))
    .filter(([name]) => !(name in stages))
    .map(([name, output]) => [name, sourceOf(name, output)]);
  if (sources.length > 0) return completed({ ...Object.fromEntries(sources), ...stages });
  const [last, { type, outputs = {} }] = Object.entries(stages).at(-1);
  if (type === 'write') return stages;
  return {
    ...stages,
    RESULT: write([last, ...Object.keys(outputs).slice(0, 1)].join('.'), 'result.ds'),
    ...(type === 'keygen' && { BAD: write(`${last}.reject`, 'bad.ds') }),
  };
}

/** The job of which a block shows all, some stages, some settings, or some settings of a `read`. */
export function jobOf(value) {
  if (value.stages || value.steps) return value;
  if (Object.values(value).every((stage) => stage.type)) return { stages: completed(value) };
  if (Object.keys(value).every((name) => name in jobOptions.shape))
    return { ...value, stages: completed({ IN: sourceOf() }) };
  return { stages: completed({ IN: read('absent.csv', value) }) };
}

/** Runs a job if its inputs are here, and otherwise checks it. Rejects if either fails. */
export async function tryJob(job) {
  const project = new Project({ ...FILES, 'job.yaml': job });
  if (Object.values(job.steps ?? {}).some(({ mail }) => mail))
    project.write({ 'restage.yaml': { connections: { mail: 'smtp://localhost' } } });
  await project.run({
    IN: sourceOf(),
    OUT: write('IN', 'customers.ds'),
    PARQUET: write('IN', 'orders.parquet'),
    ARROW: write('IN', 'orders.arrow'),
    HASHED: { type: 'hashfile', from: 'IN', path: 'names.hf', key: ['ID'] },
    ...(job.stages?.RATES && { RATES: write('IN', 'rates.xlsx', { sheet: 'March' }) }),
  });
  const unset = Object.entries(job.params ?? {}).filter(([, value]) => value === null);
  const params = Object.fromEntries(unset.map(([name]) => [name, DAY]));
  const options = { folder: project.folder, params, firstLoad: true, bizdate: DAY };
  const isHere = ({ path }) =>
    path.endsWith('.ds') || globSync(path.replace(/#.*?#/g, '*'), { cwd: project.folder }).length > 0;
  const canRun =
    job.stages && Object.values(job.stages).every((stage) => stage.type !== 'read' || isHere(stage));
  await (canRun ? project.run('job.yaml', options) : check('job.yaml', options));
}
