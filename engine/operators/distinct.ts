// The replay of a `distinct`: its rows flow past a list of the winners.
import { Gatherer } from '../../partitions/batch/batch.ts';
import { WordList } from '../../partitions/batch/word-list.ts';
import { f64, i32 } from '../../partitions/kernels/heap.ts';
import { defineOperator } from '../contract/operator.ts';
import { columnSet } from '../logical/columns.ts';
import type { Edge } from '../logical/nodes.ts';
import { answerReader, type Answers, answersIn, needAnswers } from './replay.ts';
import { defineStep, type StepFor } from './step.ts';

const winnersOperator = defineOperator<Answers>('keep winners', (answers, task, [winners, losers]) => {
  const [read, gatherer] = [answerReader(task, answers), new Gatherer()];
  /** A bit for each row of the split. */
  const won = new WordList();
  const hasWon = (number: number): boolean => (i32[won.base + (number >>> 5)] & (1 << number)) !== 0;
  let seen = 0;
  return {
    begin(split) {
      won.length = seen = 0;
      read(split, ({ columns, count }) => {
        const numbers = columns[answers.shape.columns[0]] >> 3;
        for (let row = 0; row < count; row++) {
          const number = f64[numbers + row];
          won.growTo((number >>> 5) + 1);
          i32[won.base + (number >>> 5)] |= 1 << number;
        }
      });
    },
    push(batch) {
      won.growTo(((seen + batch.count) >>> 5) + 1);
      const kept = gatherer.filter(batch, (row) => hasWon(seen + row));
      winners.push(kept);
      task.count('filtered', batch.count - kept.count);
      if (losers.isRead) losers.push(gatherer.filter(batch, (row) => !hasWon(seen + row)));
      seen += batch.count;
    },
  };
});

/** Its second input has the winners, with their splits and their numbers there in these columns. */
export const keepWinnersStep: StepFor<{ asked: Edge; split: number; row: number }> = (
  { asked, split, row },
  [, winners],
  run,
) =>
  defineStep({
    role: 'operator',
    operator: winnersOperator,
    label: 'keep the rows that won',
    needs: [{}, needAnswers(asked, split)],
    reads: (projections) => [columnSet(...projections), [row]],
    config: () => answersIn(winners, run.streamOf(asked)),
  });
