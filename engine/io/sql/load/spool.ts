// A table's rows wait on a scratch disk, as the text that databases load, until it is their turn.
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { type Schema, VALUE_MISSING } from '../../../../config/schema.ts';
import {
  type Batch,
  type Column,
  copyColumn,
  EMPTIES,
  newColumn,
} from '../../../../partitions/batch/batch.ts';
import { endAt, flagsAt, setFlags, setSpan, startAt } from '../../../../partitions/batch/cells.ts';
import { batchFormatter } from '../../../../partitions/batch/column-text.ts';
import { requireValues } from '../../../../partitions/batch/key-encoder.ts';
import { writeFrom } from '../../../../partitions/disk/files.ts';
import { RowPacker, type RowShape, RowUnpacker } from '../../../../partitions/exchange/packed-rows.ts';
import { type Chunk, readRows, RunWriter } from '../../../../partitions/exchange/run-file.ts';
import { Arena } from '../../../../partitions/kernels/arena.ts';
import { u8 } from '../../../../partitions/kernels/heap.ts';
import { MISSING, NULL } from '../../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../../partitions/values/bad-value.ts';
import { defineOperator, type Split } from '../../../contract/operator.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import { Rejects } from '../../../operators/rejects.ts';
import { copyForm, LineEmitter } from '../../files/escaped-lines.ts';
import { changedError } from '../../files/input-file.ts';
import { Lines } from '../driver/lines.ts';
import type { Refusal } from '../driver/loader.ts';
import { DELETE } from '../driver/row-statements.ts';
import { KEY_COLLIDES, KeyWriter } from './key-collisions.ts';

const BLOCK_BYTES = 16 * 1024 * 1024;
const [ZERO, ONE] = [48, 49];

interface SpoolConfig {
  schema: Schema;
  /** For each column of the table: the link's, what goes before its text, a number's point, and whether empty text means null. */
  columns: { index: number; prefix: string; point?: string; blankIsNull: boolean }[];
  isKeyed: boolean;
  /** For changes: the column of the letter; for each of the table's, the one that it comes from; and the key among those. */
  changes?: { letter: number; marks: number[]; key: number[] };
  /** What a refused row needs to go to the reject link. */
  kept: RowShape;
}

export interface SpoolBlock {
  rows: number;
  lines: Chunk;
  kept: Chunk;
  /** For changes: see key-collisions.ts. */
  keys: Chunk;
}

type Blocks = Iterable<SpoolBlock> | AsyncIterable<SpoolBlock>;

/** What starts each keyed line: see WHOLE and DELETE. */
function operations({ schema, changes }: SpoolConfig): (batch: Batch) => Column {
  if (!changes) return () => EMPTIES;
  const { letter, marks } = changes;
  const valueless = marks.filter((index) => schema[index].mask === VALUE_MISSING);
  const [result, arena] = [newColumn(), new Arena()];
  return ({ columns, count }) => {
    const isMissing = (index: number, row: number): boolean => (flagsAt(columns[index], row) & MISSING) !== 0;
    arena.reset();
    for (let row = 0; row < count; row++) {
      const own = startAt(columns[letter], row);
      if (u8[own] === DELETE.charCodeAt(0)) setSpan(result, row, own, own + 1);
      else if (!valueless.some((index) => isMissing(index, row))) setSpan(result, row, own, own);
      else {
        setSpan(result, row, arena.take(marks.length), arena.next);
        marks.forEach((index, at) => (u8[startAt(result, row) + at] = isMissing(index, row) ? ONE : ZERO));
      }
    }
    return result;
  };
}

function withoutBlanks(text: Column, count: number, result: Column): Column {
  copyColumn(text, result, count);
  for (let row = 0; row < count; row++)
    if (startAt(result, row) === endAt(result, row)) setFlags(result, row, NULL);
  return result;
}

