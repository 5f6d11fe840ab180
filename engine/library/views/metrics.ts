// The gauges of each instance's latest run, from the history.
import type { History } from '../../nights/history/history.ts';
import { instanceOf, statusEventOf } from '../../nights/history/records.ts';
import { projectLabel, registryOf, Samples } from '../../nights/metrics/gauges.ts';
import { progressOf } from './progress.ts';

export async function metricsOf(history: History): Promise<string> {
  const samples = new Samples(projectLabel(history.project));
  for (const instance of [...history.latestRuns()].map(instanceOf)) {
    const run = (await history.latestOf(instance))!;
    const status = run.status === 'crashed' ? 'failed' : run.status;
    if (status === 'reset' || status === 'valid' || status === 'invalid') continue;
    samples.take(statusEventOf(run, status));
    if (run.kind === 'sequence') continue;
    const { links, partitions, fraction } = progressOf(history, run);
    samples.count(run, { links, partitions, stages: run.stages }, fraction);
  }
  return registryOf([samples]).metrics();
}
