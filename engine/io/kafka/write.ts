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
import { defineOperator } from '../../contract/operator.ts';
import { type Target, TURNS } from '../../contract/target.ts';
import { deletesFirst } from '../../logical/changes.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { FLAG_COLUMN } from '../../logical/diff-columns.ts';
import type { Link } from '../../logical/link.ts';
import { frameOf, LineEmitter, objectFrames } from '../files/escaped-lines.ts';
import type { Added, Io } from '../io.ts';
import { appendingOnce } from '../state/append-once.ts';
import { LF } from '../text/delimited/dialect.ts';
import { placeOf, type Topic } from './client.ts';
import type { TopicWriteOptions } from './options.ts';
import { connectProducer, deliver, messageBytesMax } from './producer.ts';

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

const messageSink = defineOperator<MessagesConfig, never, Spool>(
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

export function planTopicWrite(io: Io, rows: Link, options: TopicWriteOptions): void {
  if ((options.mode ?? 'append') !== 'append')
    throw jobError('a topic can only be appended to', { at: io.position(['mode']) });
  const topic: Topic = { connection: io.connection(options.connection!), name: options.topic! };
  if (rows.blank) return;
  const { schema } = rows;
  const key = columnsNamed(io, ['key'], options.key ?? [], schema, options.from);
  const flag = options.tombstones ? [indexOfColumn(schema, FLAG_COLUMN)] : [];
  if (flag[0] < 0 || flag.length > key.length)
    throw jobError(`tombstones need a key, and the column ${FLAG_COLUMN}`, {
      at: io.position(['tombstones']),
    });
  const config = (): MessagesConfig => ({ schema, key, flag, bytesMax: messageBytesMax(topic) });
  let producer: Awaited<ReturnType<typeof connectProducer>> | undefined;
  const target: Target = appendingOnce(io, rows, {
    path: placeOf(topic),
    planned: { schema, hasHeader: true },
    effect: 'append',
    isShared: true,
    begin: async () => void (producer = await connectProducer(topic)),
    remote: {
      turn: TURNS.topic,
      publish: () => deliver(topic, producer!.client, messagesIn(results, config()), io.job.signal),
    },
    close: async () => producer?.close(),
  });
  const { results }: Added<Spool> = io.write(
    flag.length > 0 ? deletesFirst(io, rows, flag[0]) : rows,
    target,
    {
      operator: messageSink,
      label: 'make the messages',
      needs: [{ order: key.length > 0 }],
      uses: allColumns(schema),
      config,
    },
  );
}
