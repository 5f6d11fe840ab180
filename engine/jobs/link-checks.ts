// What must be true of a job's row counts and sums before it publishes anything.
import * as z from 'zod';
import { jobError, placing, runError, suggest } from '../../config/diagnostics.ts';
import { text } from '../../config/options.ts';
import type { Io } from '../io/io.ts';
import { exceeds } from '../logical/tolerance.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { type ParameterScope, parseSettings } from './bound.ts';
import type { Definition } from './definition.ts';
import { amountOf, planSum, showAmount } from './link-sums.ts';

const NUMBER = /^-?\d+(\.\d+)?$/;
const SUM = /^sum(?:\(\s*(.+)\.([^.]+?)\s*\)| +(.+)\.([^.]+))$/i;

export const linkChecks = z.record(
  z.string(),
  z.strictObject({
    atLeast: text()
      .refine((limit) => NUMBER.test(limit), { error: 'expected a number' })
      .optional(),
    atMost: text()
      .refine((limit) => NUMBER.test(limit.replace(/(?<=^[^-]+)%$/, '')), {
        error: 'expected a count, or a share such as 2%',
      })
      .optional(),
    of: text().optional(),
    equals: text().optional(),
    severity: z.enum(['fail', 'warn']).default('fail'),
  }),
);

type LinkChecks = z.output<typeof linkChecks>;

/** What the stages' planning has found. `isUnchecked` tells of a link whose rows cannot be known yet. */
interface Planned {
  ios: Map<string, Io>;
  isUnchecked(link: string): boolean;
}

/** The rows of a link, the sum of one of its columns, or a number. */
function termOf(spelling: string): { link: string; column?: string } {
  const [link = spelling, column] = SUM.exec(spelling)?.slice(1).filter(Boolean) ?? [];
  return { link, column };
}

const partsOf = (sum: string): string[] => sum.split(/(?<!\s)\s*\+\s*/);

export const linkChecksOf = (scope: ParameterScope): LinkChecks =>
  parseSettings(linkChecks, scope, ['checks'], scope.definition.settings.checks ?? {});

/** The links that the checks may mean. */
export function checkedLinks(checks: LinkChecks): Set<string> {
  const sums = Object.entries(checks).flatMap(([name, { of, equals }]) => [name, of ?? name, equals ?? name]);
  return new Set([...sums, ...sums.flatMap(partsOf).map((part) => termOf(part).link)]);
}

function planAmount(plan: JobPlan, planned: Planned, sum: string): () => bigint {
  const terms = (plan.links.has(sum) ? [sum] : partsOf(sum)).map((spelling): (() => bigint) => {
    const { link, column } = termOf(spelling);
    const rows = plan.links.get(link);
    if (!rows && NUMBER.test(spelling)) return () => amountOf(spelling);
    if (!rows && !planned.isUnchecked(link))
      throw jobError(`there is no link ${link} that rows flow on`, {
        hint: suggest(link, plan.links.keys()),
      });
    if (!rows || column === undefined) return () => amountOf(plan.rowsOf(link));
    const io = planned.ios.get(link.split('.')[0])!;
    // A target may yet refuse some of the rows that it is sent.
    if (plan.writes.has(link))
      throw jobError(`${link} is a write, whose columns cannot be summed`, {
        hint: 'Sum the link that it reads.',
      });
    return planSum(io.inner(`check ${spelling}`), rows, link, column);
  });
  return () => terms.reduce((total, term) => total + term(), 0n);
}

/** Call it once the stages are planned. */
export function addChecks(
  plan: JobPlan,
  checks: LinkChecks,
  { document }: Definition,
  planned: Planned,
): void {
  for (const [name, { atLeast, atMost, of, equals, severity }] of Object.entries(checks)) {
    const at = document.position(['checks', name]);
    if (Boolean(atMost?.endsWith('%')) !== (of !== undefined))
      throw jobError('a share, as in atMost: 2%, goes with of: LINK', { at });
    const [own, other, whole] = [name, equals, of].map((sum) =>
      sum === undefined
        ? undefined
        : placing(
            () => at,
            () => planAmount(plan, planned, sum),
          ),
    );
    const isSum = partsOf(name).some((part) => termOf(part).column);
    const faultOf = (amount: bigint): string | undefined => {
      if (atLeast && amount < amountOf(atLeast)) return `at least ${showAmount(amountOf(atLeast))}`;
      if (whole && exceeds(Math.abs(Number(amount)), Math.abs(Number(whole())), atMost!))
        return `at most ${atMost} of ${showAmount(whole())}`;
      if (atMost && !whole && amount > amountOf(atMost)) return `at most ${showAmount(amountOf(atMost))}`;
      if (!other || amount === other()) return undefined;
      if (NUMBER.test(equals!)) return showAmount(other());
      return `${isSum ? `as much as ${equals}, which is` : `as many as ${equals}, which has`} ${showAmount(other())}`;
    };
    plan.checks.push(() => {
      const fault = faultOf(own!());
      if (!fault) return;
      const shown = showAmount(own!());
      const message = isSum
        ? `${name} is ${shown}, and must be ${fault}`
        : `${name} has ${shown} ${shown === '1' ? 'row' : 'rows'}, and must have ${fault}`;
      if (severity === 'fail') throw runError(message, { at });
      plan.warn(message, at);
    });
  }
}
