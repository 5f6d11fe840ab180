// What a run shows.
import {
  breachesIn,
  formatBytes,
  instanceOf,
  type JobReport,
  type RunEvent,
  showCount,
} from '../engine/index.ts';

const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

/** The counters that the summary shows beside a stage's rows. */
const COUNTERS: Record<string, (count: number) => string> = {
  inserts: (count) => `${showCount(count)} inserted`,
  updates: (count) => `${showCount(count)} updated`,
  deletes: (count) => `${showCount(count)} deleted`,
  duplicates: (count) => `${showCount(count, 'duplicate')} dropped`,
  inferred: (count) => `${showCount(count)} inferred`,
  keysMade: (count) => showCount(count, 'new key'),
  skipped: (count) => `${showCount(count)} skipped by their bounds`,
  filtered: (count) => `${showCount(count)} filtered out`,
  rejected: (count) => `${showCount(count)} rejected`,
  passedOver: (count) => `${showCount(count, 'line')} passed over`,
};

export function showPace(seconds: number, bytesRead: number): string {
  return `${seconds.toFixed(2)} s, ${formatBytes(bytesRead)} read, ${formatBytes(bytesRead / seconds)}/s`;
}

function notesOn(counters: JobReport['stages'][string]): string {
  const notes = Object.entries(COUNTERS).flatMap(([counter, show]) =>
    counters[counter] ? show(counters[counter]) : [],
  );
  for (const [rule, breaches] of breachesIn(counters))
    if (breaches > 0) notes.push(`${showCount(breaches)} broke ${rule}`);
  return notes.join(', ');
}

function summary(job: string, { status, seconds, bytesRead, links, stages }: JobReport): string {
  const rows = Object.entries(links).flatMap(([link, count], index, all) => {
    const [stage] = link.split('.');
    const isOwn = ([other]: [string, number]): boolean => other.split('.')[0] === stage;
    const notes = all.findIndex(isOwn) === index ? notesOn(stages[stage] ?? {}) : '';
    const row = { link, count: showCount(count), notes };
    // The counters are those of all the stage's outputs.
    const standsAlone = notes !== '' && link !== stage && all.filter(isOwn).length > 1;
    return standsAlone
      ? [
          { link: stage, count: '', notes },
          { ...row, notes: '' },
        ]
      : row;
  });
  const [nameWidth, countWidth] = [
    Math.max(...rows.map(({ link }) => link.length)),
    Math.max(...rows.map(({ count }) => count.length)),
  ];
  const lines = rows.map(({ link, count, notes }) =>
    `  ${link.padEnd(nameWidth)}  ${count.padStart(countWidth)}  ${notes}`.trimEnd(),
  );
  return [
    `${job}: ${status === 'ok' ? 'done' : 'done, with warnings,'} in ${showPace(seconds, bytesRead)}`,
    ...lines,
    '',
  ].join('\n');
}

/** Draws a progress bar where stderr is a terminal, and prints warnings and, if asked, each job's summary. */
export function display(withSummary: boolean, namesJobs = false): (event: RunEvent) => void {
  const { stderr } = process;
  const clear = stderr.isTTY ? CLEAR_LINE : '';
  return (event) => {
    const instance = instanceOf(event);
    if (event.type === 'warning')
      stderr.write(
        `${clear}warning: ${namesJobs || event.invocation ? `${instance}: ` : ''}${event.message}\n`,
      );
    if (event.type === 'note') stderr.write(`${clear}${instance}: ${event.message}\n`);
    if (event.type === 'peek')
      stderr.write(clear + event.lines.map((line) => `${event.stage}: ${line}\n`).join(''));
    if (event.type === 'end') stderr.write(clear + (withSummary ? summary(instance, event.report) : ''));
    if (event.type !== 'progress' || !stderr.isTTY) return;
    const done = (event.phase - 1 + event.fraction) / event.phases;
    const bar = '█'.repeat(Math.round(done * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    const line = `${instance} ${bar} ${String(Math.round(100 * done)).padStart(3)}%  ${event.label}`;
    stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1));
  };
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}
