import * as z from 'zod';
import { jobError } from '../../../config/diagnostics.ts';
import { flag, names, someNames, text } from '../../../config/options.ts';
import { type Field, indexOfColumn, sameName } from '../../../config/schema.ts';
import type { Io } from '../../io/io.ts';
import { keepSnapshot, openBaseline, readSnapshot } from '../../io/state/baseline.ts';
import { chainOf } from '../../io/state/chain.ts';
import { ChangeLog, ownLog } from '../../io/state/change-log.ts';
import { refuseCutAfter } from '../../io/state/cut-guard.ts';
import { codesOption, withCodes } from '../../logical/change-codes.ts';
import { addDiff } from '../../logical/diff.ts';
import { duplicatesOption, maxDeletesOption, requireSnapshot } from '../../logical/diff-options.ts';
import { emptyLink, isEmptyLink, type Link, type Outputs } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { defineStage, maxRejects } from '../stage.ts';
import { canStream, planFirstLoad } from './first-load.ts';

const compareOptions = z.strictObject({
  before: text().optional().describe('The earlier snapshot. Required, unless there is a `baseline`.'),
  baseline: text()
    .optional()
    .describe(
      'In place of `before`: a name for the [snapshot last loaded](guides/nights.md#baselines), which restage keeps.',
    ),
  after: text().describe('The later one.'),
  key: someNames().describe('Columns that identify a row.'),
  ignore: names().default([]).describe('Columns that are not compared, and never marked as unchanged.'),
  keep: names().default([]).describe('Columns that are compared, but never marked as unchanged.'),
  deletes: flag().default(true).describe('Whether keys that are gone go out as D rows.'),
  previous: names().default([]).describe('Columns whose earlier value is added, as `COLUMN_OLD`.'),
  redo: text().optional().describe('A link of keys whose rows go out whole as U, changed or not.'),
  duplicates: duplicatesOption(),
  drift: z
    .enum(['fail', 'common', 'changed'])
    .optional()
    .describe(
      'What to do if the sides have different columns. `common` compares the shared ones. `changed` also sends rows with a value in a new column. Default: `fail`; but `changed` for a new column, if a read before it or a write after it has `drift: add`.',
    ),
  maxDeletes: maxDeletesOption(),
  copies: flag().default(false).describe('Whether rows that did not change go out too, as C.'),
  codes: codesOption.describe(
    "Writes DataStage's `change_code` in place of `ETL_FLAG`: `true` for `{copy: 0, insert: 1, delete: 2, edit: 3}`, or your own numbers.",
  ),
  maxRejects: maxRejects(),
});

/** A `standIn` takes the place of the earlier snapshot. */
export async function planCompare(
  given: z.output<typeof compareOptions>,
  planner: Planner,
  io: Io,
  standIn?: Link,
): Promise<Outputs> {
  const { night } = io.job;
  const baseline = given.baseline === undefined ? undefined : await openBaseline(io, given.baseline);
  const named = given.before === undefined ? emptyLink([], {}) : planner.input(given.before);
  const before = standIn ?? (baseline ? await readSnapshot(baseline) : named);
  const after = planner.input(given.after);
  requireSnapshot(after, given.after, given);
  const hasGrown =
    after.schema.length > before.schema.length &&
    before.schema.every(({ name }) => indexOfColumn(after.schema, name) >= 0);
  const settings = {
    ...given,
    drift: given.drift ?? (hasGrown && !before.blank && io.addsColumns() ? 'changed' : 'fail'),
  };
  // A file with no bytes at all is no snapshot, but the guard on deletes says so best.
  const refusal = before.blank?.refusal ?? ((before.blank ?? baseline) && after.blank?.refusal);
  if (refusal) throw refusal;
  const isUncompared = ({ name }: Field): boolean =>
    settings.drift !== 'fail' || settings.ignore.some((other) => sameName(name, other));
  const log = baseline ?? (night?.slot === undefined ? undefined : await ChangeLog.open(io, ownLog(io)));
  const chain = log && !baseline ? chainOf(io, log, before, after) : undefined;
  const toResend = chain?.isChained === false ? undefined : await log?.toResend(settings.key);
  const kept =
    baseline && !after.blank
      ? keepSnapshot(io, baseline, after, after.schema.filter(isUncompared))
      : undefined;
  const [unended, ...others] = before.provenance?.unended ?? [];
  if (unended && others.length === 0) refuseCutAfter(io, () => !unended(), after);
  planner.provenance.isDiff = true;
  const redo = settings.redo === undefined ? undefined : planner.input(settings.redo);
  const earlier = before.blank ? emptyLink(after.schema) : before;
  const { spared = emptyLink(after.schema), ...outputs } =
    isEmptyLink(before) && !toResend && canStream(settings, after)
      ? planFirstLoad(planner, settings, earlier, after)
      : addDiff(planner, settings, {
          before: earlier,
          after: after.blank ? { ...emptyLink(before.schema), file: after.file } : after,
          redo: redo?.blank ? undefined : redo,
          toResend,
        });
  const width = (after.blank ? before : after).schema.length;
  if (width > 0)
    log?.keep({ after, sent: outputs[''], spared, width, key: settings.key }, (kept ?? chain)?.describe, {
      copies: kept?.copies,
      isOrdered: chain?.isChained,
    });
  return settings.codes ? { ...outputs, '': withCodes(planner, outputs[''], settings.codes) } : outputs;
}

export const compare = defineStage({
  type: 'compare',
  summary: 'Finds the rows that were inserted, updated or deleted between two snapshots.',
  options: compareOptions,
  example: '{type: compare, before: NAMES, after: TODAY, key: [ID]}',
  inputs: ({ before, after, redo }) => [before, after, redo],
  optionalInputs: ({ before, redo }) => [before, redo],
  ignoresPartitioning: true,
  isIdempotent: true,
  takesBlanks: true,
  forgets: ['changes', 'deliveries', 'unended'],
  plan(settings, planner, io) {
    if ((settings.before === undefined) === (settings.baseline === undefined))
      throw jobError('give either before or baseline');
    return planCompare(settings, planner, io);
  },
});
