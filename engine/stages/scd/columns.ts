// Which columns of the snapshot the dimension keeps, and what a change in each does.
import { jobError, runError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn, sameName, type Schema } from '../../../config/schema.ts';
import { constant } from '../../expression/expression.ts';
import { DRIFT_HINT } from '../../io/drift.ts';
import type { Io } from '../../io/io.ts';
import type { UndoLog } from '../../io/state/undo-log.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive } from '../../logical/derive.ts';
import type { Link } from '../../logical/link.ts';
import type { Planner } from '../../logical/planner.ts';
import { ZERO } from '../../logical/sides.ts';
import type { ScdOptions } from './options.ts';

export interface Roles {
  key: number[];
  /** A change in one of these starts a version. */
  versioned: number[];
  everyVersion: number[];
  /** The columns that are new on this date. They fill the open versions. */
  filling: number[];
  /** The column that marks a placeholder. */
  flag?: number;
}

/** The snapshot in the columns that the dimension is to have, and the names of those that are new on this date. */
export function alignedSnapshot(
  io: Io,
  settings: ScdOptions,
  snapshot: Link,
  dimension: Link,
  log: UndoLog | undefined,
): { rows: Link; filling: string[] } {
  const { validFrom, validTo, current, version, surrogate, infer } = settings;
  const isOwn = (name: string): boolean =>
    [validFrom, validTo, current, version, surrogate?.column, infer?.flag].some(
      (own) => own && sameName(own, name),
    );
  const onlyIn = (link: Link, other: Link): Schema =>
    link.schema.filter(
      ({ name }) => !dimension.blank && !isOwn(name) && indexOfColumn(other.schema, name) < 0,
    );
  const [added, absent] = [onlyIn(snapshot, dimension), onlyIn(dimension, snapshot)];
  const drift = settings.drift ?? (io.addsColumns() ? 'add' : 'fail');
  if (drift === 'fail' && added.length > 0)
    throw runError(
      `${settings.table ?? settings.dimension} lacks the column ${added[0].name}, unlike the rows to add to it`,
      {
        hint: DRIFT_HINT,
      },
    );
  const toCome = absent.filter(({ name }) => log?.isNew(name));
  const gone = absent.find(
    (field) => !toCome.includes(field) && (settings.table === undefined || log?.hasLoaded(field.name)),
  );
  if (gone)
    throw runError(
      `${settings.table ?? settings.dimension} has the column ${gone.name}, unlike the rows to add to it`,
      {
        hint: 'Give both the same columns, with a transform.',
      },
    );

  const kept = passedThrough(snapshot.schema).filter(
    ({ name }) => drift !== 'ignore' || indexOfColumn(added, name) < 0,
  );
  const filling = [...kept, ...toCome]
    .map(({ name }) => name)
    .filter((name) => indexOfColumn(added, name) >= 0 || log?.isNew(name));
  log?.takeColumns(
    kept.map(({ name }) => name),
    filling,
  );
  const more = [
    ...toCome.map(({ name, type }) => ({ name, expression: constant(null, type) })),
    ...(infer ? [{ name: infer.flag, expression: ZERO }] : []),
  ];
  const isSame = more.length === 0 && kept.length === snapshot.schema.length;
  return {
    rows: isSame ? snapshot : { ...derive(io, snapshot, [...kept, ...more]), file: snapshot.file },
    filling,
  };
}

/** With neither `type1` nor `type2`, every column starts a version. */
export function rolesOf(planner: Planner, settings: ScdOptions, schema: Schema, newNames: string[]): Roles {
  const [key, type1, type2, everyVersion] = (['key', 'type1', 'type2', 'everyVersion'] as const).map(
    (setting) =>
      settings[setting] && columnsNamed(planner, [setting], settings[setting], schema, settings.from),
  ) as [number[], number[] | undefined, number[] | undefined, number[]];
  const filling = newNames.map((name) => indexOfColumn(schema, name));
  const newKey = key.find((index) => filling.includes(index));
  if (newKey !== undefined)
    throw runError(`${schema[newKey].name} is in the key, but the dimension lacks it`);
  const flag = settings.infer && schema.length - 1;
  const versioned = allColumns(schema).filter((index) => {
    if (index === flag) return false;
    const roles = [key, [...(type1 ?? []), ...everyVersion], type2].filter((list) => list?.includes(index));
    if (roles.length > 1 || (roles.length === 0 && type1 && type2))
      throw jobError(`${schema[index].name} must be in just one of key, type1 and type2`);
    return !filling.includes(index) && (type2?.includes(index) ?? roles.length === 0);
  });
  return { key, versioned, everyVersion, filling, flag };
}