export const spoolSink = defineOperator<SpoolConfig, never, SpoolBlock[]>('spool rows', (config, task) => {
  const { schema, columns, isKeyed, changes, kept } = config;
  const indexes = columns.map(({ index }) => index);
  const file = task.createScratch('buffer');
  const keeper = new RunWriter(task, 'buffer');
  const packer = new RowPacker(kept);
  const formats = schema.map((_, index) => ({
    decimalSeparator: columns.find((own) => own.index === index)?.point,
  }));
  const [asText, operationsOf] = [batchFormatter(schema, indexes, formats), operations(config)];
  const spares = columns.map(({ blankIsNull }) => blankIsNull && newColumn());
  const keys = changes && new KeyWriter(task, schema, changes);
  const blocks: SpoolBlock[] = [];
  let [size, rows] = [0, 0];
  const emitter = new LineEmitter(
    copyForm([...(isKeyed ? [''] : []), ...columns.map(({ prefix }) => prefix)]),
    (start, end) => {
      writeFrom(file, start, end, size);
      size += end - start;
    },
  );
  const endBlock = (): void => {
    emitter.flush();
    const last = blocks.at(-1);
    blocks.push({
      rows,
      lines: { path: file.path, start: last?.lines.end ?? 0, end: size },
      kept: { path: keeper.path, start: last?.kept.end ?? 0, end: keeper.position },
      keys: { path: keys?.file.path ?? '', start: last?.keys.end ?? 0, end: keys?.position ?? 0 },
    });
    rows = 0;
  };
  return {
    push(batch) {
      const { count } = batch;
      if (!changes) requireValues(batch, schema, indexes);
      const texts = asText(batch).columns.map((text, at) =>
        spares[at] ? withoutBlanks(text, count, spares[at]) : text,
      );
      emitter.push({ count, columns: isKeyed ? [operationsOf(batch), ...texts] : texts });
      keys?.write(batch, texts);
      keeper.write(packer.pack(batch, EMPTIES), count);
      rows += count;
      if (size - (blocks.at(-1)?.lines.end ?? 0) >= BLOCK_BYTES) endBlock();
    },
    end() {
      if (rows > 0) endBlock();
      keeper.close();
      return blocks;
    },
  };
});

async function bytesOf({ path, start, end }: Chunk): Promise<Buffer> {
  const [file, bytes] = [await open(path), Buffer.allocUnsafeSlow(end - start)];
  const { bytesRead } = await file.read(bytes, 0, bytes.length, start).finally(() => file.close());
  if (bytesRead < bytes.length) throw changedError(path);
  return bytes;
}

async function* readBlocks(blocks: Blocks): AsyncGenerator<Lines> {
  let first = 0;
  for await (const { lines, rows } of blocks) {
    yield new Lines(await bytesOf(lines), rows, first);
    first += rows;
  }
}

/** Reads each block while the database is busy with the one before. */
export const linesOf = (blocks: Blocks): AsyncIterable<Lines> =>
  Readable.from(readBlocks(blocks), { highWaterMark: 1 });

interface RefusedRows {
  kept: Chunk;
  /** Numbered within the block. */
  refusals: Refusal[];
}

/** The refusals are in the order of their rows. */
export function refusedSplits(blocks: SpoolBlock[], refusals: Refusal[]): Split<RefusedRows>[] {
  let [first, next] = [0, 0];
  return blocks.flatMap(({ rows, kept }) => {
    const own: Refusal[] = [];
    for (; refusals[next]?.[0] < first + rows; next++)
      own.push(refusals[next].with(0, refusals[next][0] - first) as Refusal);
    first += rows;
    return own.length > 0 ? { data: { kept, refusals: own }, bytes: kept.end - kept.start } : [];
  });
}

export const refusalSource = defineOperator<
  { kept: RowShape; policy: RejectPolicy; table: string },
  RefusedRows
>('read refused rows', ({ kept, policy, table }, task, [output]) => {
  const [unpacker, rejects] = [new RowUnpacker(kept), new Rejects(policy, task, output)];
  return {
    read({ kept: chunk, refusals }) {
      let [first, next] = [0, 0];
      readRows(task, [chunk], (addresses, count) => {
        for (; refusals[next]?.[0] < first + count; next++) {
          const [row, column, reason] = refusals[next];
          const message = reason === KEY_COLLIDES ? reason : `${table} refuses the row: ${reason}`;
          rejects.add(row - first, column, new BadValue(message));
        }
        if (rejects.size > 0) rejects.flush(unpacker.unpack(addresses, count));
        first += count;
      });
    },
  };
});

/** The conductor does the step's work. */
export const conductorsTurn = defineOperator<null>("the conductor's turn", () => ({}));
