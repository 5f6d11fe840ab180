import { namesOf, type Schema } from '../../../config/schema.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';
import { compressing } from '../files/line-output.ts';
import type { TakeBytes } from '../files/lines.ts';
import { outputTo } from '../files/ordered-output.ts';
import type { Dialect } from './delimited/dialect.ts';
import { RecordEmitter } from './delimited/emitter.ts';
import type { Layout } from './layout/layout.ts';
import { RecordBuilder } from './layout/record-builder.ts';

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

/** The result is the number of bytes. */
export const textSink = defineOperator<TextSinkConfig, never, number>('write text', (config, task) => {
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
