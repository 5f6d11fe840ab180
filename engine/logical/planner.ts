import type { Path } from '../../config/document.ts';
import type { Provenance } from '../contract/provenance.ts';
import type { Surroundings } from '../expression/checker.ts';
import type { Link, LinkShape } from './link.ts';
import type { Details, Edge } from './nodes.ts';

/** What a stage builds its part of the logical plan with. */
export interface Planner extends Surroundings {
  /** The stage's name. */
  name: string;
  maxRejects?: number;
  /** That of its inputs together. What the stage makes of it goes to its outputs and its targets. */
  provenance: Provenance;

  input(link: string): Link;
  /** How many stages read one of this stage's outputs. '' is its main one. */
  readersOf(output: string): number;
  /** Adds a node with one output. Unless `output` says otherwise, that has rows of the first input, as they are. */
  add(details: Details, inputs: Link[], output?: LinkShape): Link;
  /** Adds a node, and gives a link for each of its outputs. */
  addFork(details: Details, inputs: Edge[], outputs: LinkShape[]): Link[];
  /** Makes all of a link's rows flow, though nothing reads them. */
  drain(link: Edge): void;
  /** A planner for work of the stage's that its report leaves out. */
  inner(name: string, readersOf?: (output: string) => number): this;

  /** Runs a check, and blames any mistake on a setting. */
  at<Value>(setting: Path, check: () => Value): Value;
  /** Runs a check for each item, and reports their mistakes together. */
  each<Item, Value>(items: readonly Item[], check: (item: Item, index: number) => Value): Value[];
}
