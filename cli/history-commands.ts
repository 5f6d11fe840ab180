import { type Command, Option } from 'commander';
import {
  type HistoryOptions,
  instanceOf,
  jobNameOf,
  listNights,
  listRuns,
  momentAt,
  type NightSummary,
  readLog,
  type RunRecord,
  showCount,
  showLocalTime,
  STATUSES,
  withoutYaml,
} from '../engine/index.ts';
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
  printTable([['BATCH', 'JOB', 'STATUS', 'STARTED', 'TOOK', 'USER', ''], ...rows]);
}

function printNights(nights: NightSummary[]): void {
  const varies = ({ job, date, params }: NightSummary, name: string): boolean =>
    nights.some(
      (other) =>
        other.job === job &&
        other.date === date &&
        other.runs > 0 &&
        String(other.params[name]) !== String(params[name]),
    );
  const rows = nights.map((night) => {
    const { date = 'undated', atMs, zone, state, changes, runs, batch = '', reason, allowed, params } = night;
    const time = night.date ? ' HH:mm:ss' : ' yyyy-MM-dd HH:mm:ss';
    const notes = [
      ...Object.entries(params).flatMap(([name, value]) => (varies(night, name) ? `${name}=${value}` : [])),
      ...(reason ? [reason] : []),
      ...new Set(allowed.map(({ word, user }) => `--allow ${word} by ${user}`)),
    ];
    return [
      instanceOf(night),
      date + (night.isTimed || !night.date ? momentAt(atMs, zone).toFormat(time) : ''),
      state,
      ...(['inserts', 'updates', 'deletes'] as const).map((kind) =>
        changes ? showCount(changes[kind]) : '',
      ),
      ...[runs || '', batch].map(String),
      notes.join('; '),
    ];
  });
  printTable([['JOB', 'DATE', 'STATE', 'INSERTS', 'UPDATES', 'DELETES', 'RUNS', 'BATCH', ''], ...rows]);
}

function printTable(table: string[][]): void {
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
    .option('--limit <count>', 'how many; default: 20', wholeNumber)
    .action(async (job: string | undefined, flags: Flags) => {
      const runs = await listRuns({ ...flags, job: job && withoutYaml(job) });
      if (flags.json) printJson(runs);
      else printRuns(runs);
    });

  command('nights [job]', 'list the latest nights of each job, and the scheduled ones that are missing')
    .option('--limit <count>', 'how many of each; default: 35', wholeNumber)
    .action(async (job: string | undefined, flags: Flags) => {
      const nights = await listNights({ ...flags, job: job && jobNameOf(job) });
      if (flags.json) printJson(nights);
      else printNights(nights);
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
