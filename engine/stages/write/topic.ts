// Writes rows to a Kafka topic. Tasks only make the messages; they are sent once all else in the job has succeeded.
import { fstatSync } from 'node:fs';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { formatBytes } from '../../../config/limits.ts';
import { allColumns, indexOfColumn, type Schema } from '../../../config/schema.ts';
import { originOf } from '../../../partitions/batch/batch.ts';
import { batchFormatter } from '../../../partitions/batch/column-text.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { closeFile, openFile, readBytes, writeFrom } from '../../../partitions/disk/files.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { placeOf, type Topic } from '../../connectors/kafka/client.ts';
import { connectProducer, deliver, messageBytesMax } from '../../connectors/kafka/producer.ts';
import type { Link } from '../../contract/link.ts';
import { definePart } from '../../contract/part.ts';
import { type Planner, TURNS } from '../../contract/planner.ts';
import { columnsNamed } from '../../flow/columns.ts';
import { inOrder } from '../../flow/order.ts';
import { LF } from '../../formats/delimited/dialect.ts';
import { frameOf, LineEmitter, objectFrames } from '../../formats/escaped-lines.ts';
import { allowOnly } from '../../formats/text-format.ts';
import { FLAG_COLUMN } from '../compare/columns.ts';
import { deletesFirst } from '../apply/changes.ts';
import { addTarget } from './once.ts';
import type { WriteOptions } from './options.ts';

const [TAB, BACKSLASH] = [9, 92];
const DELETE = Buffer.from('D');

interface MessagesConfig {
  schema: Schema;
  key: number[];
  /** The column of the change's letter, where deletes are tombstones. */
  flag: number[];
  bytesMax: number;
}

/** Blocks of lines. Each has the letter and the key, if any, with a tab after each, and then the row. */
interface Spool {
  path: string;
  blocks: number[];
}

const messageSink = definePart<MessagesConfig, never, Spool>(
  'make messages',
  ({ schema, key, flag, bytesMax }, task) => {
    const bare = frameOf('', '\t', '', '\\N');
    const keyFrames =
      key.length === 1
        ? [bare]
        : objectFrames(
            key.map((index) => schema[index]),
            '\t',
          );
    const columns = [...flag, ...key, ...allColumns(schema)];
    const [file, blocks, asText] = [
      task.createScratch('buffer'),
      [] as number[],
      batchFormatter(schema, columns),
    ];
    let [size, originOfLine] = [0, (): number => -1];
    const emitter = new LineEmitter(
      { frames: [...flag.map(() => bare), ...keyFrames, ...objectFrames(schema, '\n')], escapes: 'json' },
      (start, end) => {
        for (let at = start, lineEnd; at < end; at = lineEnd + 1) {
          const origin = originOfLine();
          if ((lineEnd = kernels.findByte(at, end, LF)) - at > bytesMax)
            throw runError(`a message may have at most ${formatBytes(bytesMax)}`, {
              origins: [origin],
              hint: "If the topic takes larger ones, set message.max.bytes in the connection's URL.",
            });
        }
        writeFrom(file, start, end, size);
        size += blocks[blocks.push(end - start) - 1];
      },
    );
    return {
      push(batch) {
        let row = 0;
        originOfLine = () => originOf(batch, row++);
        requireValues(batch, schema, columns);
        emitter.push(asText(batch));
        emitter.flush();
      },
      end: () => ({ path: file.path, blocks }),
    };
  },
);

/** A key of one column is its plain text, and of several a JSON object. */
function keyIn(written: Buffer, width: number): Buffer | null {
  if (width > 1 || !written.includes(BACKSLASH)) return written;
  return String(written) === '\\N' ? null : Buffer.from(JSON.parse(`"${written}"`) as string);
}

function* messagesIn(
  spools: Spool[],
  { key, flag }: MessagesConfig,
): Generator<[Buffer | null, Buffer | null]> {
  for (const { path, blocks } of spools) {
    const file = openFile(path);
    try {
      for (
        let position = 0, block = 0;
        position < fstatSync(file.descriptor).size;
        position += blocks[block++]
      ) {
        const lines = readBytes(file, blocks[block], position);
        let at = 0;
        const upTo = (byte: number): Buffer => lines.subarray(at, (at = lines.indexOf(byte, at) + 1) - 1);
        while (at < lines.length) {
          const isGone = flag.length > 0 && upTo(TAB).equals(DELETE);
          const [own, value] = [key.length > 0 ? keyIn(upTo(TAB), key.length) : null, upTo(LF)];
          yield [own, isGone ? null : value];
        }
      }
    } finally {
      closeFile(file);
    }
  }
}

export function planTopicWrite(planner: Planner, rows: Link, options: WriteOptions): void {
  allowOnly(planner, options, ['connection', 'topic', 'key', 'columns', 'tombstones'], 'a topic');
  if ((options.mode ?? 'append') !== 'append')
    throw jobError('a topic can only be appended to', { at: planner.position(['mode']) });
  const topic: Topic = { connection: planner.connection(options.connection!), name: options.topic! };
  if (rows.blank) return;
  const { schema } = rows;
  const key = columnsNamed(planner, ['key'], options.key ?? [], schema, options.from);
  const flag = options.tombstones ? [indexOfColumn(schema, FLAG_COLUMN)] : [];
  if (flag[0] < 0 || flag.length > key.length)
    throw jobError(`tombstones need a key, and the column ${FLAG_COLUMN}`, {
      at: planner.position(['tombstones']),
    });
  const config = (): MessagesConfig => ({ schema, key, flag, bytesMax: messageBytesMax(topic) });
  const { receipts } = planner.sink({
    part: messageSink,
    label: 'make the messages',
    input:
      key.length > 0 ? inOrder(planner, flag.length > 0 ? deletesFirst(planner, rows, flag[0]) : rows) : rows,
    reads: () => allColumns(schema),
    config,
  });
  let producer: Awaited<ReturnType<typeof connectProducer>> | undefined;
  addTarget(planner, rows, {
    path: placeOf(topic),
    planned: { schema, hasHeader: true },
    effect: 'append',
    isShared: true,
    begin: async () => void (producer = await connectProducer(topic)),
    remote: {
      turn: TURNS.topic,
      publish: () => deliver(topic, producer!.client, messagesIn(receipts, config()), planner.job.signal),
    },
    close: async () => producer?.close(),
  });
}
