// A link is an edge of the plan, with what a stage may want to know of its rows.
import { allColumns, type Schema } from '../../config/schema.ts';
import type { SortKey } from '../../partitions/dataset/descriptor.ts';
import type { Provenance } from '../contract/provenance.ts';
import type { Edge, NodeOutput, ColumnSources } from './nodes.ts';

/** Rows that were set aside on their way to a link. A compare must not take them for deleted. */
export interface Loss {
  link: Link;
  /** For each column of the link that lost them, the column of `link` with the same values, if there is one. */
  columns: ColumnSources;
  /** A column of `link` that is not null where a row was so broken that its values may be in the wrong columns. */
  doubt?: number;
}

export interface LinkShape extends NodeOutput {
  sortedBy?: SortKey[];
  losses?: Loss[];
}

export interface Link extends Edge {
  sortedBy?: SortKey[];
  losses: Loss[];
  /**
   * Set where it has no rows and nothing tells its columns, as for a file that is absent on a first load.
   * `refusal` is the error of a stage that cannot do without them. `isUnchecked` says that the file may yet come,
   * so that no stage after it can be checked.
   */
  blank?: { refusal?: Error; isUnchecked?: boolean };
  /** The file or files that it comes straight from, for messages. */
  file?: string;
  /** Set on a stage's output. */
  provenance?: Provenance;
}

/** A stage's links by name. '' is the main one. */
export type Outputs = Record<string, Link>;

const NO_NODE = -1;

/** A link with no rows. */
export function emptyLink(schema: Schema, blank?: Link['blank']): Link {
  return { node: NO_NODE, output: 0, schema, blank, losses: [] };
}

export const edgeOf = ({ node, output, schema, keepsPartitioning }: Edge): Edge => ({
  node,
  output,
  schema,
  keepsPartitioning,
});

export const edgeKey = ({ node, output }: Pick<Edge, 'node' | 'output'>): string => `${node}.${output}`;

export const isEmptyLink = ({ node }: Edge): boolean => node === NO_NODE;

export function carriedLosses({ losses }: Link, sources: ColumnSources): Loss[] {
  return losses.map((loss) => ({ ...loss, columns: sources.map((source) => loss.columns[source ?? -1]) }));
}

/** The shape of some of a link's rows, in the same order. With no more arguments, they keep their columns. */
export function derivedShape(
  from: Link,
  schema = from.schema,
  sources: ColumnSources = allColumns(schema),
): LinkShape {
  const keepsOrder = from.sortedBy?.every(({ column }) =>
    schema.some(({ name }, index) => name === column && from.schema[sources[index] ?? -1]?.name === column),
  );
  return {
    schema,
    sources,
    sortedBy: keepsOrder ? from.sortedBy : undefined,
    losses: carriedLosses(from, sources),
  };
}

/** The same rows with more columns after their own. */
export function widenedShape(from: Link, added: Schema): LinkShape {
  const sources = [...from.schema.keys(), ...added.map(() => undefined)];
  return derivedShape(from, [...from.schema, ...added], sources);
}

/** For a node that gives no rows. Another can still have it as an input, to wait for it or to take its results. */
export const NO_ROWS: LinkShape = { schema: [] };
