// Functions that need more than their row. A transform plans them: see logical/transform/hoisting.ts and loop.ts.
import { INT64 } from '../../../config/data-type.ts';
import { define } from '../definition.ts';
import { factOf } from '../expression.ts';

const list = (name: string, passing: string): string =>
  Array.from({ length: 12 }, (_, index) => `${name}${index + 1}${index > 0 ? '?' : ''}: ${passing}`).join(
    ', ',
  );

/** Those whose calls never reach the generator. */
export const PLANNED = ['SurrogateKey', 'LastRow', 'LastRowInGroup'];

export const plannedFunctions = [
  define(`SurrogateKey(domain: const, ${list('part', 'bytes')}): long`, {
    summary:
      'The id that a `keygen` stage would give these parts. Keys are made only for the rows that reach the call. The parts cannot read state.',
    examples: {},
    givesNull: true,
  }),
  define('LastRow(): test', {
    summary: 'Whether no row follows.',
    examples: { 'LastRow()': '1' },
  }),
  define(`LastRowInGroup(${list('column', 'any')}): test`, {
    summary:
      'Whether no row follows, or the next differs in one of these columns or in one that the input is sorted by before them.',
    examples: { 'LastRowInGroup(x)': '1' },
  }),
  define('SaveInputRecord(): long', {
    summary:
      'In a stage variable of a transform with a loop: queues the input row, and gives the length of the queue.',
    examples: {},
    expand: () => factOf('save', INT64),
  }),
  define('GetSavedInputRecord(): long', {
    summary:
      "In a loop variable: takes the oldest row off the queue, so that the input's columns now mean its values. Gives its number among the queued, from 1.",
    examples: {},
    expand: () => factOf('restore', INT64),
  }),
];
