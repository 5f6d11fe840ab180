import { STRING } from '../../config/data-type.ts';
import { indexOfColumn, type Schema } from '../../config/schema.ts';
import { derivedShape, type Link, type LinkShape } from './link.ts';
import type { Details, ColumnSources } from './nodes.ts';
import type { Planner } from './planner.ts';
import type { RejectPolicy } from './rules.ts';

export const REJECT_COLUMNS = ['reject_column', 'reject_reason'];

/** For a node whose stage has no reject link. */
export const NO_REJECTS: RejectPolicy = { isWired: false, columns: [] };

export function rejectPolicy(planner: Planner, schema: Schema = []): RejectPolicy {
  const earlier = REJECT_COLUMNS.map((name) => indexOfColumn(schema, name));
  const columns = [...schema.keys()].filter((index) => !earlier.includes(index));
  return { stage: planner.name, isWired: planner.readersOf('reject') > 0, most: planner.maxRejects, columns };
}

export function rejectShape(input: Link, { columns }: RejectPolicy): LinkShape {
  const added = REJECT_COLUMNS.map((name) => ({ name, type: STRING, nullable: false }));
  const schema = [...columns.map((index) => input.schema[index]), ...added];
  return { ...derivedShape(input, schema, [...columns, undefined, undefined]), losses: [] };
}

export interface Sifted {
  rows: Link;
  reject: Link;
}

/** Notes on a node's output that its rejected rows are missing from it. */
export function withLoss(output: Link, reject: Link, policy: RejectPolicy, sources: ColumnSources): Link {
  if (!policy.isWired) return output;
  const columns = sources.map((source) =>
    policy.columns.includes(source!) ? policy.columns.indexOf(source!) : undefined,
  );
  return { ...output, losses: [...output.losses, { link: reject, columns }] };
}

/** Adds a node whose second output has the rows of its first input that it rejects. */
export function addSifting(
  planner: Planner,
  details: Details,
  inputs: Link[],
  shape: LinkShape,
  policy: RejectPolicy,
): Sifted {
  const [rows, reject] = planner.addFork(details, inputs, [shape, rejectShape(inputs[0], policy)]);
  return { rows: withLoss(rows, reject, policy, shape.sources!), reject };
}
