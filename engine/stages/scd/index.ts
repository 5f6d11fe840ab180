import * as z from 'zod';
import { INT8 } from '../../../config/data-type.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { flag, names, someNames, text } from '../../../config/options.ts';
import { allColumns, namesOf } from '../../../config/schema.ts';
import { checkDomainName } from '../../../partitions/stores/key-domain.ts';
import { type Call, callerFor } from '../../expression/checker.ts';
import { asText } from '../../expression/coercion.ts';
import { constant, type Expression } from '../../expression/expression.ts';
import { knownText } from '../../expression/formats.ts';
import { ChangeLog, ownLog } from '../../io/state/change-log.ts';
import { UndoLog } from '../../io/state/undo-log.ts';
import { columnsNamed, requireDistinctNames } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, unmasked, valuesOf } from '../../logical/derive.ts';
import { addDiff } from '../../logical/diff.ts';
import { type DiffOptions, duplicatesOption, maxDeletesOption } from '../../logical/diff-options.ts';
import { leftJoin } from '../../logical/join.ts';
import { assignKeys } from '../../logical/keys.ts';
import type { Link, Outputs } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { unionAll } from '../../logical/project.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import { defineStage, maxRejects } from '../stage.ts';
import {
  beforeTheNight,
  CURRENT,
  requireWhole,
  type Timeline,
  timelineOf,
  typedDimension,
  VALID_FROM,
  VALID_TO,
} from './history.ts';

const options = z.strictObject({
  from: text().describe("The business date's snapshot."),
  dimension: text().describe('The history so far. On a first load it may be absent.'),
  key: someNames().describe('The business key.'),
  date: text().describe('The business date, as 20260301 or 2026-03-01.'),
  type1: names()
    .optional()
    .describe(
      'Columns whose change overwrites the current version. Default: those not in `type2`, if that is given.',
    ),
  type2: names()
    .optional()
    .describe('Columns whose change starts a new version. Default: those not in `type1`.'),
  deletes: flag()
    .default(true)
    .describe(
      'Whether a key that the snapshot lacks is closed. Turn it off if the input holds only changes.',
    ),
  validFrom: text().default('VALID_FROM').describe("The column of a version's first day."),
  validTo: text().default('VALID_TO').describe('The column of the day after its last.'),
  current: text().default('IS_CURRENT').describe('The column that is 1 while a version is open, and then 0.'),
  openEnd: text().optional().describe("An open version's `validTo`, such as 9999-12-31. Default: null."),
  surrogate: z
    .strictObject({ column: text(), domain: text() })
    .optional()
    .describe(
      '`{column, domain}`: adds a surrogate key for each version, made from its business key and its first day.',
    ),
  duplicates: duplicatesOption(),
  maxDeletes: maxDeletesOption(),
  maxRejects: maxRejects(),
});

type ScdOptions = z.output<typeof options>;

const [YES, NO] = [constant('1', INT8), constant('0', INT8)];

/** The columns that start a new version. With neither list, they all do. */
function versionedColumns(planner: Planner, settings: ScdOptions, { schema }: Link, key: number[]): number[] {
  const [type1, type2] = (['type1', 'type2'] as const).map(
    (setting) =>
      settings[setting] && columnsNamed(planner, [setting], settings[setting], schema, settings.from),
  );
  return allColumns(schema).filter((index) => {
    const roles = [key, type1, type2].filter((list) => list?.includes(index)).length;
    if (roles > 1 || (roles === 0 && type1 && type2))
      throw jobError(`${schema[index].name} must be in just one of key, type1 and type2`);
    return type2?.includes(index) ?? roles === 0;
  });
}

/** Of a change: whether it ends the open version, if there is one, and whether it starts another. */
function effects(
  change: Expression[],
  versioned: number[],
  call: Call,
): { ends: Expression; starts: Expression } {
  const is = (letter: string): Expression => call('=', call('NullToEmpty', change.at(-1)!), constant(letter));
  const differing = versioned.map((index) => call('Not', call('IsUnchanged', change[index])));
  const pairUp = (tests: Expression[]): Expression =>
    tests.length <= 1
      ? (tests[0] ?? NO)
      : call('Or', pairUp(tests.slice(0, tests.length >> 1)), pairUp(tests.slice(tests.length >> 1)));
  const isNewVersion = call('And', is('U'), pairUp(differing));
  return { ends: call('Or', is('D'), isNewVersion), starts: call('Or', is('I'), isNewVersion) };
}

function oldVersions(
  planner: Planner,
  base: Link,
  changes: Link,
  key: number[],
  versioned: number[],
  { width, date }: Timeline,
): { rows: Link; overwritten?: Link } {
  const call = callerFor(planner);
  const both = leftJoin(planner, { link: base, key }, { link: changes, key, name: 'the changes' });
  const [values, columns] = [valuesOf(both), passedThrough(base.schema)];
  const change = values.slice(base.schema.length);
  const isOpen = values[width + CURRENT];
  const { ends } = effects(change, versioned, call);
  const flags = derive(planner, both, [
    ...passedThrough(both.schema),
    { name: 'closes', expression: call('And', isOpen, ends) },
    {
      name: 'is overwritten',
      expression: call('And', call('And', isOpen, call('IsNotNull', change.at(-1)!)), call('Not', ends)),
    },
  ]);
  const [closes, isOverwritten] = valuesOf(flags).slice(-2);
  for (let index = 0; index < width; index++) {
    if (key.includes(index) || versioned.includes(index)) continue;
    columns[index].expression = {
      ...call('If', isOverwritten, change[index], values[index]),
      nullable: changes.schema[index].nullable,
    };
  }
  columns[width + VALID_TO].expression = call('If', closes, date, values[width + VALID_TO]);
  columns[width + CURRENT].expression = call('If', closes, NO, isOpen);
  // A version that an earlier batch of this date started gives way to the new one.
  const endsAsItBegins = call('And', closes, call('=', values[width + VALID_FROM], date));
  const rows = derive(planner, flags, columns, call('Not', endsAsItBegins));
  if (key.length + versioned.length === width) return { rows };
  const version = passedThrough(base.schema).slice(0, width + VALID_FROM + 1);
  return { rows, overwritten: derive(planner, flags, version, isOverwritten) };
}

