// Holds each row back until it has seen the next.
import type { Schema } from '../../../config/schema.ts';
import { ALL_ROWS, type Batch, EMPTIES, Gatherer, newColumn } from '../../../partitions/batch/batch.ts';
import { endAt, startAt } from '../../../partitions/batch/cells.ts';
import { type Key, KeyEncoder } from '../../../partitions/batch/key-encoder.ts';
import { RowPacker, RowUnpacker } from '../../../partitions/exchange/packed-rows.ts';
import { f64 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { defineOperator } from '../../contract/operator.ts';
import { columnSet } from '../../logical/columns.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import { carryingState, defineStep, type StepFor } from '../step.ts';

const lookAheadOperator = defineOperator<{ schema: Schema; groups: Key[] }>(
  'look ahead',
  ({ schema, groups }, _, [output]) => {
    const shape = {
      schema,
      columns: columnSet(
        output.projection.filter((index) => index < schema.length),
        ...groups.map(({ columns }) => columns),
      ),
    };
    const [packer, unpacker, gatherer] = [new RowPacker(shape), new RowUnpacker(shape), new Gatherer()];
    const tests = groups.map((key) => ({
      encoder: new KeyEncoder(schema, key),
      heldEncoder: new KeyEncoder(schema, key),
      ends: newColumn(),
    }));
    const send = (batch: Batch): void =>
      output.push({ ...batch, columns: [...batch.columns, ...tests.map(({ ends }) => ends)] });
    const differ = (a: number, aRow: number, b: number, bRow: number): number =>
      kernels.compareBytes(startAt(a, aRow), endAt(a, aRow), startAt(b, bRow), endAt(b, bRow)) === 0 ? 0 : 1;
    let held: Batch | undefined;
    return {
      push(batch) {
        const keys = tests.map(({ encoder }) => encoder.encode(batch));
        if (held) {
          tests.forEach(
            ({ heldEncoder, ends }, at) =>
              (f64[ends >> 3] = differ(heldEncoder.encode(held!), 0, keys[at], 0)),
          );
          send(held);
        }
        const last = batch.count - 1;
        tests.forEach(({ ends }, at) => {
          for (let row = 0; row < last; row++)
            f64[(ends >> 3) + row] = differ(keys[at], row, keys[at], row + 1);
        });
        send({ ...batch, count: last });
        held = unpacker.unpack(packer.pack(gatherer.gather(batch, ALL_ROWS + 4 * last, 1), EMPTIES), 1);
      },
      end() {
        for (const { ends } of tests) f64[ends >> 3] = 1;
        if (held) send(held);
      },
    };
  },
);

export const lookAheadStep: StepFor<NodeKinds['lookAhead']> = ({ groups, scope }, [{ schema }]) =>
  defineStep({
    ...carryingState(scope),
    role: 'operator',
    operator: lookAheadOperator,
    label: 'look one row ahead',
    uses: groups.flatMap(({ columns }) => columns),
    config: () => ({ schema, groups }),
  });
