// A mainframe's file beside the same rows as delimited text, and a large workbook.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes } from '../config/limits.ts';
import type { Job, Stage } from '../engine/index.ts';
import { written } from './jobs.ts';
import { type Measure, measure, median } from './measure.ts';
import { fingerprint } from './same-rows.ts';
import type { FreshBench, SizeCheck } from './sizes.ts';
import { snapshot } from './snapshots.ts';
import { accounts } from './tables.ts';

const COLUMNS = {
  ID: ['int32', 'S9(9) COMP'],
  KIND: ['string', 'X'],
  NAME: ['string', 'X(20)'],
  STREET: ['string', 'X(30)'],
  BRANCH: ['string', 'X(4)'],
  OPENED: ['decimal[8,0]', '9(8)'],
  VISITS: ['decimal[5,0]', 'S9(5) COMP-3'],
  CREDIT: ['decimal[11,2]', 'S9(9)V99 COMP-3'],
  INTEREST: ['decimal[11,2]', 'S9(9)V99 COMP-3'],
  AMOUNT: ['decimal[13,2]', 'S9(11)V99 COMP-3'],
};
const schema = Object.fromEntries(Object.entries(COLUMNS).map(([name, [type]]) => [name, type]));
const COPYBOOK = Object.entries(COLUMNS).map(([name, [, picture]]) => `05 ${name} PIC ${picture}.\n`);
const SHEET_ROWS = 1_000_000;

type Night = 'old' | 'new';
type Bench = ReturnType<FreshBench>;

const shown = ({ seconds, peakBytes }: Measure): string =>
  `${seconds.toFixed(2)} s, ${formatBytes(peakBytes)}`;

function asText({ folder, rows }: Bench, night: Night): Stage {
  const path = snapshot(join(folder, '..', '..', `${accounts.name}-${rows}`), accounts, rows, night);
  return { type: 'read', path, header: true, schema };
}

function convert(bench: Bench, night: Night, settings: { path: string }): Stage {
  const stages: Job['stages'] = { IN: asText(bench, night), OUT: { type: 'write', from: 'IN', ...settings } };
  measure(bench.job('convert', { stages }), bench.folder);
  return { type: 'read', ...settings };
}

function asRecords(bench: Bench, night: Night): Stage {
  writeFileSync(join(bench.folder, 'accounts.cpy'), COPYBOOK.join(''));
  const settings = { path: `${night}.dat`, schema: 'accounts.cpy', encoding: 'IBM037' };
  return convert(bench, night, settings);
}

/** With no cached digests, so that each run reads all of its files. */
function timed({ folder }: Bench, command: string[]): Measure {
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    if (name.endsWith('restage-digests')) rmSync(join(folder, name), { recursive: true });
  return measure(command, folder);
}

function besideText(name: string, stagesOf: (read: (night: Night) => Stage) => Job['stages']): SizeCheck {
  return {
    name: `Deliveries: ${name}`,
    async run(fresh, rows) {
      const bench = fresh(rows);
      const commands = [asRecords, asText].map((source) =>
        bench.job(source.name, { stages: stagesOf((night) => source(bench, night)) }),
      );
      const answers = new Set<string>();
      for (const command of commands) {
        measure(command, bench.folder);
        answers.add(await fingerprint(join(bench.folder, 'out.csv'), [], false));
      }
      if (answers.size > 1) throw new Error(`${name}: the rows of the records and of the text differ`);
      const runs = Array.from({ length: 5 }, () => commands.map((command) => timed(bench, command)));
      const [records, text] = [0, 1].map((at) => median(runs.map((both) => both[at])));
      return `EBCDIC ${shown(records)}; text ${shown(text)}; ${(text.seconds / records.seconds).toFixed(2)}x`;
    },
  };
}

export const deliveryChecks: SizeCheck[] = [
  besideText('read and write as text', (read) => ({ IN: read('old'), OUT: written('IN') })),
  besideText("each column's greatest value", (read) => ({
    IN: read('old'),
    MOST: {
      type: 'aggregate',
      from: 'IN',
      compute: Object.fromEntries(Object.keys(COLUMNS).map((name) => [name, `max(${name})`])),
    },
    OUT: written('MOST'),
  })),
  besideText('sum by branch', (read) => ({
    IN: read('old'),
    SUMS: { type: 'aggregate', from: 'IN', by: ['BRANCH'], compute: { TOTAL: 'sum(AMOUNT)' } },
    OUT: written('SUMS'),
  })),
  besideText('compare two nights', (read) => ({
    OLD: read('old'),
    NEW: read('new'),
    CHANGES: { type: 'compare', before: 'OLD', after: 'NEW', key: ['ID'] },
    OUT: written('CHANGES'),
  })),
  {
    name: 'Deliveries: a workbook to text',
    run(fresh) {
      const bench = fresh(SHEET_ROWS);
      const IN = convert(bench, 'old', { path: 'rows.xlsx' });
      return shown(measure(bench.job('sheet', { stages: { IN, OUT: written('IN') } }), bench.folder));
    },
  },
];
