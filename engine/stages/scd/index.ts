import { jobError } from '../../../config/diagnostics.ts';
import { namesOf } from '../../../config/schema.ts';
import { callerFor } from '../../expression/checker.ts';
import { knownText } from '../../expression/formats.ts';
import type { Io } from '../../io/io.ts';
import { ChangeLog, ownLog } from '../../io/state/change-log.ts';
import { UndoLog } from '../../io/state/undo-log.ts';
import { requireDistinctNames } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, valuesOf } from '../../logical/derive.ts';
import { addDiff } from '../../logical/diff.ts';
import { type DiffOptions, requireSnapshot } from '../../logical/diff-options.ts';
import type { Link, Outputs } from '../../logical/link.ts';
import { unionAll } from '../../logical/project.ts';
import { defineStage } from '../stage.ts';
import { alignedSnapshot, type Roles, rolesOf } from './columns.ts';
import {
  beforeTheNight,
  CURRENT,
  dateIn,
  requireWhole,
  type Timeline,
  timelineOf,
  typedDimension,
  VALID_FROM,
} from './history.ts';
import { placeholdersToUndo, withPlaceholders } from './inferred.ts';
import { type ScdOptions, scdOptions } from './options.ts';
import { newVersions, oldVersions, startingRows } from './versions.ts';

const comparing = ({ dimension }: ScdOptions) =>
  ({ before: dimension, copies: false, drift: 'fail' }) as const;

/** Placeholders are left out, since a snapshot that lacks them does not delete them. */
function openVersions(io: Io, base: Link, { flag }: Roles, { width }: Timeline): Link {
  const [call, values] = [callerFor(io), valuesOf(base)];
  const isOpen = values[width + CURRENT];
  const where = flag === undefined ? isOpen : call('And', isOpen, call('Not', values[flag]));
  return derive(io, base, passedThrough(base.schema).slice(0, width), where);
}

/** What turns a copy of the dimension into `rows`. `before` is told whether the night has been sent before. */
async function planChanges(
  io: Io,
  settings: ScdOptions,
  snapshot: Link,
  rows: Link,
  before: (isRerun: boolean) => Link,
): Promise<Link> {
  const { night } = io.job;
  const key = [...settings.key, settings.validFrom];
  const versions: DiffOptions = {
    ...comparing(settings),
    after: io.name,
    key,
    keep: namesOf(rows.schema),
    duplicates: 'fail',
    deletes: true,
    maxDeletes: '100%',
  };
  const quiet = { ...io, readersOf: () => 0, provenance: { ...io.provenance, isDiff: true } };
  const log =
    night && (night.slot !== undefined || night.isStep) ? await ChangeLog.open(quiet, ownLog(io)) : undefined;
  const links = {
    before: before(log?.isRerun ?? false),
    after: { ...rows, losses: [] },
    toResend: await log?.toResend(key),
  };
  const { '': sent, spared } = addDiff(quiet, versions, links, false);
  log?.keep({ after: snapshot, sent, spared, width: rows.schema.length, key });
  return { ...sent, provenance: quiet.provenance };
}

export const scd = defineStage({
  type: 'scd',
  summary:
    'Keeps a slowly changing dimension. It reads the dimension so far and one dated snapshot, and gives the whole new dimension.',
  options: scdOptions,
  example: '{type: scd, from: NAMES, dimension: HISTORY, key: [ID], date: 2026-03-02}',
  inputs: ({ from, dimension, infer }) => [from, dimension, infer?.from],
  optionalInputs: ({ dimension }) => [dimension],
  moreOutputs: () => ['changes'],
  ignoresPartitioning: true,
  isIdempotent: true,
  takesBlanks: true,
  forgets: ['changes', 'deliveries', 'unended'],
  parts({ dimension, connection, table, key, validFrom }, name) {
    if (
      (dimension === undefined) === (table === undefined) ||
      (table === undefined) !== (connection === undefined)
    )
      throw jobError('give either dimension, or connection and table');
    if (table === undefined) return undefined;
    const place = { connection, table, drift: 'add' };
    const load = { from: `${name}.changes`, mode: 'apply', key: [...key, validFrom], create: true };
    return {
      own: { dimension: `${name}/read` },
      parts: { read: { type: 'read', ...place }, write: { type: 'write', ...place, ...load } },
    };
  },
  async plan(settings, _, io): Promise<Outputs> {
    const [today, given] = [io.input(settings.from), io.input(settings.dimension!)];
    const fault = today.blank?.refusal ?? given.blank?.refusal;
    if (fault) throw fault;
    requireSnapshot(today, settings.from, settings);
    if (today.blank) return { '': today, changes: today, reject: today };
    const { night } = io.job;
    const { duplicates, deletes, maxDeletes = deletes ? undefined : '100%', infer } = settings;
    const undoLog =
      night && (await UndoLog.open(io, given, knownText(dateIn(io, ['date'], settings.date))!, !deletes));
    const { rows: snapshot, filling } = alignedSnapshot(io, settings, today, given, undoLog);
    const roles = rolesOf(io, settings, snapshot.schema, filling);
    const timeline = timelineOf(io, settings, snapshot.schema);
    requireDistinctNames(timeline.schema, 'Give the column of the history another name.');

    requireWhole(io, given, settings.dimension!);
    const dimension = typedDimension(io, given, timeline, roles, settings.table ?? settings.dimension!);
    const [undoes, mayGoBack] = [undoLog?.undoes ?? deletes, night?.mayGoBack ?? false];
    const restored = await undoLog?.restored(dimension, [...roles.key, timeline.width + VALID_FROM]);
    const base = beforeTheNight(io, (undoes && restored) || dimension, timeline, roles, {
      undoes,
      mayGoBack,
    });
    const { '': changes, reject } = addDiff(
      io,
      { ...comparing(settings), after: settings.from, key: settings.key, duplicates, deletes, maxDeletes },
      { before: openVersions(io, base, roles, timeline), after: snapshot },
    );
    const old = oldVersions(io, base, changes, roles, timeline);
    const changed = startingRows(io, changes, roles);
    const starting = infer ? withPlaceholders(io, infer, changed, base, roles) : changed;
    const started = newVersions(io, starting, base, roles, timeline, settings);
    undoLog?.keep([old.overwritten, infer && placeholdersToUndo(io, started, roles, timeline)]);
    const rows = unionAll(io, [old.rows, started]);
    if (io.readersOf('changes') === 0) return { '': rows, reject };
    // The table itself is the copy, so it needs only what it lacks.
    const isResent = undoes && !mayGoBack && settings.table === undefined;
    const before = (isRerun: boolean): Link => (isRerun && isResent ? base : dimension);
    return { '': rows, changes: await planChanges(io, settings, snapshot, rows, before), reject };
  },
});
