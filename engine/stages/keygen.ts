import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { text } from '../../config/options.ts';
import { repeatedName } from '../../config/schema.ts';
import { checkDomainName } from '../../partitions/stores/key-domain.ts';
import { Checker } from '../expression/checker.ts';
import { asText } from '../expression/coercion.ts';
import { callsOf, type Expression, usesFact } from '../expression/expression.ts';
import { PLANNED } from '../expression/functions/planned.ts';
import { passedThrough, scopeOf } from '../logical/derivations.ts';
import { assignKeys } from '../logical/keys.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import { defineStage, link, maxRejects } from './stage.ts';

const keyOptions = z.strictObject({
  domain: text(),
  of: z.union([z.array(text()).min(1), text().transform((part) => [part])], {
    error: 'expected a list of expressions',
  }),
  missing: z.enum(['create', 'continue', 'reject']).default('create'),
});

function asPart(value: Expression): Expression {
  if (callsOf(value, ...PLANNED).length > 0 || usesFact(value, 'save', 'restore'))
    throw jobError('this needs more than its own row', {
      hint: 'Compute it in a transform before this stage.',
    });
  return asText(value);
}

export const keygen = defineStage({
  type: 'keygen',
  summary:
    'Adds surrogate keys. Each natural key gets one positive `int64` in its domain, which never changes.',
  options: z.strictObject({
    from: link(),
    keys: z
      .record(z.string(), keyOptions)
      .describe('`COLUMN: {domain, of, missing}` for each key column to add.'),
    maxRejects: maxRejects(),
  }),
  example: '{type: keygen, from: IN, keys: {ACCT_ID: {domain: ACCOUNT, of: [ID]}}}',
  inputs: ({ from }) => [from],
  expressions: ['of'],
  plan(options, planner) {
    const input = planner.input(options.from);
    const [checker, scope] = [new Checker(planner), scopeOf(passedThrough(input.schema), options.from)];
    const twice = repeatedName(Object.keys(options.keys));
    if (twice) throw jobError(`${twice} is named twice`, { at: planner.position(['keys']) });
    const keys = planner.each(Object.entries(options.keys), ([name, { domain, of, missing }]) => {
      planner.at(['keys', name, 'domain'], () => checkDomainName(domain));
      const parts = planner.each(of, (part, index) =>
        checker.check(part, ['keys', name, 'of', index], scope, undefined, asPart),
      );
      return { name, domain, parts, missing };
    });
    const { rows, reject } = assignKeys(planner, input, keys, rejectPolicy(planner, input.schema));
    return { '': rows, reject };
  },
});
