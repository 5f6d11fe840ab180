// From the logical plan to the one that runs. Each pass has one job, and counts on those before it.
import { addDigestFilters } from './digest-filter.ts';
import { addExchanges, aggregateEarly, summariseWindows } from './exchanges.ts';
import { chooseJoinMethods } from './joins.ts';
import { restoreOrder } from './order.ts';
import { drainCountedLinks, pruneColumns, pruneOrdinals, removeUnused } from './pruning.ts';
import { pushSamplesIntoScans } from './push-down.ts';
import { addReplays, spoolReplays } from './replays.ts';
import { addSegments } from './segments.ts';
import { skipByBounds } from './skipping.ts';
import type { StepGraph } from './step-graph.ts';

const PASSES = [
  removeUnused,
  pushSamplesIntoScans,
  skipByBounds,
  addReplays,
  addDigestFilters,
  chooseJoinMethods,
  restoreOrder,
  spoolReplays,
  aggregateEarly,
  addExchanges,
  summariseWindows,
  drainCountedLinks,
  addSegments,
  pruneColumns,
  pruneOrdinals,
];

export function optimize(graph: StepGraph): void {
  for (const pass of PASSES) pass(graph);
}
