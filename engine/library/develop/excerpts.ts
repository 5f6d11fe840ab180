// A look takes only the first rows of a source, where those give the first rows of its links.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { runError } from '../../../config/diagnostics.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import type { Stage } from '../../jobs/stage-list.ts';
import type { Link } from '../../logical/link.ts';
import type { LogicalNode } from '../../logical/nodes.ts';
import { slice } from '../../logical/order.ts';
import type { JobPlan } from '../../runtime/job-plan.ts';
import { read } from '../../stages/read.ts';
import { replanned } from '../../stages/stage.ts';
import { PROBE } from './probe.ts';

const EXCERPT_ROWS = 10_000;

/** Whether the first rows of a node's first input give its own first rows, whatever follows them. */
function streams(node: LogicalNode): boolean {
  if (node.kind === 'transform' || node.kind === 'loop') return node.scope !== 'partition';
  if (node.kind === 'join') return !node.rules.keepsUnmatchedRight;
  if (node.kind === 'slice') return node.first >= 0;
  if (node.kind === 'custom') return node.stage === PROBE;
  return ['project', 'unpivot', 'explode', 'markKeyChanges', 'assignKeys'].includes(node.kind);
}

/** Whether its rows depend on the order of its input's. */
const goesByOrder = (node: LogicalNode): boolean =>
  ('scope' in node && node.scope === 'all') ||
  (node.kind === 'slice' && node.stage !== PROBE && !node.anyOrder) ||
  node.kind === 'markKeyChanges';

/** Whether planning a read a second time costs little, and gives the same rows. */
function canBeOpenedAgain({ options, level }: Stage): boolean {
  const { path, topic, filter, member } = options as Record<string, string | undefined>;
  if (path === undefined) return topic === undefined;
  if (filter ?? member ?? isObjectPath(path)) return false;
  const stats = statSync(resolve(level.definition.folder, path), { throwIfNoEntry: false });
  return !stats || stats.isFile() || stats.isDirectory();
}

export class Excerpts {
  /** The reads of which an excerpt is taken. */
  readonly #stages = new Set<string>();
  /** A partitioned dataset is put back in order only for a stage that goes by that, since all of it must then be read. */
  #needsOrder = false;
  /** These are of the latest attempt. */
  #slices: Link[] = [];
  #hasCutBytes = false;
  #isRefused = false;
  #plan?: JobPlan;

  /** Totals cannot be held to a trailer unless all the rows are read, so `control` is left out. */
  readonly read = replanned(read, {
    plan: async ({ control: _control, ...options }, planner, io) => {
      if (!this.#stages.has(io.name)) return read.plan(options, planner, io);
      const look = { ...io.job.look!, onExcerpt: () => void (this.#hasCutBytes = true) };
      const { reject, ...outputs } = await read.plan(options, planner, { ...io, job: { ...io.job, look } });
      const firstRows = (all: Link): Link => {
        if (all.blank) return all;
        this.#slices.push({
          ...all,
          ...slice(planner, all, { first: 0, end: EXCERPT_ROWS, every: 1, anyOrder: !this.#needsOrder }),
        });
        return this.#slices.at(-1)!;
      };
      const links = Object.entries(outputs).map(([name, all]) => [name, firstRows(all)]);
      return { ...Object.fromEntries(links), reject };
    },
    // A mistake in the job is found before more than an excerpt has been fetched.
    fetches: (options) => this.#stages.size === 0 && read.fetches!(options),
  });

  choose(stages: Stage[]): void {
    const reads = stages.filter(({ type }) => type.type === 'read');
    if (reads.every(canBeOpenedAgain)) for (const { name } of reads) this.#stages.add(name);
  }

  /** Throws if some stage needs all the rows of a read. The next attempt then takes no excerpt of that one. */
  admit(plan: JobPlan): void {
    const needsAll = new Set<number>();
    const stageOf = new Map(plan.logical.nodes.map(({ id, stage }) => [id, stage]));
    const slices = new Set(this.#slices.map(({ node }) => node));
    const { size } = this.#stages;
    for (const node of plan.logical.nodes.toReversed()) {
      const isExcerpt = slices.has(node.id);
      if (isExcerpt && needsAll.has(node.id)) this.#stages.delete(node.stage);
      node.inputs.forEach(({ node: input }, index) => {
        const waitsOnly = node.stage === PROBE && index > 0;
        if (!waitsOnly && (needsAll.has(node.id) || index > 0 || !streams(node))) needsAll.add(input);
        // Another link of the read, such as its rejects, does not pass through the excerpt.
        if (stageOf.get(input) !== node.stage && !slices.has(input)) this.#stages.delete(stageOf.get(input)!);
      });
    }
    this.#plan = plan;
    const lacksOrder = !this.#needsOrder && slices.size > 0 && plan.logical.nodes.some(goesByOrder);
    this.#needsOrder ||= lacksOrder;
    this.#isRefused = this.#stages.size < size || lacksOrder;
    if (this.#isRefused) throw runError('an excerpt will not do');
  }

  /** After a failure: whether to try again, with fewer excerpts or none. */
  mayHaveCaused(): boolean {
    return this.#isRefused ? this.#forget() : this.#hasCutBytes && this.giveUp();
  }

  /** Takes no more excerpts. Gives false if those of the latest attempt had all the rows anyway. */
  giveUp(): boolean {
    const wasCut =
      this.#hasCutBytes || this.#slices.some((link) => this.#plan!.graph.rowsOf(link) >= EXCERPT_ROWS);
    this.#stages.clear();
    return this.#forget() && wasCut;
  }

  #forget(): true {
    this.#slices = [];
    this.#hasCutBytes = this.#isRefused = false;
    return true;
  }
}
