import { originOf } from '../../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../../partitions/batch/cells.ts';
import { heapBuffer, inScope, releaseScope, type Scope } from '../../../../partitions/kernels/heap.ts';
import { defineOperator, type Task } from '../../../contract/operator.ts';
import { iconv } from '../../files/encoding.ts';
import { openInput } from '../../files/input-file.ts';
import { lineNumberAt } from '../../files/lines.ts';
import { pickedIn, type PickedRecords } from '../../files/picked-records.ts';
import type { FoundRecords, RecordFormat } from '../records/format.ts';
import { type RecordsConfig, RecordsReader } from '../records/reader.ts';
import { FieldsCutter } from './fields.ts';
import { Framer, type LaidOutFile, type RecordRange } from './framer.ts';
import { type Layout, lineMarkOf } from './layout.ts';

export type LaidOutSplit = RecordRange | PickedRecords<LaidOutFile>;

/** `framing` is the layout by which the records are found. */
export type LaidOutConfig = RecordsConfig<Layout> & { framing: Layout };

function laidOutRecords(task: Task, layout: Layout): RecordFormat<Layout, LaidOutSplit> {
  const [framer, mark] = [new Framer(layout, task.batchRows), lineMarkOf(layout)];
  const { spans, places } = framer;
  const textOf = (record: number): string => {
    const bytes = heapBuffer.subarray(startAt(spans, record), endAt(spans, record));
    return mark === undefined ? bytes.toString('hex') : iconv().decode(bytes, layout.encoding);
  };
  return {
    *find(split): Generator<FoundRecords> {
      const [{ file }, scope] = [split, new Set() as Scope];
      const lineOf = (record: number): number => {
        const place = originOf({ count: 0, columns: [], places }, record) - file.originBase;
        return mark === undefined ? place + 1 : lineNumberAt(task, file.path, place, mark);
      };
      const picked = 'page' in split && inScope(scope, () => pickedIn(task, split));
      const counts = picked
        ? framer.picked(openInput(task, file), file, picked)
        : framer.range(openInput(task, file), split as RecordRange);
      for (const count of counts) yield { count, spans, places, source: file.shownName, lineOf, textOf };
      if (framer.blankLines > 0) task.count('passedOver', framer.blankLines);
      framer.blankLines = 0;
      releaseScope(scope);
    },
    cutter: (form, wanted, isChecked) => new FieldsCutter(form, wanted, isChecked, task.batchRows).cut,
  };
}

export const laidOutSource = defineOperator<LaidOutConfig, LaidOutSplit>(
  'read laid-out records',
  (config, task, outputs) => new RecordsReader(config, task, outputs, laidOutRecords(task, config.framing)),
);
