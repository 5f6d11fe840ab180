// The first rows of a job's link, of a file or of a table.
import { jobError, showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { Checker } from '../../expression/checker.ts';
import type { Io } from '../../io/io.ts';
import type { Definition } from '../../jobs/definition.ts';
import { linkName, type StageList } from '../../jobs/stage-list.ts';
import { passedThrough, scopeOf } from '../../logical/derivations.ts';
import { deriveOrReject } from '../../logical/derive.ts';
import type { Link } from '../../logical/link.ts';
import { definitionAt } from '../../nights/prepare.ts';
import { builtInJob } from '../built-in-job.ts';
import type { Job } from '../run.ts';
import type { SchemaSource } from '../schema.ts';
import { type Collected, planCollect, planShow, type Shown } from '../stages/show.ts';
import { look, type LookOptions } from './look.ts';
import { linkRows, PROBE } from './probe.ts';
import type { LinkRows, PreviewResult } from './types.ts';

export interface PreviewOptions extends LookOptions {
  /** How many rows to give. Default: 10, or 1 with `trace`. */
  limit?: number;
  /** An expression that the rows must meet. */
  where?: string;
  /** Also gives those rows at each link on their way. */
  trace?: boolean;
}

const USUAL_ROWS = 10;
/** On the way, one row may be many: the members of a group, say. */
const TRACED_ROWS_MAX = 20;

/** A row for which the condition cannot be worked out does not meet it. */
function firstRows(io: Io, link: Link, name: string, end: number, where?: string): Collected {
  if (where === undefined || link.blank) return planShow(io, link, 0, end, { isWhole: true });
  const columns = passedThrough(link.schema);
  const condition = new Checker(io).checkCondition(where, [], scopeOf(columns, name));
  const { rows } = deriveOrReject(io, link, { stage: PROBE, isWired: true, columns: [] }, columns, condition);
  return planShow(io, rows, 0, end, { isWhole: true });
}

/** The links that lead to one, and the others that the job reads of the same stages: a row may have left by those. */
function linksBefore(list: StageList, link: string): string[] {
  const last = list.endOfPath(link)!;
  const read = [...list.stages.values()].flatMap((stage) => list.endsReadBy(stage));
  const names = list
    .leadingTo(last[0])
    .flatMap(({ name }) => read.filter(([stage]) => stage === name).map(linkName));
  return [...new Set(names)].filter((name) => name !== linkName(last));
}

/** The stages on the way to a link whose rows are later put into groups. */
function stagesBeforeGroups(list: StageList, link: string): Set<string> {
  const groupers = list
    .leadingTo(list.endOfPath(link)![0])
    .filter(({ type, options }) => type.type === 'aggregate' || options.toColumns);
  return new Set(groupers.flatMap(({ name }) => list.leadingTo(name).slice(0, -1)).map(({ name }) => name));
}

/**
 * Rows are followed by their places in the input files. If none reaches the last link, those are followed that met the
 * condition at the latest link where any did.
 */
function planTrace(io: Io, links: string[], found: Collected, limit: number, where?: string) {
  const meeting = links.map((name) =>
    where === undefined
      ? undefined
      : orUndefined(() => firstRows(io, io.input(name), name, TRACED_ROWS_MAX, where)),
  );
  const searches = [...meeting.filter((own) => own !== undefined), found];
  const choose = () => ({
    origins: (searches.findLast(({ rows }) => rows.length > 0)?.origins ?? [])
      .slice(0, limit)
      .filter((origin) => origin >= 0),
    rowsMax: Math.max(limit, TRACED_ROWS_MAX),
    isWhole: true,
  });
  const after = searches.flatMap((search) => search.links);
  return links.map((name, index) => ({
    name,
    followed: planCollect(io, io.input(name), choose, after),
    meeting: meeting[index],
  }));
}

async function previewLink(definition: Definition, link: string, options: PreviewOptions) {
  const { where, trace = false, limit = trace ? 1 : USUAL_ROWS } = options;
  if (!Number.isInteger(limit) || limit < 0 || limit > limits.previewRowsMax)
    throw jobError(`a preview has from 0 to ${showCount(limits.previewRowsMax)} rows`);
  const { seen, list, warnings, rejected, hideSecrets } = await look(definition, options, (stages) => {
    const before = trace ? linksBefore(stages, link) : [];
    return {
      links: [...before, link],
      plan(io) {
        const { blank } = io.input(link);
        if (blank?.refusal) throw blank.refusal;
        const found = firstRows(io, io.input(link), link, limit, where);
        return { found, onTheWay: planTrace(io, before, found, limit, where) };
      },
      isEnough: ({ found }) => found.rows.length === limit,
    };
  });
  const rowsOf = (name: string, shown: Shown): LinkRows => linkRows(list, name, shown, hideSecrets);
  if (rejected(PROBE) > 0 && !trace)
    warnings.push(
      `the condition could not be worked out for ${showCount(rejected(PROBE), 'row')}, which it does not match`,
    );
  const grouped = stagesBeforeGroups(list, link);
  const traced = seen.onTheWay.map(({ name, followed, meeting }) => {
    // A group has the place of only one of its members.
    const isFollowed =
      !meeting?.rows.length || (followed.rows.length > 0 && !grouped.has(list.endOfPath(name)![0]));
    return { ...rowsOf(name, isFollowed ? followed : meeting!), isFollowed };
  });
  const result: PreviewResult = { ...rowsOf(link, seen.found), ...(trace && { trace: traced }), warnings };
  return { result, rejected };
}

/** The first rows of a link, as a run with these options would have them. Nothing is written. */
export async function preview(
  job: string | Job,
  link: string,
  options: PreviewOptions = {},
): Promise<PreviewResult> {
  return (await previewLink(definitionAt(job, options), link, options)).result;
}

/** The first rows of a file or a table, given by the settings of a `read`. It passes over malformed records, and warns of them; but if all are, it fails with the first. */
export async function previewData(
  source: SchemaSource,
  options: PreviewOptions = {},
): Promise<PreviewResult> {
  const stages = { IN: { type: 'read', ...source }, BAD: { type: 'peek', from: 'IN.reject' } };
  const { result, rejected } = await previewLink(builtInJob('preview', stages, options), 'IN', {
    ...options,
    trace: false,
  });
  if (rejected('IN') > 0 && result.rows.length === 0 && options.where === undefined)
    await previewLink(builtInJob('preview', { IN: stages.IN }, options), 'IN', { ...options, trace: false });
  if (rejected('IN') > 0)
    result.warnings.push(`at least ${showCount(rejected('IN'), 'record')} could not be read as rows`);
  return { ...result, link: String(source.path ?? source.table ?? source.topic ?? 'query') };
}
