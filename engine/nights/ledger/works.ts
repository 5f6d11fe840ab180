// What the jobs of one night have done, as a run of it finds that and adds to it.
import { namesTable } from '../../io/sql/driver/table-names.ts';
import { hashOf, type Ledger } from './ledger.ts';
import type { WorkRecord } from './records.ts';

/** For each place, the first tick of the last job to write it, and to read it. */
interface Uses {
  written: Map<string, number>;
  read: Map<string, number>;
}

/** A table's place, without the partition that may follow it. */
export const tablePlace = (place: string): string => place.split('\n')[0];

/** Whether a query, which is read at `source`, names the table at a place. */
export function queryReads(query: string, source: string, place: string): boolean {
  const connection = source.slice(0, source.lastIndexOf('/') + 1);
  return place.startsWith(connection) && namesTable(query, tablePlace(place).slice(connection.length));
}

export class Works {
  readonly #ledger: Ledger;
  readonly #night: string;
  /** For each work, the steps of this run that have asked for it. */
  readonly #steps = new Map<string, string[]>();
  /** The latest tick at which each place has been written, by the steps that this run has passed. */
  readonly #writes = new Map<string, number>();
  #uses?: Uses;

  constructor(ledger: Ledger, night: string) {
    this.#ledger = ledger;
    this.#night = night;
  }

  /** Where several steps run one job with the same parameters, each does a work of its own. */
  claim(work: string, step: string): string {
    const steps = this.#steps.get(work) ?? [];
    const number = steps.includes(step) ? steps.indexOf(step) : steps.push(step) - 1;
    this.#steps.set(work, steps);
    return number === 0 ? work : hashOf(work, number);
  }

  /** Those that a step has since replaced, because its parameters have changed, are left out. */
  current(): [work: string, WorkRecord][] {
    const works = this.#ledger.stepsOf(this.#night).flatMap(([, step]) => ('work' in step ? step.work : []));
    return [...new Set(works)].flatMap((work): [string, WorkRecord][] => {
      const record = this.#ledger.work(work);
      return record ? [[work, record]] : [];
    });
  }

  pass({ outputs, tick }: WorkRecord): void {
    for (const { place } of outputs) this.#writes.set(place, Math.max(tick, this.#writes.get(place) ?? 0));
  }

  tickOfWrite(place: string): number | undefined {
    return this.#writes.get(place);
  }

  get writtenPlaces(): string[] {
    return [...this.#writes.keys()];
  }

  /** The places that a job writes, with those of the night's other jobs. */
  allWritten(own: WorkRecord): string[] {
    const places = own.outputs.map(({ place }) => tablePlace(place));
    return [...new Set([...this.#known().written.keys(), ...places])];
  }

  isWrittenSince(place: string, tick: number, own: WorkRecord): boolean {
    return (
      (this.#known().written.get(place) ?? -1) >= tick ||
      own.outputs.some((output) => tablePlace(output.place) === place)
    );
  }

  isReadAfter(place: string, tick: number): boolean {
    return (this.#known().read.get(place) ?? -1) > tick;
  }

  #known(): Uses {
    if (this.#uses) return this.#uses;
    const uses: Uses = { written: new Map(), read: new Map() };
    const records = this.current().map(([, record]) => record);
    for (const { inputs, outputs, firstTick } of records.sort((a, b) => a.firstTick - b.firstTick)) {
      for (const { place } of inputs) uses.read.set(place, firstTick);
      for (const { place } of outputs) uses.written.set(tablePlace(place), firstTick);
    }
    return (this.#uses = uses);
  }
}
