// dsjob -report.
import { showLocalTime } from '../../engine/index.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { onJob, type OpenJob } from './catalogue.ts';
import { ABSENT, JOB_STATUSES, print, Refusal } from './codes.ts';
import { type StageOutline, stagesOf } from './outline.ts';

const showTime = (ms?: number): string => (ms === undefined ? ABSENT : showLocalTime(ms));

function timesOf({ latest, status }: OpenJob): {
  start: string;
  end: string;
  elapsed: string;
  seconds: number;
} {
  const { startMs, endMs } = latest ?? {};
  const seconds = Math.round(
    (((status === 'running' ? Date.now() : endMs) ?? startMs ?? 0) - (startMs ?? 0)) / 1000,
  );
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) =>
    String(Math.floor(part)).padStart(2, '0'),
  );
  return { start: showTime(startMs), end: showTime(endMs), elapsed: parts.join(':'), seconds };
}

function asText(job: OpenJob, stages?: StageOutline[]): string[] {
  const { start, end, elapsed } = timesOf(job);
  const [code, , words] = JOB_STATUSES[job.status];
  const details = stages?.flatMap(({ name, rows, links }) => [
    `Stage: ${name}, ${rows} rows input`,
    `Stage start time=${start}, end time=${end}, elapsed=${elapsed}`,
    ...[...links].map(([link, count]) => `   Link: ${link}, ${count} rows`),
  ]);
  const lines = [
    `Job start time=${start}`,
    `Job end time=${end}`,
    `Job elapsed time=${elapsed}`,
    `Job status=${code} (${words})`,
  ];
  const rest = details?.length === 0 ? ['Job has no stages.'] : (details ?? []);
  return [
    '*'.repeat(50),
    `STATUS REPORT FOR JOB: ${job.instance}`,
    `Generated: ${showTime(Date.now())}`,
    ...[...lines, ...rest].map((line) => `   ${line}`),
  ];
}

function element(name: string, attributes: Record<string, unknown>, children: string[] = []): string[] {
  const escaped = (value: unknown): string =>
    String(value)
      .replace(/[^\P{Cc}\t\n\r]/gu, '\ufffd')
      .replace(/[<>&"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
  const head = [name, ...Object.entries(attributes).map(([key, value]) => `${key}="${escaped(value)}"`)].join(
    ' ',
  );
  return children.length === 0
    ? [`<${head}/>`]
    : [`<${head}>`, ...children.map((line) => `  ${line}`), `</${name}>`];
}

function asXml(job: OpenJob, stages: StageOutline[]): string[] {
  const { start, end, elapsed, seconds } = timesOf(job);
  const params = Object.entries(job.latest?.params ?? {}).flatMap(([Name, Value]) =>
    element('Param', { Name, Value }),
  );
  const components = stages.flatMap(({ name, type, links }) =>
    element(
      'Stage',
      { Name: name, StageType: type },
      [...links].flatMap(([Name, RowCount]) => element('Link', { Name, RowCount })),
    ),
  );
  const attributes = {
    Name: job.instance,
    WaveNo: job.latest?.wave ?? 0,
    Status: JOB_STATUSES[job.status][0],
  };
  const times = { StartDateTime: start, EndDateTime: end, ElapsedTime: elapsed, ElapsedSecs: seconds };
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    ...element('Job', { ...attributes, ...times }, [
      ...element('ParamSet', {}, params),
      ...element('ComponentSet', {}, components),
    ]),
  ];
}

async function report(job: OpenJob, { operands: [, , given = 'BASIC'] }: Arguments): Promise<void> {
  const level = given.toUpperCase();
  if (!['BASIC', 'DETAIL', 'XML'].includes(level))
    throw new Refusal('BADVALUE', 'The level is BASIC, DETAIL or XML.');
  const stages = level === 'BASIC' ? undefined : await stagesOf(job);
  print(level === 'XML' ? asXml(job, stages!) : asText(job, stages));
}

export const reportCommand: DashCommand = {
  names: ['-report'],
  operands: ['PROJECT', 'JOB', '[BASIC|DETAIL|XML]'],
  summary: "Prints the times and the status of a job's latest run, and beyond BASIC its rows.",
  options: {},
  run: onJob(report),
};
