// Finds the night that a run is for: a new one, one that it runs again or resumes, or that of the sequence whose job it is.
import { resolve } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import { scheduleExpressionsIn, tellsTime } from '../../../config/schedule-parameters.ts';
import type { Secrets } from '../../../config/secrets.ts';
import type { Prepared } from '../prepare.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import {
  asDate,
  clockDate,
  dateOfSlot,
  expressionsOf,
  hasDate,
  identityOfJob,
  ownDate,
  runsOften,
  slotOf,
  valuesOf,
} from './identity.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { Member } from './membership.ts';
import { type Line, todayIn } from './order.ts';
import { hasEnded, type NightRecord } from './records.ts';

export interface Located {
  /** As a first run would record it. An undated one has no id yet. */
  night: Omit<NightRecord, 'id'> & { id?: string };
  /** Names all the tries at it. */
  key: string;
  /** Whether a date has several nights, because of the schedule. */
  runsOften: boolean;
  lines: Line[];
}

function dateOf(
  prepared: Prepared,
  options: RunOptions,
  expressions: string[],
  member?: Member,
): string | undefined {
  const [own, ...ofJobs] = prepared.given ? [prepared, ...prepared.jobs].map(ownDate) : [];
  const dates = new Set(ofJobs.filter((date) => date !== undefined));
  const isGiven = isScheduled(options);
  if (own) return own;
  if (dates.size === 1 && !isGiven) return [...dates][0];
  if (isGiven || expressions.length > 0) return clockDate(prepared.definition.clock);
  return member?.dateParameter === undefined
    ? undefined
    : asDate(prepared.parameters.get(member.dateParameter));
}

/** The operator's own options that a command for another date needs too. */
function lastingOptions(
  { params = {}, paramFile = [], invocation }: RunOptions,
  { definition }: Prepared,
  secrets: Secrets,
): string[] {
  const lasting = Object.entries(params).filter(
    ([, value]) => !hasDate(value) && !secrets.isIn(String(value)),
  );
  return [
    ...lasting.flatMap(([name, value]) => ['-p', `${name}=${value}`]),
    ...[paramFile].flat().flatMap((file) => ['--param-file', file]),
    ...(invocation === undefined ? [] : ['--invocation', invocation]),
    ...(definition.project.env ? ['--env', definition.project.env] : []),
  ];
}

export function locate(prepared: Prepared, options: RunOptions, secrets: Secrets, member?: Member): Located {
  const { definition, given, jobs } = prepared;
  const { name, file, clock, project } = definition;
  const { invocation, rowsMax, call, resumes } = options;
  const expressions = [
    ...[definition, ...jobs.map((job) => job.definition)].flatMap(expressionsOf),
    ...Object.values(options.params ?? {}).flatMap((value) =>
      secrets.isIn(String(value)) ? [] : scheduleExpressionsIn(String(value)),
    ),
  ];
  const date =
    (call ?? rowsMax)
      ? undefined
      : resumes
        ? resumes.slot && dateOfSlot(resumes.slot)
        : dateOf(prepared, options, expressions, member);
  if (date && date > todayIn(clock.zone))
    throw jobError(`the business date ${date} has not begun`, {
      hint: 'A night can be loaded on its own date at the earliest.',
    });
  const isOften = Boolean(date) && runsOften(member?.sequence ?? definition, date!);
  const isTimed = isOften || expressions.some(tellsTime) || member?.isTimed;
  const slot = resumes ? resumes.slot : date && slotOf(date, isTimed ? clock.atMs : undefined);
  const { all, lasting } = valuesOf(prepared, secrets, definition.kind === 'sequence' ? given : undefined);
  const owner = [identityOfJob(definition), invocation];
  const key = resumes?.key ?? hashOf(owner, slot, given ? all : 'unstarted', rowsMax);
  const series = hashOf(owner, lasting);
  const own = { name, series, file, options: lastingOptions(options, prepared, secrets) };
  const sequence = member && {
    ...own,
    name: member.name,
    series: member.series,
    file: resolve(project.folder, member.file),
  };
  return {
    key,
    runsOften: isOften,
    lines: sequence ? [sequence, own] : [own],
    night: {
      ...{
        id: resumes?.id ?? (slot ? key : undefined),
        key,
        name,
        invocation,
        series,
        slot: slot || undefined,
      },
      ...{ atMs: clock.atMs, zone: clock.zone, isScheduled: isScheduled(options) },
      dateOptions: Object.keys(options.params ?? {}).filter((own) => hasDate(given?.[own])),
      ...{
        params: all,
        given,
        allowed: [],
        state: 'running',
        status: 'running',
        batch: 0,
        runs: 0,
        freshTick: 0,
        jobs: [],
      },
    },
  };
}

/** The sequence's night of which a job that is run by hand is a step, if the sequence has begun it. */
export function nightAround(
  ledger: Ledger,
  { name, series }: Member,
  slot: string | undefined,
): NightRecord | undefined {
  if (slot !== undefined) {
    const nights = ledger.nightsOf(name, dateOfSlot(slot)).filter((night) => night.given && !night.isFormer);
    const own = nights.filter((night) => night.slot === slot);
    return own.find((night) => night.series === series) ?? own[0];
  }
  const [[dated], [undated]] = [ledger.nightsBackward(name), ledger.nightsBackward(name, '')];
  const latest = (undated?.batch ?? 0) > (dated?.batch ?? 0) ? undated : dated;
  return latest?.given && !latest.isFormer && !hasEnded(latest.state) ? latest : undefined;
}
