// Reads only the rows that have come since the last load. Those near the watermark, and those with no value, are
// fetched every night, and dropped if they have been sent.
import { indexOfColumn, namesOf } from '../../../../config/schema.ts';
import { checksumOf } from '../../../../partitions/kernels/checksum.ts';
import type { Io } from '../../io.ts';
import { WatermarkLog } from '../../state/watermark-log.ts';
import { type Database, literal, type SqlColumn } from '../driver/database.ts';
import { filtered, type Selection, spool } from '../driver/extract.ts';
import { DigestList, Digests, keptRows } from './sent-rows.ts';
import { earlierBy, NUMBER, presentBefore } from './values.ts';

const [ALL, NONE] = ['1 = 1', '1 = 0'];

/** Fetches the rows at the edges to `path`. Gives the condition for the others. Call it in the reading transaction. */
export async function fetchEdges(
  io: Io,
  database: Database,
  selection: Selection,
  { place, column, overlap, path }: { place: string; column: SqlColumn; overlap?: string; path: string },
): Promise<string> {
  const [{ columns }, { dialect }] = [selection, database];
  const query = checksumOf(`${namesOf(columns)} ${filtered(selection)}`);
  const log = await WatermarkLog.open(io, place, column.name, query);
  if (log.isOvertaken) {
    await spool([], path);
    log.keep();
    return NONE;
  }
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

  let { low, top } = earlier ?? {};
  if (!earlier) {
    top = await greatest();
    // A row with a time to come must not carry the watermark past the rows that are yet to be written.
    const now = top && presentBefore(top, io.job.clock);
    const high = now ? await greatest(is('<=', now, ALL)) : top;
    low = high === undefined ? start?.low : io.at(['overlap'], () => earlierBy(high, overlap, start?.low));
  }
  const isInWindow = `${isOpen} AND ${is('<=', top, NONE)}`;
  const isBelow = `${isInWindow} AND ${is('<', low, NONE)}`;
  const shape = { columns, hasExtra: indexOfColumn(columns, column.name) < 0 };
  const fetch = (condition: string) =>
    database.copyOut(shape.hasExtra ? [...columns, column] : columns, filtered(selection, condition));
  const [sent, repeated, seen] = [new Digests(log.sentBefore()), log.repeated(), new DigestList()];
  const allowed = repeated && new Digests(repeated);
  async function* edges(): AsyncGenerator<Uint8Array> {
    const isUnsent = (digest: (fields?: number) => bigint): boolean =>
      !sent.take(digest(start?.sent?.fields));
    yield* keptRows(fetch(`${isBelow} AND ${is('<=', start?.top, NONE)}`), shape, isUnsent);
    // The next night fetches these again, and so gets those that a rerun leaves out.
    yield* keptRows(
      fetch(`${name} IS NULL OR (${isInWindow} AND ${is('>=', low, ALL)})`),
      shape,
      (digest) => {
        seen.add(digest());
        const isAllowed = allowed?.take(digest()) ?? true;
        return isUnsent(digest) && isAllowed;
      },
    );
  }
  await spool(edges(), path);
  log.keep({ low, top, digests: seen.bytes, fields: columns.length });
  return `${isBelow} AND ${is('>', start?.top, ALL)}`;
}
