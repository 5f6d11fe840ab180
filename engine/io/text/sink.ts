import { namesOf } from '../../../config/schema.ts';
import { defineOperator } from '../../contract/operator.ts';
import { type LineSinkConfig, lineWriter } from '../files/line-output.ts';
import type { Dialect } from './delimited/dialect.ts';
import { RecordEmitter } from './delimited/emitter.ts';
import type { Layout } from './layout/layout.ts';
import { RecordBuilder } from './layout/record-builder.ts';

export interface TextSinkConfig extends LineSinkConfig {
  dialect: Dialect;
  marks: number[];
  /** Takes the dialect's place. */
  layout?: Layout;
}

export const textSink = defineOperator(
  'write text',
  lineWriter<TextSinkConfig>(({ schema, dialect, layout, marks }, take, bufferBytes) =>
    layout
      ? new RecordBuilder(layout, take, bufferBytes)
      : new RecordEmitter(dialect, namesOf(schema), take, marks, bufferBytes),
  ),
);
