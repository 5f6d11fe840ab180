// The digest filter, for rows whose source cannot digest its own records.
import type { Schema } from '../../../config/schema.ts';
import { ALL_ROWS, Gatherer, newColumn, newRowList } from '../../../partitions/batch/batch.ts';
import { type Key, KeyEncoder, requireValues } from '../../../partitions/batch/key-encoder.ts';
import { digestRows, DigestWriter, PAGE_ROWS, readWords } from '../../../partitions/exchange/digests.ts';
import { bytesOf, type Chunk } from '../../../partitions/exchange/run-file.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { defineOperator } from '../../contract/operator.ts';
import { columnSet, showColumns } from '../../logical/columns.ts';
import { defineStep, resultsOf, type StepFor } from '../step.ts';
import { HashFilter, NEEDLESS_SHARE } from './hash-filter.ts';
import { allPicks, type Digested, digestedRows, picksOf } from './match-digests.ts';

const valueDigests = defineOperator<{ schema: Schema; key: Key; columns: number[] }, never, Digested>(
  'digest values',
  ({ schema, key, columns }, task) => {
    const encoder = new KeyEncoder(schema, key);
    const writer = new DigestWriter(task.createScratch());
    const digests = newColumn();
    return {
      push(batch) {
        requireValues(batch, schema, columns);
        digestRows(batch, schema, columns, digests);
        writer.add(encoder.encode(batch), digests, ALL_ROWS, 0, batch.count);
        if (writer.rows >= PAGE_ROWS) writer.endPage();
      },
      end() {
        if (writer.rows > 0) writer.endPage();
        return [{ pages: writer.pages }];
      },
    };
  },
);

const keepPicked = defineOperator<{ schema: Schema; key: Key; picks: Chunk[] }>(
  'keep picked keys',
  ({ schema, key, picks }, task, [output]) => {
    const picked = task.lasting('picked keys', () => {
      const [set, words] = [new HashFilter(bytesOf(picks) / 4, task.memoryBytes / 4), new Region()];
      for (const chunk of picks) set.add(readWords(task, [chunk], words));
      words.release();
      return set;
    });
    const [encoder, gatherer, rows] = [new KeyEncoder(schema, key), new Gatherer(), newRowList()];
    return {
      push(batch) {
        const keys = encoder.encode(batch);
        kernels.hashKeys(keys, batch.count, 0, 0, rows);
        output.push(gatherer.select(batch, rows, picked.choose(rows, keys, batch.count)));
      },
    };
  },
);

export const digestValuesStep: StepFor<{ key: Key; columns: number[] }> = ({ key, columns }, [{ schema }]) =>
  defineStep({
    role: 'sink',
    operator: valueDigests,
    label: `digest the values by ${showColumns(schema, key.columns)}`,
    uses: columnSet(key.columns, columns),
    ignoresOrdinals: true,
    config: () => ({ schema, key, columns }),
  });

export const keepPickedStep: StepFor<{ key: Key; side: number }> = (
  { key, side },
  [{ schema, bytes }, match],
) => {
  const share = (): number =>
    resultsOf(match).length === 0
      ? 1
      : Math.min(1, bytesOf(picksOf(match, side).flat()) / 4 / digestedRows(match, side) + NEEDLESS_SHARE) ||
        0;
  return defineStep({
    role: 'operator',
    operator: keepPicked,
    label: 'keep the rows that may differ',
    uses: key.columns,
    canBePulled: true,
    gives: { bytes: () => bytes() * share() },
    config: () => ({ schema, key, picks: allPicks(match) }),
  });
};
