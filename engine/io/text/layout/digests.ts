// Digests a range of fixed records without converting more than their keys.
import type { Schema } from '../../../../config/schema.ts';
import { ALL_ROWS, newColumn, newRowList } from '../../../../partitions/batch/batch.ts';
import { type Key, KeyEncoder } from '../../../../partitions/batch/key-encoder.ts';
import { allocateWords, i32 } from '../../../../partitions/kernels/heap.ts';
import { kernels } from '../../../../partitions/kernels/kernels.ts';
import { BATCH_ROWS } from '../../../../partitions/kernels/layout.ts';
import { defineOperator } from '../../../contract/operator.ts';
import { openInput } from '../../files/input-file.ts';
import { cachingDigests } from '../../files/record-digests.ts';
import { FieldsCutter } from './fields.ts';
import { Framer, type RecordRange } from './framer.ts';
import type { Layout } from './layout.ts';

export const laidOutDigests = defineOperator(
  'digest laid-out records',
  cachingDigests<{ layout: Layout; schema: Schema; key: Key }, RecordRange>(
    ({ layout, schema, key }, task, split, pages) => {
      const [framer, cutter] = [
        new Framer(layout, BATCH_ROWS),
        new FieldsCutter(layout, key.columns, false, BATCH_ROWS),
      ];
      const encoder = new KeyEncoder(schema, { ...key, mayBeMissing: true });
      const [ranges, addresses, digests] = [allocateWords(split.pieces), newRowList(), newColumn()];
      const [{ spans, places }, stride] = [framer, layout.length! + layout.terminator.length];
      let position = split.start;
      for (const count of framer.range(openInput(task, split.file), split)) {
        const { first, offset, offsets } = pages.addRecords(position, count);
        for (let row = 0; row < count; row++) i32[(offsets >> 2) + row] = offset + stride * row;
        kernels.startsOf(spans, ALL_ROWS, count, addresses);
        kernels.digestPlaced(addresses, count, ranges, split.pieces.length / 2, digests);
        const found = { count, spans, places, source: '', lineOf: Number, textOf: String };
        cutter.cut(
          found,
          ALL_ROWS,
          count,
          () => undefined,
          (batch) => pages.writer.add(encoder.encode(batch), digests, ALL_ROWS, first, count),
        );
        position = framer.offset;
      }
    },
  ),
);
