// What must be true of a job's row counts before it publishes anything.
import * as z from 'zod';
import { jobError, runError, showCount, suggest } from '../../config/diagnostics.ts';
import { count, text } from '../../config/options.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { type ParameterScope, parseSettings } from './bound.ts';
import type { Definition } from './definition.ts';

export const linkChecks = z.record(
  z.string(),
  z.strictObject({
    atLeast: count().optional(),
    atMost: z
      .union([count(), z.string().regex(/^\d+(\.\d+)?%$/)], {
        error: 'expected a count, or a share such as 2%',
      })
      .optional(),
    of: text().optional(),
    equals: text().optional(),
  }),
);

type LinkChecks = z.output<typeof linkChecks>;

const partsOf = (sum: string): string[] => sum.split(/(?<!\s)\s*\+\s*/);

export const linkChecksOf = (scope: ParameterScope): LinkChecks =>
  parseSettings(linkChecks, scope, ['checks'], scope.definition.settings.checks ?? {});

/** The links that the checks may mean. */
export function checkedLinks(checks: LinkChecks): Set<string> {
  const sums = Object.entries(checks).flatMap(([name, { of, equals }]) => [name, of ?? name, equals ?? name]);
  return new Set([...sums, ...sums.flatMap(partsOf)]);
}

/** Call it once the stages are planned. `isUnchecked` tells of a link whose rows cannot be known yet. */
export function addChecks(
  plan: JobPlan,
  checks: LinkChecks,
  { document }: Definition,
  isUnchecked: (link: string) => boolean,
): void {
  for (const [name, { atLeast = 0, atMost = Infinity, of, equals = name }] of Object.entries(checks)) {
    const at = document.position(['checks', name]);
    if ((typeof atMost === 'string') !== (of !== undefined))
      throw jobError('a share, as in atMost: 2%, goes with of: LINK', { at });
    const linkNamed = (wanted: string): string => {
      if (plan.links.has(wanted) || isUnchecked(wanted)) return wanted;
      throw jobError(`there is no link ${wanted} that rows flow on`, {
        at,
        hint: suggest(wanted, plan.links.keys()),
      });
    };
    const [rowsOf, othersRows, wholeRows] = [name, equals, of ?? name].map((sum) => {
      const links = (plan.links.has(sum) ? [sum] : partsOf(sum)).map(linkNamed);
      return () => links.reduce((rows, link) => rows + plan.rowsOf(link), 0);
    });
    plan.checks.push(() => {
      const rows = rowsOf();
      const isMany =
        typeof atMost === 'string'
          ? Number(((100 * rows) / wholeRows()).toFixed(10)) > parseFloat(atMost)
          : rows > atMost;
      const fault =
        (rows < atLeast && `at least ${showCount(atLeast)}`) ||
        (isMany &&
          `at most ${typeof atMost === 'string' ? `${atMost} of ${showCount(wholeRows())}` : showCount(atMost)}`) ||
        (rows !== othersRows() && `as many as ${equals}, which has ${showCount(othersRows())}`);
      if (fault) throw runError(`${name} has ${showCount(rows, 'row')}, and must have ${fault}`, { at });
    });
  }
}
