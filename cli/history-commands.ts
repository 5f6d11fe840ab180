import { type Command, Option } from 'commander';
import { showLocalTime } from '../config/clock.ts';
import { instanceOf, STATUSES } from '../engine/control/history/records.ts';
import { type HistoryOptions, listRuns, readLog, type RunRecord } from '../engine/index.ts';
import { withoutYaml } from '../engine/plan/definition.ts';
import { printJson } from './display.ts';
import { wholeNumber, withEnvOption } from './node-options.ts';

type Flags = HistoryOptions & { json?: boolean };

/** A log holds what commands wrote and what files held, which must not steer a terminal. */
const printable = (text: string): string =>
  text.replace(/[^\P{Cc}\n\t]/gu, (character) => JSON.stringify(character).slice(1, -1));

function printRuns(runs: RunRecord[]): void {
  const rows = runs.map((run) => [
    String(run.batch),
    instanceOf(run),
    run.status,
    showLocalTime(run.startMs),
    run.endMs === undefined ? '' : `${((run.endMs - run.startMs) / 1000).toFixed(1)} s`,
    run.user,
    run.error?.split('\n')[0] ?? (run.parent ? `step of ${run.parent}` : ''),
  ]);
  const table = [['BATCH', 'JOB', 'STATUS', 'STARTED', 'TOOK', 'USER', ''], ...rows];
  const widths = table[0].map((_, column) =>
    table.reduce((most, row) => Math.max(most, row[column].length), 0),
  );
  const lines = table.map(
    (row) =>
      `${row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('  ')
        .trimEnd()}\n`,
  );
  process.stdout.write(printable(lines.join('')));
}

export function addHistoryCommands(program: Command): void {
  const command = (usage: string, description: string): Command =>
    withEnvOption(program.command(usage).description(description)).option('--json', 'print JSON');

  command('runs [job]', "list the latest runs of this folder's project")
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--limit <count>', 'how many; unset: 20', wholeNumber)
    .action(async (job: string | undefined, flags: Flags) => {
      const runs = await listRuns({ ...flags, job: job && withoutYaml(job) });
      if (flags.json) printJson(runs);
      else printRuns(runs);
    });

  command('logs [run]', "print the log of a batch, of a job's latest run, or of the latest run").action(
    async (which: string | undefined, flags: Flags) => {
      const log = await readLog(
        /^\d+$/.test(which ?? '') ? Number(which) : which && withoutYaml(which),
        flags,
      );
      if (flags.json) return printJson(log);
      printRuns([log.run]);
      const lines = [
        ...Object.entries(log.run.params).map(([name, value]) => `${name}=${value}`),
        ...log.entries.map(
          ({ timeMs, type, message }) =>
            `${showLocalTime(timeMs)}  ${type.padEnd(7)}  ${message.replaceAll('\n', '\n    ')}`,
        ),
      ];
      process.stdout.write(printable(`\n${lines.join('\n')}\n`));
    },
  );
}
