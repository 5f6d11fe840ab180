import { gzipSync } from 'node:zlib';
import { namesOf, type Schema } from '../../../config/schema.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { sharedInScope, u8 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { definePart } from '../../contract/part.ts';
import type { Dialect } from '../../formats/delimited/dialect.ts';
import { RecordEmitter, type TakeBytes } from '../../formats/delimited/emitter.ts';
import type { Layout } from '../../formats/layout/layout.ts';
import { RecordBuilder } from '../../formats/layout/record-builder.ts';
import { outputTo } from './ordered-output.ts';

export interface TextSinkConfig {
  schema: Schema;
  formats: ValueFormat[];
  dialect: Dialect;
  alwaysQuoted: boolean[];
  /** Takes the dialect's place. */
  layout?: Layout;
  isCompressed: boolean;
  path: string;
  base: number;
}

/** Each block becomes a gzip member of its own. Members end to end are one gzip file. */
export function compressing(take: TakeBytes): TakeBytes {
  const region = sharedInScope('gzip member', () => new Region());
  return (start, end) => {
    const member = gzipSync(u8.subarray(start, end));
    u8.set(member, region.reserve(member.length));
    take(region.address, region.address + member.length);
  };
}

/** The receipt is the number of bytes. */
export const textSink = definePart<TextSinkConfig, never, number>('write text', (config, task) => {
  const { schema, dialect, layout, alwaysQuoted } = config;
  const output = outputTo(task, config.path, config.base);
  const write: TakeBytes = (start, end) => output.write(start, end);
  const take = config.isCompressed ? compressing(write) : write;
  const emitter = output.all.buffered((bytes) =>
    layout
      ? new RecordBuilder(layout, take, bytes)
      : new RecordEmitter(dialect, namesOf(schema), take, alwaysQuoted, bytes),
  );
  const asText = layout ? undefined : output.all.formatter(schema, config.formats);
  const needingValues = dialect.unchanged === undefined ? [...schema.keys()] : [];
  return {
    push(batch) {
      requireValues(batch, schema, needingValues);
      emitter().push(asText?.(batch) ?? batch);
    },
    end() {
      emitter().flush();
      output.close();
      return output.bytes;
    },
  };
});
