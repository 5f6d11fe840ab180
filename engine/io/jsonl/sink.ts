import { defineOperator } from '../../contract/operator.ts';
import { LineEmitter, objectFrames } from '../files/escaped-lines.ts';
import { lineWriter } from '../files/line-output.ts';

export const jsonSink = defineOperator(
  'write JSON lines',
  lineWriter(
    ({ schema }, take, bufferBytes) =>
      new LineEmitter({ frames: objectFrames(schema, '\n'), escapes: 'json' }, take, bufferBytes),
  ),
);
