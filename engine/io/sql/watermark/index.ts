// Reads only the rows that have come since the last load. Those near the watermark, and those with no value, are
// fetched every night, and dropped if they have been sent.
import type { Io } from '../../io.ts';
import { WatermarkLog } from '../../state/watermark-log.ts';
import { type Database, literal, type SqlColumn } from '../driver/database.ts';
import { filtered, type Selection, spool } from '../driver/extract.ts';
import { SentRows } from './sent-rows.ts';
import { earlierBy, NUMBER, presentBefore } from './values.ts';

const [ALL, NONE] = ['1 = 1', '1 = 0'];

/** Fetches the rows at the edges to `path`. Gives the condition for the others. Call it in the reading transaction. */
export async function fetchEdges(
  io: Io,
  database: Database,
  selection: Selection,
  { place, column, overlap, path }: { place: string; column: SqlColumn; overlap?: string; path: string },
): Promise<string> {
  const [log, { dialect }] = [await WatermarkLog.open(io, place, column.name), database];
  const [{ start, earlier }, name] = [log, dialect.quote(column.name)];
  const is = (test: string, value: string | undefined, otherwise: string): string => {
    if (value === undefined) return otherwise;
    const isNumber = NUMBER.test(value) && (column.type.kind !== 'text' || column.open);
    return `${name} ${test} ${isNumber ? value : literal(dialect, value)}`;
  };
  const isOpen = is('>=', start?.low, ALL);
  const greatest = async (...more: string[]): Promise<string | undefined> =>
    (
      await database.query(
        `SELECT ${dialect.asText(`MAX(${name})`)} FROM ${filtered(selection, isOpen, ...more)}`,
      )
    )[0][0] ?? undefined;

  let { low, top } = earlier?.end ?? {};
  if (!earlier) {
    top = await greatest();
    // A row with a time to come must not carry the watermark past the rows that are yet to be written.
    const now = top && presentBefore(top, io.job.clock);
    const high = now ? await greatest(is('<=', now, ALL)) : top;
    low = high === undefined ? start?.low : io.at(['overlap'], () => earlierBy(high, overlap, start?.low));
  }
  const isInWindow = `${isOpen} AND ${is('<=', top, NONE)}`;
  const isAtEdge = `${is('<=', start?.top, NONE)} OR ${is('>=', low, ALL)}`;
  const edges = log.isOvertaken ? NONE : `${name} IS NULL OR (${isInWindow} AND (${isAtEdge}))`;
  const sent = new SentRows(await log.sentBefore(), start?.sent?.fields);
  await spool(sent.unsent(database.copyOut(selection.columns, filtered(selection, edges))), path);
  log.keep({ column: column.name, low, top }, sent.digests, selection.columns.length);
  return log.isOvertaken ? NONE : `${isInWindow} AND ${is('>', start?.top, ALL)} AND ${is('<', low, NONE)}`;
}
