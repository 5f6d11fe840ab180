// The driver would make an object of every value. This takes the rows' packets from it whole, and kernels make text of them.
import { Readable } from 'node:stream';
import type mysql from 'mysql2';
import { namesOf, type Schema } from '../../../../config/schema.ts';
import { newBatch } from '../../../../partitions/batch/batch.ts';
import {
  allocateWords,
  i32,
  inScope,
  releaseScope,
  type Scope,
  u8,
} from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS, RESULT_END } from '../../../../partitions/kernels/layout.ts';
import { Region } from '../../../../partitions/kernels/region.ts';
import { RecordEmitter } from '../../text/delimited/emitter.ts';
import { fetchedDialect } from './fetched.ts';

/** One packet of the driver's, or several that are adjacent. */
interface Packets {
  buffer: Buffer;
  start: number;
  end: number;
}

const BUFFERS_AHEAD = 64;

function packetsOf(connection: mysql.Connection, sql: string): Readable {
  const stream = new Readable({
    objectMode: true,
    highWaterMark: BUFFERS_AHEAD,
    read: () => connection.resume(),
  });
  const fail = (error: Error): void => void stream.destroy(error);
  let held: Packets | undefined;
  const next = ({ buffer, start, end }: Packets): void => {
    if (held?.buffer === buffer && held.end === start) return void (held.end = end);
    if (held && !stream.push(held)) connection.pause();
    held = { buffer, start, end };
  };
  const [query, parser] = [connection.query(sql), { next }];
  Object.defineProperty(query, '_rowParser', { get: () => parser, set: () => undefined });
  query
    .on('result', (row) => row && fail(new Error('this version of mysql2 does not hand over its rows')))
    .on('error', fail)
    .on('end', () => (held && stream.push(held), stream.push(null)));
  connection.once('error', fail);
  return stream.once('close', () => connection.off('error', fail));
}

/** Returns a function that gives the rows of some packets as text. */
function textMaker(names: string[]): (packets: Packets) => Uint8Array[] {
  const [batch, region, pieces] = [newBatch(names.length), new Region(), [] as Uint8Array[]];
  const columns = allocateWords(batch.columns);
  const emitter = new RecordEmitter(fetchedDialect(names), names, (start, end) =>
    pieces.push(u8.slice(start, end)),
  );
  return ({ buffer, start, end }) => {
    const last = region.reserve(end - start) + buffer.copy(u8, region.address, start, end);
    for (let at = region.address; at < last;) {
      const count = kernels.cutPackets(at, last, columns, names.length, BATCH_ROWS);
      if (count < 0) throw new Error('the server sent a row that is cut short');
      at = i32[RESULT_END];
      emitter.push({ ...batch, count });
    }
    emitter.flush();
    return pieces.splice(0);
  };
}

export async function* rowsAsText(
  connection: mysql.Connection,
  sql: string,
  columns: Schema,
): AsyncIterable<Uint8Array> {
  const scope: Scope = new Set();
  try {
    const textOf = inScope(scope, () => textMaker(namesOf(columns)));
    for await (const packets of packetsOf(connection, sql)) yield* textOf(packets as Packets);
  } finally {
    releaseScope(scope);
  }
}
