import { jobError, showValue } from '../../../config/diagnostics.ts';
import { newColumn } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setNull, setSpan, startAt } from '../../../partitions/batch/cells.ts';
import { spellingsOf } from '../../../partitions/batch/json-members.ts';
import { allocate, i32, inScope, textAt, u8 } from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { JSON_MALFORMED, JSON_NAME_TWICE, RESULT_END } from '../../../partitions/kernels/layout.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { define } from '../definition.ts';
import { reserve, slice, space } from '../text-space.ts';

/** The spellings of a member's name, or a place in an array. */
type PathStep = Buffer | number;

const [OPEN_BRACKET, OPEN_BRACE] = [0x5b, 0x7b];
const STEP = /\[(\d+)\]|\.?(?:"([^"]*)"|([^.[\]"]+))/y;

/** The text at hand, and a member of it. The words are a name's address and size, the member's column, and a fault. */
const [VALUE, MEMBER, WORDS] = inScope(new Set(), () => [newColumn(), newColumn(), allocate(16)]);

function stepsOf(path: string): PathStep[] {
  const steps: PathStep[] = [];
  for (STEP.lastIndex = Number(/^\$[.[]/.test(path)); STEP.lastIndex < path.length || steps.length === 0;) {
    const [step, index, quoted, bare] = STEP.exec(path) ?? [];
    if (!step) throw jobError(`${showValue(path)} is not a path such as items[0].sku`);
    steps.push(index === undefined ? spellingsOf(quoted ?? bare) : Number(index));
  }
  return steps;
}

/** These two point MEMBER at what they find. They return false where the text is no array, or no object. */
function takeItem(start: number, end: number, index: number): boolean {
  const room = reserve(end - start + 8);
  const count = kernels.countItems(start, end, room);
  for (let nth = 0; index < count && nth <= index; nth++)
    start = kernels.cutItem(start, end, MEMBER, 0, room);
  if (index < count) space.arena.next = i32[RESULT_END];
  return count >= 0;
}

function takeMember(start: number, end: number, spellings: Buffer): boolean {
  const name = space.arena.take(spellings.length);
  u8.set(spellings, name);
  i32.set([name, spellings.length / 3, MEMBER, 0], WORDS >> 2);
  setSpan(VALUE, 0, start, end);
  kernels.cutMembers(VALUE, 1, WORDS, WORDS + 8, 1, reserve(end - start + 8), WORDS + 12);
  space.arena.next = i32[RESULT_END];
  if (u8[WORDS + 12] === JSON_NAME_TWICE)
    throw new BadValue(`a member stands twice in ${showValue(textAt(start, end))}`);
  return u8[WORDS + 12] !== JSON_MALFORMED;
}

function valueAt(start: number, end: number, steps: PathStep[]): number | null {
  if (start === end || (end - start === 4 && textAt(start, end) === 'null')) return null;
  for (const [depth, step] of steps.entries()) {
    setNull(MEMBER, 0);
    const isTaken = typeof step === 'number' ? takeItem(start, end, step) : takeMember(start, end, step);
    if (
      !isTaken &&
      (depth === 0 || (start < end && u8[start] === (typeof step === 'number' ? OPEN_BRACKET : OPEN_BRACE)))
    )
      throw new BadValue(
        `${showValue(textAt(start, end))} is not a JSON ${typeof step === 'number' ? 'array' : 'object'}`,
      );
    if (!isTaken || isNullAt(MEMBER, 0)) return null;
    [start, end] = [startAt(MEMBER, 0), endAt(MEMBER, 0)];
  }
  return slice(start, end);
}

export const jsonFunctions = [
  define('JsonValue(json: bytes, path: format): bytes', {
    summary:
      'The member at a path such as `items[0].sku`, as text; null if there is none. Names match in any letter case, and go in double quotes if they have a dot. An object or an array is its JSON text.',
    examples: {
      [`JsonValue('{"items": [{"sku": "A1"}]}', 'items[0].sku')`]: 'A1',
      [`JsonValue('{"n": 12345678901234567890.10}', 'n')`]: '12345678901234567890.10',
      [`JsonValue('[1, {"a": [2]}]', '[1]')`]: '{"a": [2]}',
      [`JsonValue('{"a": 1}', 'a.b')`]: null,
    },
    givesNull: true,
    bind({ constants: [path] }) {
      const steps = stepsOf(path!);
      return (start: number, end: number) => valueAt(start, end, steps);
    },
  }),
];
