import { aggregateStep, partialAggregateStep } from './aggregate/aggregate.ts';
import { discardStep, refuseStep, requireUniqueStep } from './checks.ts';
import { diffStep } from './diff/diff.ts';
import { digestValuesStep, keepPickedStep } from './diff/digests.ts';
import { matchDigestsStep } from './diff/match-digests.ts';
import { keepWinnersStep } from './distinct.ts';
import { exchangeStep, pullStep } from './exchange.ts';
import { explodeStep } from './explode.ts';
import { joinStep } from './join/join.ts';
import { markKeyChangesStep } from './key-change.ts';
import { addKeysStep } from './keys/add.ts';
import { askKeysStep } from './keys/ask.ts';
import { makeKeysStep } from './keys/make.ts';
import { peekStep } from './peek.ts';
import { placesStep } from './places.ts';
import { projectStep, unionStep } from './project.ts';
import { sampleKeysStep } from './ranges.ts';
import { markPartitionsStep, repartitionStep } from './repartition.ts';
import { rowNumberStep } from './row-number.ts';
import { sampleStep } from './sample.ts';
import { countStep, sliceStep } from './slice.ts';
import { sortRunsStep, sortStep } from './sort.ts';
import { readSpoolStep, spoolStep } from './spool.ts';
import { lookAheadStep } from './transform/look-ahead.ts';
import { loopStep } from './transform/loop.ts';
import { transformStep } from './transform/transform.ts';
import { unpivotStep } from './unpivot.ts';
import { summariseGroupsStep } from './window/summaries.ts';
import { windowStep } from './window/window.ts';

/** The step for each kind of node that an optimised plan may have, but for those whose steps are in the catalog. */
export const STEPS = {
  project: projectStep,
  union: unionStep,
  transform: transformStep,
  loop: loopStep,
  lookAhead: lookAheadStep,
  unpivot: unpivotStep,
  explode: explodeStep,
  sort: sortStep,
  markKeyChanges: markKeyChangesStep,
  rowNumber: rowNumberStep,
  window: windowStep,
  places: placesStep,
  slice: sliceStep,
  sample: sampleStep,
  repartition: repartitionStep,
  join: joinStep,
  aggregate: aggregateStep,
  diff: diffStep,
  refuse: refuseStep,
  requireUnique: requireUniqueStep,
  peek: peekStep,
  // Only the optimiser adds these.
  exchange: exchangeStep,
  pull: pullStep,
  sortRuns: sortRunsStep,
  summariseGroups: summariseGroupsStep,
  count: countStep,
  sampleKeys: sampleKeysStep,
  markPartitions: markPartitionsStep,
  partialAggregate: partialAggregateStep,
  keepWinners: keepWinnersStep,
  spool: spoolStep,
  readSpool: readSpoolStep,
  askKeys: askKeysStep,
  makeKeys: makeKeysStep,
  addKeys: addKeysStep,
  digestValues: digestValuesStep,
  matchDigests: matchDigestsStep,
  keepPicked: keepPickedStep,
  discard: discardStep,
};
