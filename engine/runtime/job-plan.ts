import type { Connection } from '../../config/connections.ts';
import { type Position, showPosition } from '../../config/diagnostics.ts';
import type { OriginFile } from '../../partitions/dataset/descriptor.ts';
import type { FileUse, JobContext } from '../contract/job.ts';
import type { SourcePlace } from '../contract/night.ts';
import type { Provenance } from '../contract/provenance.ts';
import type { Target } from '../contract/target.ts';
import type { Link } from '../logical/link.ts';
import type { Edge, LogicalPlan } from '../logical/nodes.ts';
import type { StageRun, Stream } from '../operators/step.ts';
import { optimize } from '../optimizer/index.ts';
import { type Catalog, StepGraph } from '../optimizer/step-graph.ts';
import { Contents } from './contents.ts';
import { RouteGraph, type StageInfo } from './graph.ts';

/** All that planning a job has found. It also collects what the run counts. */
export class JobPlan {
  readonly context: JobContext;
  readonly connection: (name: string) => Connection;
  readonly shared = new Map<string, unknown>();
  readonly logical: LogicalPlan = { nodes: [], drained: [] };
  readonly catalog: Catalog = { sources: new Map(), steps: new Map(), results: new Map() };
  /** For each stage, and for the work that stages leave out of their reports. */
  readonly runs = new Map<string, StageRun & { info: StageInfo }>();
  readonly graph = new RouteGraph();
  readonly stages = new Map<string, StageInfo>();
  /** By the names that the job knows them by. */
  readonly links = new Map<string, Link & { lost?: () => number }>();
  readonly targets: (Target & { stage: StageInfo; provenance: Provenance })[] = [];
  readonly sources: SourcePlace[] = [];
  readonly contents = new Contents();
  /** For each stage whose rejects are kept if a check fails: a scratch file of them, once the rows have flowed. */
  readonly rejectFiles = new Map<string, () => string>();
  readonly files: (FileUse & { stage: string })[] = [];
  /** Each `write`, and whether it reads a reject link. */
  readonly writes = new Map<string, { takesRejects: boolean }>();
  readonly origins: OriginFile[] = [];
  readonly inputs: { identity: string | (() => string); verify?: () => void }[] = [];
  readonly starters: { stage: StageInfo; work: () => Promise<void> }[] = [];
  readonly warnings = new Set<string>();
  /** What stages have to show, until the conductor passes it on. */
  readonly shown: { stage: string; lines: string[] }[] = [];
  /** What must hold once all the rows have flowed. */
  readonly checks: (() => void)[] = [];
  /** Every file or pattern that the job names. */
  readonly paths = new Set<string>();
  bytesRead = 0;
  /** What its tasks wrote to the scratch disks, and how long they took together. */
  spilledBytes = 0;
  busySeconds = 0;
  readonly #counters = new Map<string, Record<string, number>>();
  readonly #enders: (() => void | Promise<void>)[] = [];

  #steps?: StepGraph;

  constructor(context: JobContext, connection: (name: string) => Connection) {
    this.context = context;
    this.connection = connection;
  }

  /** Call it once the logical plan is whole. */
  optimize(): void {
    if (this.context.look) this.#keepOnly(this.context.look.stage);
    const steps = (this.#steps = new StepGraph(this.logical, this.catalog, (stage) => this.runs.get(stage)!));
    optimize(steps);
    for (const { id, stage } of steps.inOrder())
      this.graph.add(this.runs.get(stage)!.info, steps.producerOf(id));
  }

  /** Drops every target, and all work that neither leads to a stage nor could fail the stages before it. */
  #keepOnly(stage: string): void {
    const { logical } = this;
    const needed = new Set<number>();
    for (const { id, kind, inputs, stage: own } of logical.nodes.toReversed()) {
      if (own === stage || kind === 'refuse' || kind === 'requireUnique') needed.add(id);
      if (needed.has(id) && kind === 'write') throw new Error(`${stage} waits for a write`);
      if (needed.has(id)) for (const { node } of inputs) needed.add(node);
    }
    logical.nodes = logical.nodes.filter(({ id }) => needed.has(id));
    logical.drained = [];
    this.targets.length = this.checks.length = 0;
  }

  streamOf(edge: Edge): Stream {
    return this.#steps!.streamOf(edge);
  }

  rowsOf(name: string): number {
    const link = this.links.get(name);
    return link ? this.graph.rowsOf(link) - (link.lost?.() ?? 0) : 0;
  }

  warn(message: string, at?: Position): void {
    this.warnings.add(at ? `${showPosition(at)}: ${message}` : message);
  }

  addOrigin(file: Omit<OriginFile, 'base'>): number {
    const last = this.origins.at(-1);
    const base = last ? last.base + last.size + 1 : 0;
    this.origins.push({ ...file, base });
    return base;
  }

  count(stage: string, counter: string, amount: number): void {
    const counters = this.#counters.get(stage) ?? {};
    this.#counters.set(stage, { ...counters, [counter]: (counters[counter] ?? 0) + amount });
  }

  countersOf(stage: string): Record<string, number> {
    const totals = { ...this.#counters.get(stage) };
    const all = this.graph
      .nodesOf(stage)
      .flatMap(({ step, tallies }) => [
        step.counters?.() ?? {},
        ...tallies.filter(Boolean).map(({ counters }) => counters),
      ]);
    for (const counters of all) {
      for (const [counter, amount] of Object.entries(counters))
        totals[counter] = (totals[counter] ?? 0) + amount;
    }
    return totals;
  }

  onEnd(work: () => void | Promise<void>): void {
    this.#enders.push(work);
  }

  /** Gives up what the stages hold. Nothing here may decide how the run ends. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#enders.splice(0).map(async (work) => work()));
  }
}
