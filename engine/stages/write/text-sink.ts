import { gzipSync } from 'node:zlib';
import { namesOf, type Schema } from '../../../config/schema.ts';
import { columnFormatter } from '../../../partitions/batch/column-text.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { definePart } from '../../contract/part.ts';
import type { Dialect } from '../../formats/delimited/dialect.ts';
import { RecordEmitter, type TakeBytes } from '../../formats/delimited/emitter.ts';
import { OrderedOutput } from './ordered-output.ts';

export interface TextSinkConfig {
  schema: Schema;
  formats: ValueFormat[];
  dialect: Dialect;
  isCompressed: boolean;
  path: string;
  base: number;
}

/** Each block becomes a gzip member of its own. Members end to end are one gzip file. */
function compressing(take: TakeBytes): TakeBytes {
  const region = new Region();
  return (start, end) => {
    const member = gzipSync(u8.subarray(start, end));
    u8.set(member, region.reserve(member.length));
    take(region.address, region.address + member.length);
  };
}

/** The receipt is the number of bytes. */
export const textSink = definePart<TextSinkConfig, never, number>('write text', (config, task) => {
  const { schema, formats, dialect } = config;
  const output = new OrderedOutput(task, config.path, config.base);
  const write: TakeBytes = (start, end) => output.write(start, end);
  const emitter = new RecordEmitter(
    dialect,
    namesOf(schema),
    config.isCompressed ? compressing(write) : write,
  );
  const formatters = schema.map(({ type }, index) => columnFormatter(type, formats[index]));
  const needingValues = dialect.unchanged === undefined ? [...schema.keys()] : [];
  const arena = new Arena();
  return {
    push(batch) {
      requireValues(batch, schema, needingValues);
      arena.reset();
      emitter.push({
        ...batch,
        columns: formatters.map((format, index) => format(batch.columns[index], batch.count, arena)),
      });
    },
    end() {
      emitter.flush();
      output.close();
      return output.bytes;
    },
  };
});
