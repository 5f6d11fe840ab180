// The functions that the server dialect adds, or has in place of the usual ones.
import { internal } from '../definition.ts';
import { BOOLEAN, constant } from '../expression.ts';
import { internalDate, internalTime } from '../system-variables.ts';
import { arithmetic } from './arithmetic.ts';
import { arrayFunctions } from './arrays.ts';

export const serverFunctions = [
  ...arithmetic,
  ...arrayFunctions,
  internal('Date(): int', { expand: (_, { now }) => internalDate(now) }),
  internal('Time(): int', { expand: (_, { now }) => internalTime(now) }),
  internal('Count(s: string, t: string, apart?: int): int', {
    expand: ({ args: [s, t, apart = constant('1', BOOLEAN)] }, expander) =>
      expander.call('Count', s, t, apart),
  }),
];
