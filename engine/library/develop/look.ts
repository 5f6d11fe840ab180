// Runs as much of a job as some of its links need, with no effect on anything.
import { tmpdir } from 'node:os';
import { asRestageError, together } from '../../../config/diagnostics.ts';
import type { JobReport, RunEvent } from '../../contract/events.ts';
import type { Look } from '../../contract/job.ts';
import type { Io } from '../../io/io.ts';
import { writtenRows } from '../../io/written-rows.ts';
import type { Bound } from '../../jobs/bound.ts';
import type { Definition } from '../../jobs/definition.ts';
import { type Stage, StageList } from '../../jobs/stage-list.ts';
import { History } from '../../nights/history/history.ts';
import { seriesOf } from '../../nights/ledger/identity.ts';
import { Ledger } from '../../nights/ledger/ledger.ts';
import { locate } from '../../nights/ledger/locate.ts';
import { prepare, type Prepared } from '../../nights/prepare.ts';
import type { RunOptions } from '../../nights/run-options.ts';
import { Session } from '../../nights/session.ts';
import { replanned } from '../../stages/stage.ts';
import { write } from '../../stages/write.ts';
import { Excerpts } from './excerpts.ts';
import { PROBE, probeStage, withoutProbe, withProbe } from './probe.ts';

/** A run's options, as far as they decide its rows. */
export type LookOptions = Pick<
  RunOptions,
  | 'params'
  | 'paramFile'
  | 'folder'
  | 'env'
  | 'bizdate'
  | 'at'
  | 'firstLoad'
  | 'config'
  | 'nodes'
  | 'memory'
  | 'signal'
  | 'onEvent'
>;

export interface Viewer<Seen> {
  links: string[];
  /** Adds what takes the rows. It is called for each attempt. */
  plan(io: Io): Seen;
  /** Whether more rows from the sources would change nothing. */
  isEnough(seen: Seen): boolean;
}

export interface Looked<Seen> {
  seen: Seen;
  list: StageList;
  warnings: string[];
  /** The rows that each stage has rejected so far. */
  rejected(stage: string): number;
  hideSecrets(text: string): string;
}

const writeAsLink = replanned(write, {
  standsAlone: true,
  async plan(options, _, io) {
    const { rows, reject } = await writtenRows(io, options);
    return { '': rows, reject };
  },
});

/** The ledger is opened only for stages that go by it, and is never migrated. */
function withLedgerView<Result>(
  prepared: Prepared,
  options: LookOptions,
  stages: Stage[],
  { secrets }: Session,
  work: (ledger?: Look['ledger']) => Promise<Result>,
): Promise<Result> {
  if (
    stages.every(
      ({ options: { baseline, watermark, drift } }) => (baseline ?? watermark ?? drift) === undefined,
    )
  )
    return work();
  const { slot } = locate(prepared, options, secrets).night;
  return History.use(prepared.definition.project, 'read', (history) => {
    const ledger = new Ledger(history, secrets);
    return work({
      slot,
      series: seriesOf(prepared, secrets, slot),
      recall: (kind, name) => ledger.recall(kind, name),
    });
  });
}

function stagesOf({ definition, parameters }: Bound): StageList {
  const list = new StageList(definition, parameters);
  if (list.errors.length > 0) throw together(list.errors);
  return list;
}

/** It first tries excerpts of the sources, and reads on only if those do not give enough. */
export async function look<Seen>(
  loaded: Definition,
  options: LookOptions,
  viewerFor: (list: StageList) => Viewer<Seen>,
): Promise<Looked<Seen>> {
  const [excerpts, links] = [new Excerpts(), [] as string[]];
  let viewer: Viewer<Seen>;
  let seen: Seen;
  const stageTypes = [excerpts.read, writeAsLink, probeStage(links, (io) => (seen = viewer.plan(io)))];
  const session = new Session({ ...options, stageTypes, onEvent: undefined }, [tmpdir(), tmpdir()]);
  const emit = (event: RunEvent): void => {
    if (event.type === 'progress')
      options.onEvent?.({ ...event, label: event.label.replace(PROBE, 'preview') });
  };

  async function attempt(prepared: Prepared, ledger?: Look['ledger']): Promise<JobReport | undefined> {
    try {
      const report = await session.run(withProbe(prepared.definition), prepared.parameters, {
        emit,
        look: { stage: PROBE, ledger },
        planned: (plan) => excerpts.admit(plan),
      });
      return viewer.isEnough(seen) || !excerpts.giveUp() ? report : undefined;
    } catch (error) {
      if (asRestageError(error).kind === 'stopped' || !excerpts.mayHaveCaused()) throw withoutProbe(error);
      return undefined;
    }
  }

  return session.serve(async ({ secrets }) => {
    withProbe(loaded);
    const prepared = prepare(loaded, options, secrets);
    const list = stagesOf(prepared);
    viewer = viewerFor(list);
    links.push(...viewer.links);
    const stages = [...new Set(links.flatMap((link) => list.leadingTo(list.endOfPath(link)![0])))];
    excerpts.choose(stages);
    const report = await withLedgerView(prepared, options, stages, session, async (ledger) => {
      for (;;) {
        const own = await attempt(prepared, ledger);
        if (own) return own;
      }
    });
    const hideSecrets = (text: string): string => secrets.hide(text);
    // How many rows were rejected tells only how far the sources happened to be read.
    const warnings = [...prepared.warnings, ...report.warnings].filter(
      (text) => !/^\S+ rejected [\d,]+ rows?$/.test(text),
    );
    const rejected = (stage: string): number => report.stages[stage]?.rejected ?? 0;
    return { seen, list, warnings: warnings.map(hideSecrets), rejected, hideSecrets };
  });
}
