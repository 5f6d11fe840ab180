import { plainField } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { callerFor } from '../expression/checker.ts';
import { matchingKeys } from './columns.ts';
import { passedThrough } from './derivations.ts';
import { derive, valuesOf } from './derive.ts';
import { carriedLosses, derivedShape, type Link, type Loss } from './link.ts';
import type { NodeKinds } from './nodes.ts';
import type { Planner } from './planner.ts';
import { project } from './project.ts';
import { addSifting, NO_REJECTS, type Sifted } from './rejects.ts';
import type { JoinRules } from './rules.ts';
import { ONE } from './sides.ts';

export interface Keyed {
  link: Link;
  key: number[];
  /** For messages. */
  name: string;
}

/** The right rows that the join lost. A left row may go missing with the right row that it needed. */
function rightLosses(right: Link, { keys: [left, { columns: rightKey }], rules }: NodeKinds['join']): Loss[] {
  if (rules.derivesMasks && rules.unmatchedLeft !== 'drop') return [];
  const sources = rules.columns.map((column) => {
    const part = left.columns.indexOf(column.left!);
    // The two sides may spell a caseless key differently.
    return left.caseless?.[part] ? undefined : (column.right ?? rightKey[part]);
  });
  return carriedLosses(right, sources);
}

export function addJoin(
  planner: Planner,
  [left, right]: [Link, Link],
  keys: [Key, Key],
  rules: JoinRules,
): Sifted {
  const sources = rules.columns.map((column) => column.left);
  const shape = derivedShape(left, rules.columns.map(plainField), sources);
  shape.losses!.push(...rightLosses(right, { keys, rules }));
  if (rules.keepsUnmatchedRight) shape.sortedBy = undefined;
  return addSifting(planner, { kind: 'join', keys, rules }, [left, right], shape, rules.policy);
}

/** Every left row, followed by all the columns of the right's row for its key, or by nulls. */
export function leftJoin(
  planner: Planner,
  left: Omit<Keyed, 'name'>,
  right: Keyed & Pick<JoinRules, 'mayRepeat'>,
  isMultiple = false,
): Link {
  const keys = matchingKeys(left.link.schema, left.key, right.link.schema, right.key);
  return addJoin(planner, [left.link, { ...right.link, losses: [] }], keys, {
    isMultiple,
    unmatchedLeft: 'keep',
    keepsUnmatchedRight: false,
    derivesMasks: false,
    columns: [
      ...left.link.schema.map((field, index) => ({ ...field, left: index })),
      ...right.link.schema.map((field, index) => ({ ...field, nullable: true, right: index })),
    ],
    rightName: right.name,
    mayRepeat: right.mayRepeat,
    policy: NO_REJECTS,
  }).rows;
}

/** Adds a last column that is 1 where the right has the row's key, and null elsewhere. */
export function markMatches(planner: Planner, left: Omit<Keyed, 'name'>, right: Keyed): Link {
  const keys = right.key.map((index) => passedThrough(right.link.schema)[index]);
  const link = derive(planner, right.link, [...keys, { name: 'is matched', expression: ONE }]);
  const both = leftJoin(planner, left, { ...right, link, key: [...keys.keys()], mayRepeat: true });
  const kept = [...left.link.schema.keys(), both.schema.length - 1];
  return project(
    planner,
    both,
    kept.map((index) => both.schema[index]),
    kept,
  );
}

/** The left rows whose keys the right lacks. */
export function withoutMatches(planner: Planner, left: Omit<Keyed, 'name'>, right: Keyed): Link {
  const marked = markMatches(planner, left, right);
  const isAlone = callerFor(planner)('IsNull', valuesOf(marked).at(-1)!);
  return derive(planner, marked, passedThrough(left.link.schema), isAlone);
}
