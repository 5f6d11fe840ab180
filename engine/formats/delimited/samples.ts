// The first records of a file, as they are read in one dialect.
import { limits } from '../../../config/limits.ts';
import { allocateBytes } from '../../../partitions/kernels/heap.ts';
import { UTF8 } from '../encoding.ts';
import type { Dialect } from './dialect.ts';
import { BLANK_FIELDS_MAX, type Flaw, RecordScanner } from './scanner.ts';

const SAMPLE_RECORDS = limits.titleLinesMax + 20;

/** A number, a date or a time, which is seldom the name of a column. */
export const isValue = (cell: string): boolean => /^[-+]?\d[-\d.,/: ]*$/.test(cell);

export interface Sample {
  dialect: Dialect;
  /** All that were read in this dialect. */
  samples: Sample[];
  text: string;
  /** Without the final delimiter, if it has that. */
  width: number;
  /** Trimmed, read only when asked for, and no more than show that there are too many. */
  cells(): string[];
  isBlank: boolean;
  start: number;
  end: number;
  flaw?: Flaw;
}

export function sampleRecords(text: Buffer, dialect: Dialect): Sample[] {
  const { delimiter, finalDelimiter, quote, lineEnd } = dialect;
  const scanner = new RecordScanner(dialect, 1, false);
  const start = allocateBytes(text);
  scanner.scan(start, start + text.length, SAMPLE_RECORDS);
  const flaws = new Map(scanner.flaws.map((flaw) => [flaw.record, flaw]));
  const extra = finalDelimiter.split(delimiter).length - 1;
  const samples: Sample[] = [];
  for (let record = 0; record < scanner.records; record++) {
    const line = scanner.textOf(record);
    const isEnded = finalDelimiter !== '' && line.endsWith(finalDelimiter);
    const width = Math.max(1, scanner.piecesIn(record) - (isEnded ? extra : 0));
    const cut = (): string[] => {
      const length = Math.min(width, limits.columnsMax + 1);
      if (!isEnded || finalDelimiter.startsWith(delimiter))
        return Array.from({ length }, (_, field) => scanner.cellOf(record, field));
      const bare = Buffer.from(line.slice(0, -finalDelimiter.length) + lineEnd);
      return sampleRecords(bare, { ...dialect, finalDelimiter: '', encoding: UTF8 })[0]?.cells() ?? [];
    };
    let cells: string[] | undefined;
    samples.push({
      dialect,
      samples,
      text: line,
      width,
      cells: () => (cells ??= cut()),
      isBlank:
        width <= BLANK_FIELDS_MAX &&
        line.replaceAll(delimiter, '').replaceAll(quote.repeat(2), '').trim() === '',
      start: scanner.offsetOf(record),
      end: scanner.offsetOf(record + 1),
      flaw: flaws.get(record),
    });
  }
  return samples;
}

/** The records before one that are not blank. */
export function above(sample: Sample): Sample[] {
  return sample.samples.filter(({ start, isBlank }) => start < sample.start && !isBlank);
}

export function below(sample: Sample): Sample[] {
  return sample.samples.filter(({ start, isBlank }) => start > sample.start && !isBlank);
}

export function isSetOff(sample: Sample): boolean {
  return sample.samples[sample.samples.indexOf(sample) + 1]?.isBlank ?? false;
}

/** The width that most of the records have. */
export function usualWidth(samples: Sample[]): number {
  const counts = new Map<number, number>();
  for (const { width } of samples) counts.set(width, (counts.get(width) ?? 0) + 1);
  return [...counts].reduce((best, next) => (next[1] >= best[1] ? next : best), [1, 0])[0];
}

/** How many cells a record has, but for the empty ones at its end. */
export function filledWidth(sample: Sample): number {
  return sample.cells().findLastIndex(Boolean) + 1;
}
