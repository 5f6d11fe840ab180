// Runs the example from nothing over three nights, and shows what each changed.
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { makeSnapshots, MISTYPED, NIGHTS } from './make-snapshots.js';

const here = fileURLToPath(new URL('.', import.meta.url));
const restage = fileURLToPath(new URL('../../dist/restage.js', import.meta.url));
const linesOf = (file) => readFileSync(join(here, file), 'utf8').trimEnd().split('\n');

function show(file, lines) {
  console.log(`\n${file}\n${lines.map((line) => `  ${line}`).join('\n')}`);
}

for (const folder of ['src', 'work', 'out', 'state'])
  rmSync(join(here, folder), { recursive: true, force: true });
makeSnapshots(join(here, 'src'), 20_000);

for (const [night, date] of NIGHTS.entries()) {
  const command = ['run', 'IND_INFO.yaml', '--bizdate', date, ...(night === 0 ? ['--first-load'] : [])];
  console.log(`\n$ restage ${command.join(' ')}`);
  execFileSync(process.execPath, [restage, ...command], { cwd: here, stdio: 'inherit' });
}

const [, second, third] = NIGHTS;
console.log('\nWhat changed on the second night, in examples/nightly:');
for (const table of ['PARTY', 'ADDRESS', 'TEL_ADR', 'ARRANGEMENT']) {
  const [header, ...rows] = linesOf(`out/${table}_${second}`);
  show(`out/${table}_${second}`, [
    header,
    ...[...'IUD'].flatMap((flag) => rows.find((row) => row.endsWith(flag)) ?? []),
  ]);
}
console.log('\nA row that was rejected that night came back whole on the third:');
show(`work/IND_INFO_DS20_REJECTS_${second}.csv`, linesOf(`work/IND_INFO_DS20_REJECTS_${second}.csv`));
show(
  `out/PARTY_${third}`,
  linesOf(`out/PARTY_${third}`).filter((row) => row.includes(MISTYPED)),
);
