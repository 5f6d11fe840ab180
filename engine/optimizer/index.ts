// From the logical plan to the one that runs. Each pass has one job, and counts on those before it.

const PASSES = [
  removeUnused,
  pushSamplesIntoScans,
  addReplays,
  addDigestFilters,
  chooseBuildSides,
  restoreOrder,
  aggregateEarly,
  addExchanges,
  drainCountedLinks,
  pruneColumns,
  pruneOrdinals,
];

export function optimize(graph: StepGraph): void {
  for (const pass of PASSES) pass(graph);
}
