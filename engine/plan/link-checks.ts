// What must be true of a job's row counts before it publishes anything.
import * as z from 'zod';
import { jobError, runError, showCount, suggest } from '../../config/diagnostics.ts';
import type { Path } from '../../config/document.ts';
import { count, parseOptions, text } from '../../config/options.ts';
import { type Parameters, substitute } from '../../config/parameters.ts';
import type { Definition } from './definition.ts';
import type { JobPlan } from './job-plan.ts';

export const linkChecks = z.record(
  z.string(),
  z.strictObject({ atLeast: count().optional(), atMost: count().optional(), equals: text().optional() }),
);

export function addLinkChecks(
  plan: JobPlan,
  { settings, document }: Definition,
  parameters: Parameters,
): void {
  const position = (path: Path) => document.position(['checks', ...path]);
  const checks = parseOptions(linkChecks, substitute(settings.checks ?? {}, parameters, position), position);
  for (const [name, { atLeast = 0, atMost = Infinity, equals = name }] of Object.entries(checks)) {
    const at = position([name]);
    const [rowsOf, othersRows] = [name, equals].map((wanted) => {
      const link = plan.links.get(wanted);
      if (link) return () => plan.graph.rowsOf(link);
      throw jobError(`there is no link ${wanted} that rows flow on`, {
        at,
        hint: suggest(wanted, plan.links.keys()),
      });
    });
    plan.checks.push(() => {
      const rows = rowsOf();
      const fault =
        (rows < atLeast && `at least ${showCount(atLeast)}`) ||
        (rows > atMost && `at most ${showCount(atMost)}`) ||
        (rows !== othersRows() && `as many as ${equals}, which has ${showCount(othersRows())}`);
      if (fault) throw runError(`${name} has ${showCount(rows, 'row')}, and must have ${fault}`, { at });
    });
  }
}
