import type { DataType } from '../../config/data-type.ts';
import { DAY, FIRST_DATE, LAST_DATE, timestampFrom } from './calendar.ts';
import { exact, type Exact, negate, powerOfTen, subtract } from './exact.ts';

/** The least and the greatest value of a type that holds numbers. */
export function rangeOf(type: DataType): [Exact, Exact] {
  switch (type.kind) {
    case 'integer': {
      const span = 1n << BigInt(/\d+/.exec(type.name)![0]);
      return type.name.startsWith('u') ? [0, exact(span - 1n)] : [exact(-span / 2n), exact(span / 2n - 1n)];
    }
    case 'decimal': {
      const most = subtract(powerOfTen(type.precision), 1);
      return [negate(most), most];
    }
    case 'date':
      return [FIRST_DATE, LAST_DATE];
    case 'time':
      return [0, DAY - 1];
    case 'timestamp':
      return [timestampFrom(FIRST_DATE, 0), timestampFrom(LAST_DATE, DAY - 1)];
    default: {
      const most = type.name === 'sfloat' ? 3.4028234663852886e38 : Number.MAX_VALUE;
      return [-most, most];
    }
  }
}

/** Tests a value against a type's range, without mixing numbers and bigints in the usual case. NaN fails. */
export function rangeTest(type: DataType): (value: Exact) => boolean {
  const [least, most] = rangeOf(type);
  const [leastNumber, mostNumber] = [Number(least), Number(most)];
  return (value) =>
    typeof value === 'number' ? value >= leastNumber && value <= mostNumber : value >= least && value <= most;
}
