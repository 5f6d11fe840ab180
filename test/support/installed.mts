// scripts/try-install.js compiles and runs this beside the installed package, where no development package is.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { diff, type Job, listDomains, openDataset, RestageError, run } from 'restage';

const folder = 'typed';
const night = (DATEOLD: string, DATENEW: string, firstLoad = false) =>
  run('IND_INFO.yaml', { folder, params: { DATEOLD, DATENEW }, firstLoad });
await night('20260228', '20260301', true);
await night('20260301', '20260302');
assert.ok((await listDomains({ folder })).some(({ keys }) => keys >= 1010));

const changes = await openDataset('typed/work/IND_INFO_DS10_20260302.ds');
assert.equal(changes.rowCount, 41);
changes.close();

// These formats load dependencies that the nightly example does not.
const copies: Job = {
  connections: { local: 'sqlite:copy.db' },
  stages: {
    IN: { type: 'read', path: 'src/IND_INFO20260301', schema: 'IND_INFO.schema' },
    PARQUET: { type: 'write', from: 'IN', path: 'copy.parquet', compression: 'zstd' },
    ARROW: { type: 'write', from: 'IN', path: 'copy.arrow' },
    TABLE: { type: 'write', from: 'IN', connection: 'local', table: 'copy', mode: 'replace', create: true },
  },
};
assert.equal((await run(copies, { folder })).links.TABLE, 1000);
assert.equal((await diff('typed/copy.parquet', 'typed/copy.arrow', { key: ['CUST_NO'] })).unchanged, 1000);

// So do these functions, a schedule and metrics.
const columns = { digest: "MD5('a')", isMatch: "RegexMatch('a', 'a+')" };
const scheduled: Job = {
  schedule: { cron: '0 0 0 * * ?', zone: 'UTC' },
  stages: {
    ROW: { type: 'generate', rows: 1, columns },
    OUT: { type: 'write', from: 'ROW', path: 'row.csv' },
  },
};
await run(scheduled, { folder, bizdate: '20260301', metricsFile: 'typed/row.prom' });
assert.equal(readFileSync('typed/row.csv', 'utf8'), '0cc175b9c0f1b6a831c399e269772661,1\n');
assert.match(readFileSync('typed/row.prom', 'utf8'), /^restage_link_rows/m);

// @ts-expect-error A sort has no such setting.
const wrong: Job = { stages: { IT: { type: 'sort', from: 'IN', by: ['ID'], descending: true } } };
await assert.rejects(run(wrong), RestageError);
