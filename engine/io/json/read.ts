// A document's rows are put on lines of their own, on a scratch disk, and from there on are JSON Lines.
import { namesOf } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import type { Outputs } from '../../logical/link.ts';
import { excerpting } from '../excerpt.ts';
import { UTF8 } from '../files/encoding.ts';
import { declaredOnly } from '../files/find.ts';
import { InputFile } from '../files/input-file.ts';
import { madeFrom } from '../files/made-file.ts';
import type { TextOptions } from '../files/options.ts';
import type { Io } from '../io.ts';
import { planJsonLinesRead } from '../jsonl/read.ts';
import type { Found } from '../kind.ts';
import { linesOfDocument } from './document.ts';
import { checkWrappedRows } from './wrapped-rows.ts';

export async function planJsonRead(
  io: Io,
  options: TextOptions & { rows?: string },
  declared: SchemaFile | undefined,
  files: Found[],
): Promise<Outputs> {
  if (files.some(({ isExcerpt }) => isExcerpt)) return declaredOnly(declared);
  const made: Found[] = [];
  // With no schema, any row may add a column.
  const shorten = declared && files.length === 1 ? excerpting(io.job) : undefined;
  for (const file of files) {
    const input = new InputFile(file, UTF8, true);
    io.job.expectWork(input.storedBytes);
    const lines = linesOfDocument(input, options.rows, io.job.signal);
    made.push(await madeFrom(io, file, input, `rows ${options.rows}`, shorten?.(lines) ?? lines));
    input.verify();
    if (options.rows === undefined)
      await checkWrappedRows(io, new InputFile(made.at(-1)!, UTF8, true), namesOf(declared?.fields ?? []));
  }
  return planJsonLinesRead(io, options, declared, made);
}
