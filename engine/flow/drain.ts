import type { Link } from '../contract/link.ts';
import { definePart } from '../contract/part.ts';
import type { Planner } from '../contract/planner.ts';

const discard = definePart<null>('discard', () => ({ push: () => undefined }));

/** Makes a link's rows flow, for the checks that they meet on the way. */
export function drain(planner: Planner, input: Link): void {
  planner.sink({ part: discard, label: 'keep nothing', input, reads: () => [], config: () => null });
}
