// A baseline stays where a step that would have taken its changes did not run, or failed.
import { createRequire } from 'node:module';
import { basename, resolve } from 'node:path';
import type Picomatch from 'picomatch';
import { plainTableName } from '../../io/sql/driver/table-names.ts';
import type { Bound } from '../../jobs/bound.ts';
import { StageList } from '../../jobs/stage-list.ts';
import type { Step } from '../../jobs/steps/steps.ts';
import { SequenceWalk } from '../../jobs/steps/walk.ts';
import type { Ledger } from './ledger.ts';
import type { NightRun, Omission } from './night-run.ts';
import type { WorkRecord } from './records.ts';
import { tablePlace } from './works.ts';

function reads(ledger: Ledger, { definition, parameters }: Bound, place: string): boolean {
  const list = new StageList(definition, parameters);
  const path = ledger.pathOf(place);
  const picomatch = createRequire(import.meta.url)('picomatch') as typeof Picomatch;
  return (
    list.errors.length > 0 ||
    [...list.stages.values()].some(({ type, options, level }) => {
      const { path: own, table, topic, query } = options as Record<string, string | undefined>;
      if (type.type !== 'read') return false;
      if (query !== undefined) return !path && query.toLowerCase().includes(place.split(/[/.]/).at(-1)!);
      if (own === undefined)
        return !path && plainTableName(table ?? topic!) === plainTableName(place.split('/').at(-1)!);
      const pattern = own.startsWith('s3://') ? own : resolve(level.definition.folder, own);
      const target = path ?? place.slice(1);
      return (
        target === pattern ||
        target.startsWith(`${pattern}/`) ||
        picomatch.isMatch(target, pattern, { dot: true })
      );
    })
  );
}

/** Whether it is there for the nights on which something goes wrong. */
const isAlarm = ({ after }: Step): boolean =>
  after.some(([, trigger]) => trigger === 'warning' || trigger === 'otherwise');

/** For each change log that is to stay, the step that holds it. */
export function skippedConsumers(
  { ledger, secrets, omissions, hasCommands }: NightRun,
  works: WorkRecord[],
): Map<string, Omission> {
  const carriers = works.flatMap((work) => work.carriers).map(([place, log]) => [tablePlace(place), log]);
  const taken = new Set(
    works.flatMap(({ inputs }) => inputs.flatMap(({ place, files }) => (files ? Object.keys(files) : place))),
  );
  const appended = new Set(
    works.flatMap(({ outputs }) =>
      outputs.flatMap(({ place, effect }) => (effect === 'append' ? tablePlace(place) : [])),
    ),
  );
  const held = new Map<string, Omission>();
  for (const omission of carriers.length > 0 ? omissions : []) {
    const { level, step, logs, hasFailed } = omission;
    const { jobs = [], commands = [], isComplete = false } = SequenceWalk.ofStep(level, step, secrets) ?? {};
    for (const [place, log] of carriers.filter(([, own]) => !held.has(own))) {
      const isNamed = commands.some((args) => args.some((arg) => arg.includes(basename(place))));
      // What a command reads, or where it moves a file, cannot be known. So this step may be the one to load changes that
      // no job has taken.
      const mayTake =
        (commands.length > 0 || !isComplete || (hasCommands && jobs.length > 0)) &&
        !taken.has(place) &&
        !appended.has(place) &&
        (hasFailed || !isAlarm(step));
      const isConsumer = logs.includes(log) && (step.consumer ?? (isNamed || mayTake));
      if (isConsumer || (step.consumer !== false && jobs.some((job) => reads(ledger, job, place))))
        held.set(log, omission);
    }
  }
  return held;
}
