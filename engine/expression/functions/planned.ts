// Functions that need more than their row. A transform plans them: see logical/transform/hoisting.ts and loop.ts.
import { INT64 } from '../../../config/data-type.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { type CallSite, define, type Expander } from '../definition.ts';
import { constant, type Expression, factOf } from '../expression.ts';

const list = (name: string, passing: string): string =>
  Array.from({ length: 12 }, (_, index) => `${name}${index + 1}${index > 0 ? '?' : ''}: ${passing}`).join(
    ', ',
  );

export const NEXT_KEY = 'KeyMgtGetNextValue';

/** Its second argument tells this call, in this run, from all others. */
const nextKey = ({ args }: CallSite, expander: Expander): Expression =>
  ({ ...expander.call('SurrogateKey', args[0], constant(uniqueId())), name: NEXT_KEY }) as Expression;

/** Those whose calls never reach the generator. */
export const PLANNED = ['SurrogateKey', NEXT_KEY, 'LastRow', 'LastRowInGroup'];

export const plannedFunctions = [
  define(`SurrogateKey(domain: const, ${list('part', 'bytes')}): long`, {
    summary:
      'The id that a `keygen` stage would give these parts. Keys are made only for the rows that reach the call. The parts cannot read state.',
    examples: {},
    givesNull: true,
  }),
  define(`${NEXT_KEY}(domain: const): long`, {
    summary:
      'An id of a key domain that nothing else gets: a new one for each row, in no order. In a sequence, each call has one for the night.',
    examples: {},
    expand: nextKey,
  }),
  define(`${NEXT_KEY}Concurrent(domain: const): long`, {
    summary: `The same as \`${NEXT_KEY}\`.`,
    examples: {},
    expand: nextKey,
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
