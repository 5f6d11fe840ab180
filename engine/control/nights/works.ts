// What the jobs of one night have done, as a run of it finds that and adds to it.
import { hashOf, type Ledger } from './ledger.ts';
import type { WorkRecord } from './records.ts';

interface Uses {
  /** For each place: the first tick of the last job to write it, and to read it. */
  written: Map<string, number>;
  read: Map<string, number>;
  tables: Map<string, number>;
}

export const tablePlace = (place: string): string => place.split('\n')[0];

export class Works {
  readonly #ledger: Ledger;
  /** The place of the step that does each work. */
  readonly #places = new Map<string, string>();
  #uses?: Uses;

  constructor(ledger: Ledger, night: string) {
    this.#ledger = ledger;
    for (const [place, step] of ledger.stepsOf(night)) if ('work' in step) this.#places.set(step.work, place);
  }

  /** Where several steps run one job with the same parameters, each does a work of its own. */
  claim(work: string, place: string): string {
    const own = (this.#places.get(work) ?? place) === place ? work : hashOf(work, place);
    this.#places.set(own, place);
    return own;
  }

  has(work: string): boolean {
    return this.#places.has(work);
  }

  /** Those that a step has since replaced, because its parameters have changed, are left out. */
  current(night: string): [work: string, WorkRecord][] {
    return this.#ledger.stepsOf(night).flatMap(([, step]): [string, WorkRecord][] => {
      const record = 'work' in step ? this.#ledger.work(step.work) : undefined;
      return record && 'work' in step ? [[step.work, record]] : [];
    });
  }

  isWrittenSince(place: string, tick: number, own: WorkRecord): boolean {
    return (
      this.#known().written.get(place)! >= tick ||
      own.outputs.some((output) => tablePlace(output.place) === place)
    );
  }

  tablesWrittenSince(tick: number, own: WorkRecord): string[] {
    const others = [...this.#known().tables].flatMap(([table, first]) => (first >= tick ? table : []));
    return [...others, ...own.outputs.flatMap(({ table }) => table?.name ?? [])];
  }

  isReadAfter(place: string, tick: number): boolean {
    return this.#known().read.get(place)! > tick;
  }

  #known(): Uses {
    if (this.#uses) return this.#uses;
    const uses: Uses = { written: new Map(), read: new Map(), tables: new Map() };
    const records = [...this.#places.keys()].flatMap((work) => this.#ledger.work(work) ?? []);
    for (const { inputs, outputs, firstTick } of records.sort((a, b) => a.firstTick - b.firstTick)) {
      for (const { place } of inputs) uses.read.set(place, firstTick);
      for (const { place, table } of outputs) {
        uses.written.set(tablePlace(place), firstTick);
        if (table) uses.tables.set(table.name, firstTick);
      }
    }
    return (this.#uses = uses);
  }
}
