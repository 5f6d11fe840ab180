// Finds the night that a run is for: a new one, one that it runs again or resumes, or that of the sequence whose job it is.
import { resolve } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import { scheduleExpressionsIn, tellsTime } from '../../../config/schedule-parameters.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { timetableOf } from '../../jobs/cron.ts';
import type { Prepared } from '../prepare.ts';
import { isScheduled, type RunOptions } from '../run-options.ts';
import {
  asDate,
  clockDate,
  clockImpliedBy,
  dateOfSlot,
  hasDate,
  ownDate,
  runsOften,
  slotOf,
  roundedTime,
  todayIn,
} from './dates.ts';
import { expressionsOf } from './declarations.ts';
import { identityOfJob, identityOfValues, valuesOf } from './identity.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { Member } from './membership.ts';
import type { SeriesCommand } from './order.ts';
import { hasEnded, type NightRecord } from './records.ts';

/** Of a sequence's dated nights, and of its undated ones, so many are looked at for a job that is run by hand. */
const RECENT_NIGHTS = 40;

export interface Located {
  /** As a first run would record it. An undated one has no id yet. */
  night: Omit<NightRecord, 'id'> & { id?: string };
  /** Whether a date has several nights, because of the schedule. */
  runsOften: boolean;
  commands: SeriesCommand[];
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

function timeOf(
  { definition }: Prepared,
  expressions: string[],
  isOften: boolean,
  member?: Member,
): number | undefined {
  const { clock } = definition;
  if (!expressions.some(tellsTime)) return isOften || member?.isTimed ? clock.atMs : undefined;
  if (!isOften) return roundedTime(clock, expressions);
  // Between two scheduled times, the same values make the same night as the earlier time had.
  return timetableOf(member?.sequence ?? definition)!.before(clock.atMs + 1);
}

/** The operator's own options that a command for another date needs too. */
function lastingOptions(
  { params = {}, paramFile = [], invocation }: RunOptions,
  { definition }: Prepared,
  secrets: Secrets,
  slot: string | undefined,
): string[] {
  const lasting = Object.entries(params).filter(
    ([, value]) => !hasDate(value, slot) && !secrets.isIn(String(value)),
  );
  return [
    ...lasting.flatMap(([name, value]) => ['-p', `${name}=${value}`]),
    ...[paramFile].flat().flatMap((file) => ['--param-file', file]),
    ...(invocation === undefined ? [] : ['--invocation', invocation]),
    ...(definition.project.env ? ['--env', definition.project.env] : []),
  ];
}

export function locate(asked: Prepared, options: RunOptions, secrets: Secrets, member?: Member): Located {
  const told = asked.given && !isScheduled(options) ? clockImpliedBy(asked) : undefined;
  const prepared = told ? { ...asked, definition: { ...asked.definition, clock: told } } : asked;
  const { definition, given, jobs } = prepared;
  const { name, file, clock, project } = definition;
  const { invocation, rowsMax, call, resumes, params: typed = {} } = options;
  const expressions = [
    ...[definition, ...jobs.map((job) => job.definition)].flatMap(expressionsOf),
    ...Object.values(typed).flatMap((value) =>
      secrets.isIn(String(value)) ? [] : scheduleExpressionsIn(String(value)),
    ),
  ];
  let date = resumes?.slot && dateOfSlot(resumes.slot);
  if (!resumes && !call && !rowsMax) date = dateOf(prepared, options, expressions, member);
  if (date && date > todayIn(clock.zone))
    throw jobError(`the business date ${date} has not begun`, {
      hint: 'A night can be loaded on its own date at the earliest.',
    });
  const isOften = date !== undefined && runsOften(member?.sequence ?? definition, date);
  const slot = resumes ? resumes.slot : date && slotOf(date, timeOf(prepared, expressions, isOften, member));
  const params = { ...(definition.kind === 'sequence' && given), ...valuesOf(prepared, secrets) };
  const [job, identity] = [identityOfJob(definition), identityOfValues(prepared, params, slot)];
  const key = resumes?.key ?? hashOf(job, invocation, slot, given ? identity.night : 'unstarted', rowsMax);
  const series = hashOf(job, invocation, identity.series);
  const own = { name, series, file, options: lastingOptions(options, prepared, secrets, slot) };
  const ofSequence = member && {
    ...own,
    name: member.name,
    series: member.series,
    file: resolve(project.folder, member.file),
  };
  const night: Located['night'] = {
    id: resumes?.id ?? (slot && key),
    key,
    name,
    job,
    invocation,
    series,
    slot,
    atMs: clock.atMs,
    zone: clock.zone,
    isScheduled: isScheduled(options),
    params,
    given,
    dateOptions: Object.keys(typed).filter((option) => hasDate(given?.[option], slot)),
    allowed: [],
    state: 'running',
    status: 'running',
    batch: 0,
    runs: 0,
    freshTick: 0,
    jobs: [],
  };
  return { night, runsOften: isOften, commands: ofSequence ? [ofSequence, own] : [own] };
}

/** The sequence's night of which a job that is run by hand is a step, if the sequence has begun it. */
export function nightAround(
  ledger: Ledger,
  member: Member,
  job: Prepared,
  { slot, params }: Located['night'],
): NightRecord | undefined {
  const isBegun = (night: NightRecord): boolean =>
    night.job === member.file && night.given !== undefined && !night.isLegacy;
  const agrees = (night: NightRecord): boolean =>
    Object.entries(params).every(([name, value]) => String(night.params[name] ?? value) === String(value));
  const latestAmong = (nights: NightRecord[]): NightRecord | undefined =>
    nights.sort((a, b) => b.batch - a.batch).find((night) => isBegun(night) && agrees(night));
  if (slot !== undefined) return latestAmong([...ledger.nightsBackward(member.name, slot)]);
  const latest = latestAmong(ledger.recentNights(member.name, RECENT_NIGHTS));
  if (!latest || !hasEnded(latest.state)) return latest;
  // An undated night that has ended is over, but a dated one keeps what its jobs did.
  const work =
    latest.slot &&
    hashOf(identityOfJob(job.definition), latest.slot, identityOfValues(job, params, latest.slot).night);
  return work && ledger.work(work) ? latest : undefined;
}
