import { allColumns, type Field, plainField } from '../../../config/schema.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { matchingKeys } from '../columns.ts';
import { NO_REJECTS } from '../rejects.ts';
import { planMatch } from './match.ts';
import type { ColumnSource } from './matcher.ts';

export interface Keyed {
  link: Link;
  key: number[];
  /** For messages. */
  name: string;
}

/** Every left row, followed by all the columns of the right's row for its key, or by nulls. */
export function attached(
  planner: Planner,
  left: Omit<Keyed, 'name'>,
  right: Keyed,
  isMultiple = false,
): Link {
  const [leftKey, rightKey] = matchingKeys(left.link.schema, left.key, right.link.schema, right.key);
  const columns: (Field & ColumnSource)[] = [
    ...left.link.schema.map((field, index) => ({ ...field, left: index })),
    ...allColumns(right.link.schema).map((index) => ({
      ...right.link.schema[index],
      nullable: true,
      right: index,
    })),
  ];
  return planMatch(
    planner,
    { link: left.link, key: leftKey },
    { link: { ...right.link, losses: [] }, key: rightKey },
    columns.map(plainField),
    {
      isMultiple,
      unmatchedLeft: 'keep',
      keepsUnmatchedRight: false,
      derivesMasks: false,
      columns,
      rightName: right.name,
      policy: NO_REJECTS,
    },
  ).rows;
}
