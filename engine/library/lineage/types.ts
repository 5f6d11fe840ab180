import type { Use } from '../../logical/influence.ts';

/** A column of a source or a target. Without `column`, it is the place's rows, or columns that cannot be told. */
export interface LineageEnd {
  /** A path as a job has it, or CONNECTION.TABLE. */
  place: string;
  column?: string;
}

export interface LineageItem extends LineageEnd {
  /** `value`: the one is made of the other. `rows`: only the choice or the order of the rows depends on it. */
  kind: 'value' | 'rows';
  /** For `rows`: how. It is empty where one merely has the other's rows. */
  uses: Use[];
  /** False where the way leads through something that cannot be seen through. */
  isSure: boolean;
}

/** One job's part of the way. */
export interface LineageStep {
  from: LineageEnd;
  to: LineageEnd;
  /** Unset where one spelling of a place leads to another. */
  job?: string;
  use?: Use;
  isSure: boolean;
}

export interface Lineage {
  items: LineageItem[];
  steps: LineageStep[];
  /** What could not be seen through, and may hide more. */
  blindSpots: string[];
}

export interface Usage {
  kind: 'routine' | 'container' | 'domain';
  file: string;
  line?: number;
  /** The stage or the step. */
  member: string;
  /** The routine through which it is called. */
  through?: string;
}
