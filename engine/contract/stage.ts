import * as z from 'zod';
import { count, someNames, text } from '../../config/options.ts';
import type { Link } from './link.ts';
import type { Planner } from './planner.ts';

export const link = () => text().describe('The link that it reads.');

export const maxRejects = () =>
  count()
    .optional()
    .describe('How many rows may go to the reject link before the run fails. Unset: any number.');

const partitioningOption = z.union(
  [
    z.enum(['roundrobin', 'random', 'same', 'entire', 'single']),
    z.strictObject({ hash: someNames() }),
    z.strictObject({ modulus: text() }),
    z.strictObject({ range: someNames() }),
  ],
  { error: 'expected {hash: [K]}, {modulus: K}, {range: [K]}, roundrobin, random, same, entire or single' },
);

export type PartitioningOption = z.output<typeof partitioningOption>;

/** The settings that every stage takes. */
export const commonOptions = z.object({
  partitioning: partitioningOption.optional().describe('How its rows are dealt among the nodes.'),
  pool: text().optional().describe('The node pool that it runs on.'),
});

export type CommonOptions = z.output<typeof commonOptions>;

/** A stage's outputs by name. '' is the main one. */
export type Outputs = Record<string, Link>;

export interface StageDefinition<Type extends string = string, Options extends z.ZodObject = z.ZodObject> {
  type: Type;
  summary: string;
  options: Options;
  /** Its settings in YAML, for the reference. It may read the links that the reference page starts with. */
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
  /** Set where the stage deals with `partitioning` itself. Otherwise its inputs arrive partitioned. */
  partitionsItself?: boolean;
  /** Whether planning it reads all its rows, so that the job's mistakes should be looked for first. */
  fetches?(options: z.output<Options>): boolean;
  /** Set where it gives the same rows when its own output is read back as an input. */
  isIdempotent?: boolean;
  /** Set where it does its work though nothing reads its output. */
  standsAlone?: boolean;
  plan(options: z.output<Options> & CommonOptions, planner: Planner): Outputs | Promise<Outputs>;
}

export function defineStage<Type extends string, Options extends z.ZodObject>(
  definition: StageDefinition<Type, Options>,
): StageDefinition<Type, Options> {
  return definition;
}
