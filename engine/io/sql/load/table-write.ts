import type { Schema } from '../../../../config/schema.ts';
import type { Target } from '../../../contract/target.ts';
import type { Io } from '../../io.ts';
import type { RowDigest } from '../../state/row-digest.ts';
import type { Lines } from '../driver/lines.ts';
import type { Refusal } from '../driver/loader.ts';
import type { KeyCollisions } from './key-collisions.ts';

/** One stage's part in a transaction. */
export interface TableWrite {
  io: Io;
  place: string;
  table: string;
  /** The columns that it loads, as the table has them or is to have them, and the key among them. */
  columns: Schema;
  key: number[];
  /** Set where the table lacks some of them, and is to get them. */
  addsColumns: boolean;
  effect: Target['effect'];
  /** Set where it replaces rows: the values of its partition. */
  cleared?: [column: number, value: string][];
  /** Set where the user's statements take the rows. Its columns are then those of the link that they name. */
  perRow?: { each: string[]; otherwise: string[]; onlyInserts: boolean };
  before: string[];
  after: string[];
  /** Those of `after` that add rows to another table each time they run. */
  appending: string[];
  suspends: boolean;
  /** Whether its transaction may begin while rows still flow: it then shuts out no reader, and can be undone whole. */
  mayBeginEarly: boolean;
  exceptions?: string;
  allowEmpty?: boolean;
  refusalsMax: number;
  lines(): AsyncIterable<Lines>;
  rowCount(): number;
  /** For an append. */
  digest?(): RowDigest;
  /** For changes. */
  keyCollisions?(): KeyCollisions;
  /** What the load has found: the rows for the reject link, and those that went to the table of exceptions. */
  refusals: Refusal[];
  excepted: Refusal[];
}
