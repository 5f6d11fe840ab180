import {
  type DataType,
  DATE,
  decimal,
  DFLOAT,
  INT64,
  STRING,
  TIME,
  TIMESTAMP,
} from '../../../config/data-type.ts';
import { limits } from '../../../config/limits.ts';
import { endAt, isNullAt, startAt } from '../../../partitions/batch/cells.ts';
import { textAt } from '../../../partitions/kernels/heap.ts';
import { isInvalid } from '../../../partitions/values/exact.ts';
import { type Parser, SAFE_DIGITS } from '../../../partitions/values/number-text.ts';
import { parserFor } from '../../../partitions/values/value-text.ts';
import { defineOperator } from '../../contract/operator.ts';

/** A leading zero or a plus sign makes a code, which a number would not keep. */
const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(e[-+]\d+)?$/i;
const INT64_DIGITS = 18;

/** The narrowest type that holds some texts, without changing what any of them says. Plain JSON. */
export interface Guess {
  values: number;
  nulls: number;
  isNumber: boolean;
  hasExponents: boolean;
  /** Whether a double keeps the digits of every number. */
  fitsFloat: boolean;
  wholeDigits: number;
  scale: number;
  /** Those of MOMENTS that every value is. */
  moments: number[];
}

const MOMENTS = [DATE, TIMESTAMP, TIME];

export function newGuess(): Guess {
  return {
    values: 0,
    nulls: 0,
    isNumber: true,
    hasExponents: false,
    fitsFloat: true,
    wholeDigits: 1,
    scale: 0,
    moments: [...MOMENTS.keys()],
  };
}

function floatKeeps(text: string, allDigits: string): boolean {
  const digits = allDigits.length > SAFE_DIGITS ? allDigits.replace(/^0+|(?<!0)0+$/g, '') : '';
  if (digits.length <= SAFE_DIGITS) return true;
  const kept = Math.abs(Number(text)).toExponential(Math.min(digits.length - 1, 100));
  return kept.replace('.', '').startsWith(digits);
}

/** Gives the function that updates a guess with one more text. */
export function guesser(guess: Guess): (start: number, end: number) => void {
  const parsers: Parser[] = [];
  return (start, end) => {
    guess.values++;
    if (guess.moments.length > 0)
      guess.moments = guess.moments.filter(
        (at) => !isInvalid((parsers[at] ??= parserFor(MOMENTS[at], { spellings: 'text' }))(start, end)),
      );
    const [text = '', whole, fraction = '', exponent] =
      (guess.isNumber && NUMBER.exec(textAt(start, end))) || [];
    guess.isNumber = whole !== undefined;
    guess.hasExponents ||= exponent !== undefined;
    if (guess.isNumber) guess.fitsFloat &&= floatKeeps(text, whole + fraction);
    guess.wholeDigits = Math.max(guess.wholeDigits, whole?.length ?? 0);
    guess.scale = Math.max(guess.scale, fraction.length);
  };
}

export function bothGuesses(a: Guess, b: Guess): Guess {
  return {
    values: a.values + b.values,
    nulls: a.nulls + b.nulls,
    isNumber: a.isNumber && b.isNumber,
    hasExponents: a.hasExponents || b.hasExponents,
    fitsFloat: a.fitsFloat && b.fitsFloat,
    wholeDigits: Math.max(a.wholeDigits, b.wholeDigits),
    scale: Math.max(a.scale, b.scale),
    moments: a.moments.filter((at) => b.moments.includes(at)),
  };
}

/** Later values may be larger, so numbers get room to spare. */
export function numberGuessed(guess: Guess): DataType | undefined {
  const { isNumber, hasExponents, fitsFloat, wholeDigits, scale } = guess;
  if (!isNumber) return undefined;
  if (hasExponents) return fitsFloat ? DFLOAT : undefined;
  if (scale === 0 && wholeDigits <= INT64_DIGITS) return INT64;
  return wholeDigits + scale > limits.decimalDigitsMax ? undefined : decimal(limits.decimalDigitsMax, scale);
}

/** Eight digits may be a number as well as a date, and are taken for the date only if every one of them is. */
export function typeGuessed(guess: Guess): DataType {
  if (guess.values === 0) return STRING;
  const moment = MOMENTS[guess.moments[0]];
  const isCompact = guess.isNumber && moment !== undefined && moment !== TIME;
  return (isCompact ? moment : (numberGuessed(guess) ?? moment)) ?? STRING;
}

export const guessSink = defineOperator<{ width: number }, never, Guess[]>('guess types', ({ width }) => {
  const guesses = Array.from({ length: width }, newGuess);
  const updaters = guesses.map(guesser);
  return {
    push({ columns, count }) {
      columns.forEach((column, index) => {
        for (let row = 0; row < count; row++) {
          if (isNullAt(column, row) || startAt(column, row) === endAt(column, row)) guesses[index].nulls++;
          else updaters[index](startAt(column, row), endAt(column, row));
        }
      });
    },
    end: () => guesses,
  };
});
