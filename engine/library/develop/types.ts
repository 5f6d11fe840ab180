export interface LinkColumn {
  name: string;
  /** As a schema spells it. */
  type: string;
  nullable: boolean;
}

/** Rows with each value as text, spelt as a text file has it by default. */
export interface LinkRows {
  link: string;
  columns: LinkColumn[];
  rows: (string | null)[][];
  /** For each row, the places of the cells that a compare has marked as unchanged. */
  unchanged: number[][];
}

export interface TracedRows extends LinkRows {
  /** False where no row here is known to be the traced one, so that these are the rows that meet the condition. */
  isFollowed: boolean;
}

export interface PreviewResult extends LinkRows {
  /** With `trace`: the links on the way, each after those that it comes from. */
  trace?: TracedRows[];
  warnings: string[];
}
