// Where a link's rows come from, as far as the guards need to know. It goes from stage to stage, and through the ledger
// from job to job.
import { checksumOf } from '../../partitions/kernels/checksum.ts';

/** Rows that a compare sent, which it sends again if they do not arrive. */
export interface Changes {
  log: string;
  attempt: number;
  /** The key's columns, by their present names. */
  key: string[];
  /** A digest of the deliveries that were compared, once they have been read. */
  delivered: { digest?: string };
}

export interface Provenance {
  /** Set where the rows are all those of one file or table. */
  place?: string;
  deliveries: { name: string; isEmpty(): boolean; digest(): string }[];
  /** For each read of lines: gives a file of its own whose last line has no end. */
  unended: (() => string | undefined)[];
  changes: Changes[];
  /** Whether they are the changes of one compare, so that their order means nothing. */
  isDiff: boolean;
  /** Set where they are only those past a watermark, so that they are no snapshot. */
  isIncrement?: boolean;
  /** Where some come from reads with a watermark: the tick of the latest run to choose where such a read ends. */
  rangeTick?: number;
  /** The domain of each column of surrogate keys, by its name in small letters. */
  ids: Record<string, string>;
  /** While a file with no header is being read: the names that its columns were written under. */
  writtenAs?: string[];
}

export function noProvenance(): Provenance {
  return { deliveries: [], unended: [], changes: [], isDiff: false, ids: {} };
}

export const latestRange = (sources: Pick<Provenance, 'rangeTick'>[]): number | undefined =>
  sources.reduce((latest, { rangeTick = 0 }) => Math.max(latest, rangeTick), 0) || undefined;

export const digestOfDeliveries = ({ deliveries }: Provenance): string =>
  checksumOf(String(deliveries.map(({ digest }) => digest())));

export const emptyDelivery = ({ deliveries }: Provenance): string | undefined =>
  deliveries.find(({ isEmpty }) => isEmpty())?.name;
