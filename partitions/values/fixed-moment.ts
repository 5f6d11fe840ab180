// Nearly all formats of dates and times are digits and marks in fixed places, and perhaps then a fraction. Kernels read and
// write those, by a layout: see kernels/layout.ts.
import { type Address, allocate, i32, type Scope, u8 } from '../kernels/heap.ts';
import { FRACTION_AT, LANES_AT, LIMITS_AT, PLACES_AT, SIZE_AT } from '../kernels/layout.ts';
import { compileDatePattern, Part, type PatternStep } from './date-pattern.ts';
import { ZERO } from './number-text.ts';

export type MomentKind = 'date' | 'time' | 'timestamp';

const KINDS: MomentKind[] = ['date', 'time', 'timestamp'];
const TEXT_BYTES_MAX = 32;
const NONE = 255;
const DATE_PARTS: number[] = [Part.year, Part.month, Part.day];
/** Where each part's digits start in yyyymmddhhnnss. */
const LANES = new Map<number, number>([
  [Part.year, 0],
  [Part.month, 4],
  [Part.day, 6],
  [Part.hour, 8],
  [Part.minute, 10],
  [Part.second, 12],
]);

/** They last as long as the thread does. A format may differ from row to row, so their number is bounded. */
const layouts = new Map<string, Address | undefined>();
const LAYOUTS_MAX = 1000;
const lasting: Scope = new Set();

function isFixed(kind: MomentKind, steps: PatternStep[]): boolean {
  const fields = steps.filter(({ part }) => part !== Part.literal);
  const parts = fields.map(({ part }) => part);
  const dateParts = parts.filter((part) => DATE_PARTS.includes(part)).length;
  return (
    fields.every(({ part, style, least, most }) => LANES.has(part) && style === 'digits' && least === most) &&
    new Set(parts).size === parts.length &&
    dateParts === (kind === 'time' ? 0 : 3) &&
    (kind !== 'date' || parts.length === 3) &&
    steps[0] === fields[0]
  );
}

function newLayout(kind: MomentKind, all: PatternStep[]): Address | undefined {
  const last = all.at(-1);
  const isOptional = last?.style === 'optional fraction';
  const fraction = kind === 'date' ? 0 : isOptional ? -1 : last?.style === 'fraction' ? last.most : 0;
  const steps = fraction === 0 ? all : all.slice(0, -1);
  if (steps.length === 0 || fraction > 6 || !isFixed(kind, steps)) return undefined;
  const bytes = steps.flatMap(({ part, least }) =>
    part === Part.literal
      ? { byte: least, lane: NONE }
      : Array.from({ length: least }, (_, digit) => ({ byte: ZERO, lane: LANES.get(part)! + digit })),
  );
  if (bytes.length > TEXT_BYTES_MAX) return undefined;

  const layout = allocate(FRACTION_AT + 4, lasting);
  u8.fill(0, layout, layout + LIMITS_AT).fill(NONE, layout + LIMITS_AT, layout + SIZE_AT);
  bytes.forEach(({ byte, lane }, place) => {
    u8[layout + place] = byte;
    u8[layout + LIMITS_AT + place] = lane === NONE ? 0 : 9;
    u8[layout + LANES_AT + place] = lane;
    if (lane !== NONE) u8[layout + PLACES_AT + lane] = place;
  });
  i32.set([bytes.length, KINDS.indexOf(kind), fraction], (layout + SIZE_AT) >> 2);
  return layout;
}

/** Undefined for a format that is not fixed. */
export function fixedLayoutOf(kind: MomentKind, pattern: string): Address | undefined {
  const name = `${kind} ${pattern}`;
  if (!layouts.has(name) && layouts.size < LAYOUTS_MAX)
    layouts.set(name, newLayout(kind, compileDatePattern(pattern)));
  return layouts.get(name);
}
