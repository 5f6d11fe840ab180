import { namesOf } from '../../../config/schema.ts';
import { defineOperator } from '../../contract/operator.ts';
import { lineReader, type LinesConfig } from '../files/line-reader.ts';
import { MemberCutter } from '../../../partitions/batch/json-members.ts';

/** With `isClosed`, a member that is no column makes its row bad. */
export const linesSource = defineOperator(
  'read JSON lines',
  lineReader<LinesConfig & { isClosed: boolean }>(({ schema, isClosed }, columns) => {
    const cutter = new MemberCutter(namesOf(schema), columns, isClosed);
    return cutter.cut.bind(cutter);
  }),
);