function newVersions(
  planner: Planner,
  changes: Link,
  key: number[],
  versioned: number[],
  timeline: Timeline,
  { surrogate }: ScdOptions,
): Link {
  const call = callerFor(planner);
  const change = valuesOf(changes);
  const own = change.slice(0, -1).map((value) => unmasked(value, call));
  const values = [...own, timeline.date, timeline.openEnd, YES];
  const columns = values.map((expression, index) => ({ name: timeline.schema[index].name, expression }));
  const rows = derive(planner, changes, columns, effects(change, versioned, call).starts);
  if (!surrogate) return rows;
  planner.at(['surrogate', 'domain'], () => checkDomainName(surrogate.domain));
  const parts = [...key, timeline.width + VALID_FROM].map((index) => asText(valuesOf(rows)[index]));
  const { column: name, domain } = surrogate;
  return assignKeys(planner, rows, [{ name, domain, parts, missing: 'create' }], NO_REJECTS).rows;
}

export const scd = defineStage({
  type: 'scd',
  summary:
    'Keeps a slowly changing dimension. It reads the dimension so far and one dated snapshot, and gives the whole new dimension.',
  options,
  example: '{type: scd, from: NAMES, dimension: HISTORY, key: [ID], date: 2026-03-02}',
  inputs: ({ from, dimension }) => [from, dimension],
  optionalInputs: ({ dimension }) => [dimension],
  moreOutputs: () => ['changes'],
  ignoresPartitioning: true,
  isIdempotent: true,
  takesBlanks: true,
  forgets: ['changes', 'deliveries', 'unended'],
  async plan(settings, planner, io): Promise<Outputs> {
    const [snapshot, given] = [planner.input(settings.from), planner.input(settings.dimension)];
    const fault = snapshot.blank?.refusal ?? given.blank?.refusal;
    if (fault) throw fault;
    if (snapshot.blank) return { '': snapshot, changes: snapshot, reject: snapshot };
    const key = columnsNamed(planner, ['key'], settings.key, snapshot.schema, settings.from);
    const versioned = versionedColumns(planner, settings, snapshot, key);
    const timeline = timelineOf(planner, settings, snapshot.schema);
    requireDistinctNames(timeline.schema, 'Give the column of the history another name.');

    requireWhole(planner, given, settings.dimension);
    const dimension = typedDimension(planner, given, timeline, settings.dimension);
    const { night } = io.job;
    const mayGoBack = night?.mayGoBack ?? false;
    const undoLog = night && (await UndoLog.open(io, given, knownText(timeline.date)!, !settings.deletes));
    const undoes = undoLog?.undoes ?? settings.deletes;
    const restored = await undoLog?.restored(dimension, [...key, timeline.width + VALID_FROM]);
    const base = beforeTheNight(planner, (undoes && restored) || dimension, timeline, { undoes, mayGoBack });
    const isCurrent = valuesOf(base)[timeline.width + CURRENT];
    const open = derive(planner, base, passedThrough(base.schema).slice(0, timeline.width), isCurrent);
    const { duplicates, deletes, maxDeletes = deletes ? undefined : '100%' } = settings;
    const usual = { before: settings.dimension, copies: false, drift: 'fail' } as const;
    const comparing = { ...usual, after: settings.from, key: settings.key, duplicates, deletes, maxDeletes };
    const { '': changes, reject } = addDiff(planner, comparing, { before: open, after: snapshot });
    const old = oldVersions(planner, base, changes, key, versioned, timeline);
    undoLog?.keep(old.overwritten);
    const rows = unionAll(planner, [
      old.rows,
      newVersions(planner, changes, key, versioned, timeline, settings),
    ]);
    if (planner.readersOf('changes') === 0) return { '': rows, reject };
    const versionKey = [...settings.key, settings.validFrom];
    const versions: DiffOptions = {
      ...usual,
      after: planner.name,
      key: versionKey,
      keep: namesOf(rows.schema),
      duplicates: 'fail',
      deletes: true,
      maxDeletes: '100%',
    };
    const quiet = { ...io, readersOf: () => 0, provenance: { ...planner.provenance, isDiff: true } };
    const log =
      night && (night.slot !== undefined || night.isStep)
        ? await ChangeLog.open(quiet, ownLog(io))
        : undefined;
    const links = {
      before: log?.isRerun && undoes && !mayGoBack ? base : dimension,
      after: { ...rows, losses: [] },
      toResend: await log?.toResend(versionKey),
    };
    const { '': sent, spared } = addDiff(quiet, versions, links, false);
    log?.keep({ after: snapshot, sent, spared, width: rows.schema.length, key: versionKey });
    return { '': rows, changes: { ...sent, provenance: quiet.provenance }, reject };
  },
});
