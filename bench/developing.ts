// How long a developer waits: for a preview of a large file, and for the lineage of a large project.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Job } from '../engine/index.ts';
import { measure, median } from './measure.ts';
import type { SizeCheck } from './sizes.ts';
import { snapshot } from './snapshots.ts';
import { accounts } from './tables.ts';

const [JOBS, CHAIN_JOBS, COLUMNS] = [1000, 10, 40];

const timeOf = (command: string[], folder: string): string =>
  `${median(Array.from({ length: 3 }, () => measure(command, folder, false))).seconds.toFixed(2)} s`;

/** Each reads what the one before it wrote, but for the first of a chain. */
function chainedJob(index: number): Job {
  const schema = Object.fromEntries(Array.from({ length: COLUMNS }, (_, at) => [`C${at}`, 'string']));
  return {
    stages: {
      IN:
        index % CHAIN_JOBS === 0
          ? { type: 'read', path: 'in.csv', schema }
          : { type: 'read', path: `${index - 1}.ds` },
      CLEAN: {
        type: 'transform',
        from: 'IN',
        where: "C1 <> ''",
        set: { C2: 'Trim(C2) : C3', C4: 'UpCase(C4)' },
      },
      FIRSTS: { type: 'dedupe', from: 'CLEAN', key: ['C0'] },
      OUT: { type: 'write', from: 'FIRSTS', path: `${index}.ds` },
    },
  };
}

export const developingChecks: SizeCheck[] = [
  {
    name: 'Developing: preview',
    run(fresh, rows) {
      const bench = fresh(rows);
      const path = snapshot(
        join(bench.folder, '..', '..', `${accounts.name}-${rows}`),
        accounts,
        rows,
        'old',
      );
      const stages: Job['stages'] = {
        IN: { type: 'read', path },
        CLEAN: { type: 'transform', from: 'IN', set: { NAME: 'UpCase(NAME)' } },
        KEYS: { type: 'keygen', from: 'CLEAN', keys: { KEY: { domain: 'ACCOUNT', of: ['ID'] } } },
      };
      writeFileSync(join(bench.folder, 'keys.yaml'), JSON.stringify({ stages }));
      const [file, link, search] = [[path], ['keys.yaml', 'KEYS'], [path, '--where', "ID = 'none'"]].map(
        (args) => timeOf(bench.command('restage', 'preview', ...args), bench.folder),
      );
      return `the file ${file}; its rows with keys ${link}; a search of it all ${search}`;
    },
  },
  {
    name: 'Developing: lineage',
    run(fresh, rows) {
      const bench = fresh(rows);
      writeFileSync(join(bench.folder, 'restage.yaml'), '{}');
      for (let index = 0; index < JOBS; index++)
        writeFileSync(join(bench.folder, `${index}.yaml`), JSON.stringify(chainedJob(index), null, 2));
      return timeOf(bench.command('restage', 'lineage', '--from', 'in.csv:C3'), bench.folder);
    },
  },
];
