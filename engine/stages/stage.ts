import * as z from 'zod';
import { count, text } from '../../config/options.ts';
import type { Io } from '../io/io.ts';
import type { Outputs } from '../logical/link.ts';
import { partitioningOption } from '../logical/partitioning.ts';
import type { Planner } from '../logical/planner.ts';

export const link = () => text().describe('The input link.');

export const maxRejects = () =>
  count().optional().describe('Rows that may be rejected before the run fails. Default: no limit.');

/** The settings that every stage takes. */
export const commonOptions = z.object({
  partitioning: partitioningOption
    .optional()
    .describe(
      'How its rows are [partitioned](reference/nodes.md#partitioning) among the nodes. Default: automatic.',
    ),
  pool: text()
    .optional()
    .describe('The [node pool](reference/nodes.md#pools) that it runs on. Default: the default pool.'),
});

export type CommonOptions = z.output<typeof commonOptions>;

export interface StageDefinition<Type extends string = string, Options extends z.ZodObject = z.ZodObject> {
  type: Type;
  summary: string;
  options: Options;
  /** Its settings in YAML, for the reference. It may read the links of test/support/stage-example.js. */
  example?: string;
  /** The links that it reads. */
  inputs(options: z.output<Options>): (string | undefined)[];
  /** Those of them that may be absent on a first load. */
  optionalInputs?(options: z.output<Options>): (string | undefined)[];
  /** Those of them whose rows go on, where the others only add columns. */
  mainInputs?(options: z.output<Options>): string[];
  /** The outputs that it has only where something reads them. */
  moreOutputs?(options: z.output<Options>): string[];
  /** The node pool that it runs on if the configuration has one of this name, and the job names none. */
  preferredPool?: string;
  /** Set where it can be planned with an input whose columns are unknown. */
  takesBlanks?: boolean;
  /** Settings, at any depth, that hold expressions. */
  expressions?: string[];
  /** Set where `partitioning` is not applied to its inputs: it goes by keys of its own, or applies the setting itself. */
  ignoresPartitioning?: boolean;
  /** The parts of its inputs' provenance that its outputs lose: an aggregate's rows are no longer a compare's `changes`. */
  forgets?: ('changes' | 'deliveries' | 'unended')[];
  /** Whether planning it reads all its rows, so that the job's mistakes should be looked for first. */
  fetches?(options: z.output<Options>): boolean;
  /** Set where it gives the same rows when its own output is read back as an input. */
  isIdempotent?: boolean;
  /** Set where it may need little of a large input, so that threads are not started in advance. */
  stopsEarly?: boolean;
  /** Set where it does its work though nothing reads its output. */
  standsAlone?: boolean;
  /** Set for a stage that the library adds to look at a job's links, also at those inside containers. */
  isProbe?: boolean;
  /**
   * For a stage that reads or writes by itself: the settings of the stages that do so, which are named STAGE/PART, and what
   * its own then become. `name` is as its level's links spell it.
   */
  parts?(
    options: z.output<Options>,
    name: string,
  ): { own: object; parts: Record<string, { type: string }> } | undefined;
  /** Set where it sets rows aside whether or not anything reads its reject link. */
  alwaysRejects?: boolean;
  /** Adds its nodes to the logical plan. `io` is for stages that read or write something. */
  plan(options: z.output<Options> & CommonOptions, planner: Planner, io: Io): Outputs | Promise<Outputs>;
}

/** A stage as it is, but planned in another way. */
export function replanned<Options extends z.ZodObject>(
  stage: StageDefinition<string, Options>,
  changes: Partial<StageDefinition<string, Options>>,
): StageDefinition {
  return { ...stage, ...changes } as unknown as StageDefinition;
}

export function defineStage<Type extends string, Options extends z.ZodObject>(
  definition: StageDefinition<Type, Options>,
): StageDefinition<Type, Options> {
  return definition;
}
