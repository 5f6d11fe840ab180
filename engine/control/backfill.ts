import { momentAt, parseMoment, showMoment } from '../../config/clock.ts';
import { asRestageError, jobError, withNote } from '../../config/diagnostics.ts';
import type { RunReport } from '../contract/events.ts';
import type { Definition } from '../plan/definition.ts';
import { checkpointKeyOf, Checkpoints } from './checkpoints.ts';
import { slotsOf } from './cron.ts';
import { History } from './history/history.ts';
import { hasSucceeded } from './history/records.ts';
import { definitionAt, launch, type RunOptions } from './launch.ts';
import { withMetrics } from './metrics/publishing.ts';

export interface BackfillOptions extends Omit<RunOptions, 'at' | 'bizdate' | 'restart'> {
  /** The first and the last business date, as 20260301. */
  from: string;
  to: string;
}

function* slotsBetween(definition: Definition, from: string, to: string): Generator<number> {
  const { zone } = definition.clock;
  const [first, last] = [from, to].map((date) => parseMoment(date, zone).startOf('day'));
  if (first > last) throw jobError('the first business date is after the last');
  if (last >= momentAt(Date.now(), zone).startOf('day'))
    throw jobError(`the business date ${to} has not ended yet`);
  for (let day = first; day <= last; day = day.plus({ days: 1 }).startOf('day'))
    yield* slotsOf(definition, day.toISODate()!);
}

/** Runs each scheduled time of some business dates, in order, up to a failure. The same call again goes on from there. */
export async function backfill(
  file: string,
  { from, to, ...options }: BackfillOptions,
): Promise<RunReport[]> {
  try {
    const definition = definitionAt(file, options);
    const { name: job, project, clock } = definition;
    const key = checkpointKeyOf(definition.file, ['backfill', from, to, options.invocation]);
    const reports: RunReport[] = [];
    await withMetrics([definition], options, (watch) =>
      History.use(project, 'write', async (history) => {
        const progress = new Checkpoints(history, key);
        if (options.fresh) progress.forgetAll();
        const secret = new Set(
          definition.parameters.flatMap((declared) => (declared.secret ? declared.name : [])),
        );
        const given = [
          options.paramFile,
          Object.entries(options.params ?? {}).filter(([name]) => !secret.has(name)),
        ];
        const { doneMs = -Infinity, sinceMs = Date.now() } =
          progress.read<{ doneMs?: number; sinceMs: number }>(given) ?? {};
        let isFirst = doneMs === -Infinity;
        for (const atMs of slotsBetween(definition, from, to)) {
          if (atMs <= doneMs) continue;
          const when = showMoment(atMs, clock.zone);
          if (atMs > Date.now()) {
            options.onEvent?.({
              type: 'warning',
              job,
              message: `nothing is run for ${when} or later, which is still to come`,
            });
            break;
          }
          const firstLoad = options.firstLoad && isFirst;
          if (isFirst) progress.write(given, { sinceMs });
          isFirst = false;
          const mended = await history.runFor(job, atMs);
          if (mended && mended.startMs >= sinceMs && hasSucceeded(mended.status)) continue;
          options.onEvent?.({ type: 'note', job, message: `running for ${when}` });
          const own = {
            ...options,
            at: new Date(atMs),
            firstLoad,
          };
          const report = await launch(definitionAt(file, own), watch(definition, own)).catch(
            (error: unknown) => {
              throw withNote(
                asRestageError(error),
                `That was the run for ${when}. The same backfill again goes on from there.`,
              );
            },
          );
          reports.push(report);
          progress.write(given, { doneMs: atMs, sinceMs });
        }
        progress.forgetAll();
      }),
    );
    return reports;
  } catch (error) {
    throw asRestageError(error);
  }
}
