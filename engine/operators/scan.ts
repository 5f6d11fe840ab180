// What a source offers the plan, and the step that reads it.
import type { SchemaFile } from '../../config/schema-file.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import type { Picks } from '../../partitions/exchange/digests.ts';
import { scatter } from '../../partitions/exchange/partitioner.ts';
import type { Split } from '../contract/operator.ts';
import { showColumns } from '../logical/columns.ts';
import type { LinkShape } from '../logical/link.ts';
import { type BoundsTest, columnsTested } from './bounds-test.ts';
import { bypassOf, type DigestSample, mostlyDiffer, trialOf } from './diff/bypass.ts';
import { digestedRows, picksOf } from './diff/match-digests.ts';
import type { Segment, SegmentGiver } from './segments.ts';
import { defineStep, type Properties, resultsOf, type Step, type StepFor } from './step.ts';

/** What is digested of a record. With `inRanges`, adjacent fields are digested together. */
export interface DigestRequest {
  key: Key;
  columns: number[];
  inRanges: boolean;
}

/** A source's offer to digest its records unparsed, and then to read only some of them. */
export interface RecordAccess {
  /** Two sources that give the same answer have equal values wherever they have equal digests. With none, it cannot digest so. */
  meaningOf(digested: Omit<DigestRequest, 'inRanges'>): string | undefined;
  /** Two that also give the same answer here can digest adjacent fields as one range of bytes. */
  layoutOf?(digested: Omit<DigestRequest, 'inRanges'>): string | undefined;
  /** An action whose results are `Digested`. */
  digest(request: DigestRequest): Step;
  /** The splits that hold just the picked records, and the size of those. */
  picked(picks: Picks): { splits: Split[]; bytes: number };
  /** These two are for a source whose digests take a pass over its rows, so that a bypass may pay. */
  sample?(request: DigestRequest): DigestSample;
  /** A configuration with which a bad value is a FilterNeeded. A task's result is the number of splits that it read whole. */
  onTrial?(config: unknown): unknown;
}

export interface Source<Config = unknown, SplitData = unknown> extends Pick<
  Step<Config, SplitData>,
  'operator' | 'label' | 'config' | 'resplit' | 'isLocal' | 'canBePulled' | 'readsByColumn'
> {
  /** The rows come first. Unless it says otherwise, they are in order. */
  outputs: (LinkShape & Partial<Properties>)[];
  splits(): Split<SplitData>[];
  /** Set where it can be sampled: its rows in many small splits. */
  blocks?(): Split<SplitData>[];
  records?: RecordAccess;
  /** Set where its configuration takes a `test`. It counts the rows that it passes over as `skipped`. */
  skipsByBounds?: boolean;
  segments?: SegmentGiver<Config>;
  /** Set where the rows are just those of some delimited files: the files, and how to read copies of them. */
  delivery?: {
    files: { name: string; identity: string }[];
    settings: Record<string, unknown>;
    schema?: SchemaFile;
  };
}

/** The work that the optimiser has pushed into a scan. */
export interface Pushed {
  sample?: { percent: number; seed: number };
  /** It is this side of the digests that its input has matched. */
  pickedSide?: number;
  /** The diff whose filter its rows may bypass. */
  bypass?: number;
  test?: BoundsTest;
  segments?: (Segment & { spelling: unknown })[];
}

export const scanStep =
  ({ outputs, blocks, records, skipsByBounds, segments: giver, ...source }: Source): StepFor<Pushed> =>
  ({ sample, pickedSide, bypass, test, segments }, [match], run) => {
    const gives = outputs.map(({ schema, sources, sortedBy, losses, ...properties }) => properties);
    const config = segments ? () => giver!.config(segments) : source.config;
    const step = defineStep({ ...source, config, role: 'source', gives, uses: [] });
    if (sample) {
      const isChosen = (_: Split, block: number): boolean =>
        100 * scatter(block, sample.seed) < sample.percent;
      return { ...step, label: `${step.label}, some blocks only`, splits: () => blocks!().filter(isChosen) };
    }
    if (test)
      return {
        ...step,
        label: `${step.label}, skipping by the bounds of ${showColumns(outputs[0].schema, columnsTested(test))}`,
        config: (input) => ({ ...(config(input) as object), test }),
        rows: (flowed) => flowed + run.counted('skipped'),
      };
    if (pickedSide === undefined) return step;
    const state = bypass === undefined ? undefined : bypassOf(run, bypass);
    let known: ReturnType<RecordAccess['picked']> | undefined;
    const picked = () => (known ??= records!.picked(picksOf(match, pickedSide)));
    const isFiltered = (): boolean => resultsOf(match).length > 0 && !state?.isTaken;
    return {
      ...step,
      label: 'read the records that differ',
      gives: [
        { ...gives[0], bytes: () => (isFiltered() ? picked().bytes : gives[0].bytes!()) },
        ...gives.slice(1),
      ],
      splits: () => (isFiltered() ? picked().splits : source.splits()),
      rows: (flowed) => (state?.isTaken ? flowed : digestedRows(match, pickedSide) - run.counted('rejected')),
      ...(state &&
        trialOf(state, { config, splits: () => source.splits() }, (given) => records!.onTrial!(given))),
    };
  };

/** `sides` has what each side digests. With a `bypass`, the step does nothing if their samples mostly differ. */
export function digestRecordsStep(
  sides: { records: RecordAccess; request: DigestRequest }[],
  side: number,
  bypass?: number,
): StepFor {
  return (_node, _inputs, run) => {
    const step = sides[side].records.digest(sides[side].request);
    if (bypass === undefined) return step;
    const isTaken = (): boolean =>
      (bypassOf(run, bypass).isTaken ??=
        run.job.tuning.digestFilter === 'bypass' ||
        mostlyDiffer(sides.map(({ records, request }) => records.sample!(request))));
    return { ...step, splits: () => (isTaken() ? [] : step.splits!()) };
  };
}
