import { plainField } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { matchingKeys } from './columns.ts';
import { carriedLosses, derivedShape, type Link, type Loss } from './link.ts';
import type { NodeKinds } from './nodes.ts';
import type { Planner } from './planner.ts';
import { addSifting, NO_REJECTS, type Sifted } from './rejects.ts';
import type { JoinRules } from './rules.ts';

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
  right: Keyed,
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
    policy: NO_REJECTS,
  }).rows;
}
