import type { Schema } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Partitioning, SortKey } from '../../partitions/dataset/descriptor.ts';
import type { DigestPage, Picks } from '../../partitions/exchange/digests.ts';
import type { Step } from './planner.ts';
import type { Provenance } from './provenance.ts';

/** Rows that were set aside on their way to a link. A compare must not take them for deleted. */
export interface Loss {
  link: Link;
  /** For each column of the link that lost them, the column of `link` with the same values, if there is one. */
  columns: (number | undefined)[];
  /** A column of `link` that is not null where a row was so broken that its values may be in the wrong columns. */
  doubt?: number;
}

/** What is known of a link's rows before they flow. */
export interface LinkShape {
  schema: Schema;
  /** Whether the splits, taken in turn, give the rows in order. */
  ordered: boolean;
  /** Whether rows may share an ordinal. */
  branched: boolean;
  /** A number above every ordinal. */
  span: number;
  /** Roughly how large the rows are, by the best knowledge at the time of asking. */
  bytes(): number;
  /** Set where each split belongs to one partition. `asked` says that the job chose this. */
  partitioning?: { method: Partitioning['method']; key: number[]; count: number; asked: boolean };
  sortedBy?: SortKey[];
  losses: Loss[];
}

export interface Link extends LinkShape {
  /** The outputs that its rows come from, one after another. */
  feeds: { step: Step; output: number }[];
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
  records?: RecordAccess;
  /** Set where the rows are just those of some delimited files: the files, and how to read copies of them. */
  delivery?: {
    files: { name: string; identity: string }[];
    settings: Record<string, unknown>;
    schema?: SchemaFile;
  };
  /** A source's offer, to its only reader, to read only some blocks of its rows, chosen by their numbers. */
  keepBlocks?(isChosen: (block: number) => boolean): void;
  /** Its count of rows, where that is more than flowed. */
  rows?(flowed: number): number;
}

/** A source's offer, to its only reader, to digest its records unparsed and then to read only some of them. */
export interface RecordAccess {
  /** Two sources that give the same answer have equal values in these columns wherever they have equal text. */
  meaningOf(columns: number[]): string;
  /** Two that also give the same answer here can digest adjacent fields in one piece. */
  layoutOf(columns: number[]): string | undefined;
  digest(key: Key, columns: number[], inPieces: boolean): Digests;
  /** Narrows the source to the records that a step picks from the digests' pages. */
  keepOnly(step: Step, picks: () => Picks): void;
}

export interface Digests {
  step: Step;
  pages(): DigestPage[];
}

/** A generous span for rows that cannot be measured beforehand. Doubles have room for two thousand such. */
export const UNKNOWN_SPAN = 2 ** 42;

/**
 * The shape of a link whose rows are some of another's, in the same order and the same splits.
 * `sources` gives, for each new column, the old one whose values it has.
 */
export function derivedShape(from: LinkShape, schema: Schema, sources: (number | undefined)[]): LinkShape {
  const key = from.partitioning?.key.map((column) => sources.indexOf(column));
  const keepsOrder = from.sortedBy?.every(({ column }) =>
    schema.some(({ name }, index) => name === column && from.schema[sources[index] ?? -1]?.name === column),
  );
  return {
    schema,
    ordered: from.ordered,
    branched: from.branched,
    span: from.span,
    bytes: () => from.bytes() * Math.max(1, schema.length / (from.schema.length || 1)),
    partitioning:
      from.partitioning &&
      (key!.includes(-1)
        ? { ...from.partitioning, method: 'auto', key: [] }
        : { ...from.partitioning, key: key! }),
    sortedBy: keepsOrder ? from.sortedBy : undefined,
    losses: carriedLosses(from, sources),
  };
}

export function carriedLosses(
  { losses }: Pick<LinkShape, 'losses'>,
  sources: (number | undefined)[],
): Loss[] {
  return losses.map((loss) => ({ ...loss, columns: sources.map((source) => loss.columns[source ?? -1]) }));
}

/** The same rows with more columns after their own. */
export function widenedShape(from: LinkShape, added: Schema): LinkShape {
  return derivedShape(
    from,
    [...from.schema, ...added],
    [...from.schema.keys(), ...added.map(() => undefined)],
  );
}

/** The same rows, for a stage that passes them on: what their source offers its only reader does not go with them. */
export function passedOn(link: Link): Link {
  return { ...link, records: undefined, keepBlocks: undefined, delivery: undefined };
}

/** A link with no rows. */
export function emptyLink(schema: Schema, blank?: Link['blank']): Link {
  return { schema, blank, feeds: [], ordered: true, branched: false, span: 0, bytes: () => 0, losses: [] };
}
