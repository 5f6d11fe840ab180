// Turns rows into messages, which wait in a spool until the job commits.
import { runError } from '../../../config/diagnostics.ts';
import { formatBytes } from '../../../config/limits.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import { originOf } from '../../../partitions/batch/batch.ts';
import { batchFormatter } from '../../../partitions/batch/column-text.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { closeFile, openFile, readBytes, writeFrom } from '../../../partitions/disk/files.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { defineOperator } from '../../contract/operator.ts';
import { frameOf, LineEmitter, objectFrames } from '../files/escaped-lines.ts';
import { LF } from '../files/lines.ts';

const [TAB, BACKSLASH] = [9, 92];
const DELETE = Buffer.from('D');

export interface MessagesConfig {
  schema: Schema;
  key: number[];
  /** The column of the change's letter, where deletes are tombstones. */
  flag: number[];
  bytesMax: number;
}

/** Blocks of lines. Each has the letter and the key, if any, with a tab after each, and then the row. */
export interface Spool {
  path: string;
  blocks: number[];
}

export const messageSink = defineOperator<MessagesConfig, never, Spool>(
  'make messages',
  ({ schema, key, flag, bytesMax }, task) => {
    const bare = frameOf('', '\t', '', '\\N');
    const keyFields = key.map((index) => schema[index]);
    const keyFrames = key.length === 1 ? [bare] : objectFrames(keyFields, '\t');
    const columns = [...flag, ...key, ...allColumns(schema)];
    const file = task.createScratch('buffer');
    const blocks: number[] = [];
    const asText = batchFormatter(schema, columns);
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
        blocks.push(end - start);
        size += end - start;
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

export type Message = [key: Uint8Array | null, value: Uint8Array | null];

/** A key of one column is its plain text, and of several a JSON object. */
function keyIn(written: Uint8Array, width: number): Uint8Array | null {
  if (width > 1 || !written.includes(BACKSLASH)) return written;
  const text = Buffer.from(written).toString();
  return text === '\\N' ? null : Buffer.from(JSON.parse(`"${text}"`) as string);
}

export function* messagesIn(spools: Spool[], { key, flag }: MessagesConfig): Generator<Message> {
  for (const { path, blocks } of spools) {
    const file = openFile(path);
    try {
      let position = 0;
      for (const bytes of blocks) {
        const lines = readBytes(file, bytes, position);
        position += bytes;
        let at = 0;
        const { buffer, byteOffset } = lines;
        const upTo = (byte: number): Uint8Array => {
          const start = at;
          at = lines.indexOf(byte, at) + 1;
          return new Uint8Array(buffer, byteOffset + start, at - 1 - start);
        };
        while (at < lines.length) {
          const isGone = flag.length > 0 && DELETE.equals(upTo(TAB));
          const [own, value] = [key.length > 0 ? keyIn(upTo(TAB), key.length) : null, upTo(LF)];
          yield [own, isGone ? null : value];
        }
      }
    } finally {
      closeFile(file);
    }
  }
}
