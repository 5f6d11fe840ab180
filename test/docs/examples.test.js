import * as fs from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { DAY, makeDelivery } from '../../examples/mainframe/make-delivery.js';
import { makeSnapshots, MISTYPED, NIGHTS } from '../../examples/nightly/make-snapshots.js';
import { Project, read, ROOT, write } from '../support/project.js';

function examples() {
  const project = new Project();
  fs.cpSync(join(ROOT, 'examples'), project.folder, {
    recursive: true,
    filter: (path) => !/examples\/[\w-]+\/(src|work|out|state)$/.test(path),
  });
  makeSnapshots(project.path('nightly/src'), 1000);
  return project;
}

async function threeNights() {
  const project = examples();
  const reports = [];
  for (const [night, DATENEW] of NIGHTS.entries()) {
    const params = { DATEOLD: NIGHTS[night - 1] ?? 'none', DATENEW };
    reports.push(
      await project.run('nightly/IND_INFO.yaml', { params, firstLoad: night === 0, nodes: night + 1 }),
    );
  }
  return { reports, table: (name, night) => project.lines(`nightly/out/${name}_${NIGHTS[night]}`).slice(1) };
}

test('the nightly example loads three nights, and a rejected row comes back whole', async () => {
  const { reports, table } = await threeNights();
  expect(reports.map(({ steps }) => steps.DS10.stages.COMPARE)).toMatchObject([
    { inserts: 1000 },
    { inserts: 10, updates: 26, deletes: 5 },
    { inserts: 10, deletes: 5 },
  ]);
  const party = (night) => table('PARTY', night).filter((line) => line.includes(MISTYPED));
  expect(party(1)).toEqual([]);
  expect(party(2)).toEqual([party(0)[0].replace('1957-08-08', '1985-12-30').replace(/I$/, 'U')]);
  expect(table('ARRANGEMENT', 1)).toContainEqual(
    expect.stringMatching(/^\d+\|\d+\|BDWNOCHG\|BDWNOCHG\|[\d.]+\|.*U$/),
  );
});

test("TELC makes a first phone an insert and a cleared one a delete, whatever the customer's flag", async () => {
  const { table } = await threeNights();
  const phonesOf = (customer, night) => {
    const [id] = table('PARTY', 0)
      .find((line) => line.includes(`C${String(customer).padStart(9, '0')}`))
      .split('|');
    return table('TEL_ADR', night)
      .filter((line) => line.startsWith(`${id}|`))
      .map((line) => line.slice(id.length + 1));
  };
  expect([phonesOf(21, 0), phonesOf(21, 1)]).toEqual([
    ['HOME|010|66000021|I', 'WORK|021|55000021|I'],
    ['HOME|0571|87000021|U'],
  ]);
  expect(phonesOf(61, 1)).toEqual(['WORK|021|56000061|I']);
  expect(phonesOf(261, 1)).toEqual(['WORK|||D']);
  expect(phonesOf(22, 2)).toEqual(['HOME|0571|87000022|I']);
  expect(phonesOf(41, 1)).toEqual(['HOME|010|66000041|D']);
  expect(phonesOf(11, 1)).toEqual([]);
});

test("the classic job writes the compare stage's change file", async () => {
  const project = examples();
  const rowsOf = (name) =>
    iconv
      .decode(fs.readFileSync(project.path(name)), 'MS936')
      .split('\n')
      .sort();
  for (const night of [1, 2]) {
    const [DATEOLD, DATENEW] = NIGHTS.slice(night - 1);
    await project.run('nightly-classic/IND_INFO_DS10CD.yaml', { params: { DATEOLD, DATENEW }, nodes: 2 });
    const [OLD, NEW] = [DATEOLD, DATENEW].map((date) =>
      read(`nightly/src/IND_INFO${date}`, { schema: 'nightly/IND_INFO.schema' }),
    );
    const COMPARE = { type: 'compare', before: 'OLD', after: 'NEW', key: ['CUST_NO'], deletes: false };
    await project.run({
      OLD,
      NEW,
      COMPARE,
      OUT: write('COMPARE', 'changes', { delimiter: '|', encoding: 'MS936', unchanged: 'BDWNOCHG' }),
    });
    expect(rowsOf('changes').length).toBeGreaterThan(30);
    expect(rowsOf(`nightly-classic/work/IND_INFO_DS10_${DATENEW}`)).toEqual(rowsOf('changes'));
  }
});

test('the mainframe example reads its accounts, and reports their totals and its reject in workbooks', async () => {
  const project = examples();
  makeDelivery(project.path('mainframe/src'));
  await project.run('mainframe/accounts.yaml', { bizdate: DAY });
  expect(project.lines(`mainframe/out/accounts_${DAY}.csv`).slice(1)).toEqual([
    'A,000101,LI WEI,1999,1250.50,1.250,2,4401,5000,4402,12000,,,B001',
    'A,000102,ANNA BERG,2011,-75.25,-0.125,0,,,,,,,B001',
    'A,000201,OMAR HADDAD,2020,9900.00,,1,5501,800,,,,,B002',
  ]);
  const sheet = async (name) => {
    await project.run({ IN: read(`mainframe/out/${name}_${DAY}.xlsx`), OUT: write('IN', `${name}.csv`) });
    return project.lines(`${name}.csv`).sort();
  };
  expect(await sheet('totals')).toEqual(['B001,2,1175.25', 'B002,1,9900']);
  expect(await sheet('rejects')).toEqual([expect.stringMatching(/,6,RATE,"the bytes d5d6d5c5 are not/)]);
});

test('the mainframe example refuses a delivery that has lost its trailer', async () => {
  const [project, TRAILER_BYTES] = [examples(), 17];
  makeDelivery(project.path('mainframe/src'));
  const path = project.path(`mainframe/src/ACCOUNTS_${DAY}.dat`);
  fs.truncateSync(path, fs.statSync(path).size - TRAILER_BYTES);
  await expect(project.run('mainframe/accounts.yaml', { bizdate: DAY })).rejects.toThrow('no TAIL record');
});
