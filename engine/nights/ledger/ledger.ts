// Reads and writes the ledger of nights. Whatever writes must be called inside `transact`.
import { rmSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { DAY_MS } from '../../../config/clock.ts';
import { showPath } from '../../../config/diagnostics.ts';
import type { Secrets } from '../../../config/secrets.ts';
import { identityOf, namesIn } from '../../../partitions/disk/files.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import type { RecordKey } from '../../../partitions/stores/record-store.ts';
import type { Notes } from '../../contract/night.ts';
import type { History } from '../history/history.ts';
import type { Membership, NightRecord, StepRecord, WorkRecord } from './records.ts';

/** For one transaction, so that no run waits long for it. */
const EXPIRED_MAX = 100_000;
const LASTING_NOTES: (keyof Notes)[] = [
  'loaded',
  'rejected',
  'owner',
  'domain',
  'unknown',
  'first',
  'marked',
  'appended',
  'loadOfTable',
  'domains',
  'watermark',
  'lastAppended',
  'columns',
];

/** The nights of one job or sequence with one set of parameters. */
export interface Series {
  name: string;
  series: string;
}

export const hashOf = (...parts: unknown[]): string => checksumOf(JSON.stringify(parts));

const keyOf = ({ name, slot = '', id }: NightRecord): RecordKey => ['night', name, slot, id];

let lastTick = 0;

export class Ledger {
  readonly history: History;
  readonly secrets: Secrets;

  /** Call `openLedger`, which also brings an older history up to date. */
  constructor(history: History, secrets: Secrets) {
    this.history = history;
    this.secrets = secrets;
  }

  transact(work: () => void): void {
    this.history.store.transact(work);
  }

  /** A file in the project is known from the project's folder, so that the project can be moved. */
  placeOf(path: string): string {
    if (!isAbsolute(path))
      return `@${path.startsWith('s3://') ? this.secrets.mask(path) : this.secrets.mask(path).toLowerCase()}`;
    const inside = relative(this.history.project.folder, path);
    return this.secrets.mask(inside.startsWith('../') ? path : `./${inside}`);
  }

  /** Undefined for a place on a server. */
  pathOf(place: string): string | undefined {
    return place.startsWith('@')
      ? undefined
      : resolve(this.history.project.folder, this.secrets.unmask(place));
  }

  /** The present identity of the file at a place. Undefined where it is gone. */
  identityAt(place: string): string | undefined {
    return identityOf(this.pathOf(place)!);
  }

  show(place: string): string {
    return showPath(this.pathOf(place) ?? place.slice(1).replace('\n', ' '));
  }

  /** Differs in a copy of the ledger, as after a restore. */
  get identity(): string {
    const { ino, birthtimeMs } = statSync(join(this.history.project.stateFolder, 'history'));
    return `${ino} ${birthtimeMs}`;
  }

  /** A number above every one given so far. It is the time, unless a clock has gone back. */
  nextTick(): number {
    const stored = this.history.store.get<number>(['count', 'tick']) ?? 0;
    return (lastTick = Math.max(Date.now(), lastTick + 1, stored + 1));
  }

  night(name: string, slot: string | undefined, id: string): NightRecord | undefined {
    return this.#get(['night', name, slot ?? '', id]);
  }

  /** The nights from a slot on, the earliest first. From '', the undated ones come first. */
  *nightsFrom(name: string, slot: string): Generator<NightRecord> {
    const nights = this.history.store.list<[number, NightRecord]>(['night', name], { from: slot });
    for (const [, [, night]] of nights) yield night;
  }

  /** A slot's nights, the latest first. The slot '' has the undated ones. With no slot: all, the undated ones last. */
  *nightsBackward(name: string, slot?: string): Generator<NightRecord> {
    const prefix = slot === undefined ? ['night', name] : ['night', name, slot];
    for (const [, [, night]] of this.history.store.list<[number, NightRecord]>(prefix, { backward: true }))
      yield night;
  }

  /** Up to so many of the latest dated nights, and as many undated ones. */
  recentNights(name: string, count: number): NightRecord[] {
    const first = (all: Iterable<NightRecord>): NightRecord[] => {
      const some: NightRecord[] = [];
      for (const night of all) if (some.push(night) >= count) break;
      return some;
    };
    return [
      ...first(this.nightsBackward(name)).filter(({ slot }) => slot),
      ...first(this.nightsBackward(name, '')),
    ];
  }

  /** The names of the jobs and sequences that have nights. */
  *names(): Generator<string> {
    for (let from = ''; ;) {
      const [first] = this.history.store.list(['night'], { from });
      if (!first) return;
      yield String(first[0][1]);
      from = `${first[0][1]} `;
    }
  }

  /** All the nights of a business date. */
  nightsOf(name: string, date: string): NightRecord[] {
    const nights: NightRecord[] = [];
    for (const night of this.nightsFrom(name, date)) {
      if (!night.slot!.startsWith(date)) break;
      nights.push(night);
    }
    return nights;
  }

  /** A series' latest night in a slot, leaving out those that no run could start. */
  latestIn({ name, series }: Series, slot: string): NightRecord | undefined {
    const nights = [...this.nightsBackward(name, slot)].filter(
      (night) => night.given && (night.series === series || night.staleIn === series || night.isLegacy),
    );
    return nights.sort((a, b) => b.batch - a.batch)[0];
  }

  /** The night as it is now: one whose process has died is `crashed`, though it is stored as running. */
  async current(night: NightRecord): Promise<NightRecord> {
    if (night.status !== 'running' || (await this.history.run(night.batch))?.status === 'running')
      return night;
    const again = this.night(night.name, night.slot, night.id) ?? night;
    if (again.status !== 'running' || again.batch !== night.batch) return again;
    return { ...again, status: 'crashed', state: again.state === 'running' ? 'crashed' : again.state };
  }

  putNight(night: NightRecord): void {
    this.#put(keyOf(night), night);
  }

  removeNight(night: NightRecord): void {
    this.history.store.remove(keyOf(night));
  }

  openNight(hash: string): string | undefined {
    return this.#get(['open', hash]);
  }

  setOpenNight(hash: string, id: string | undefined): void {
    this.#put(['open', hash], id);
  }

  /** The slot and the id of the night that the scheduler has run for a time. */
  scheduled(name: string, atMs: number): [slot: string, id: string] | undefined {
    return this.#get(['scheduled', name, atMs]);
  }

  setScheduled({ name, slot, id }: NightRecord, atMs: number): void {
    this.#put(['scheduled', name, atMs], [slot, id]);
  }

  /** The scheduled time up to which the scheduler is done. */
  cursor(name: string): number | undefined {
    return this.history.store.get(['cursor', name]);
  }

  setCursor(name: string, atMs: number): void {
    this.history.store.put(['cursor', name], atMs);
  }

  step(night: string, place: string): StepRecord | undefined {
    return this.#get(['step', night, place]);
  }

  stepsOf(night: string): [place: string, StepRecord][] {
    const steps = this.history.store.list<[number, StepRecord]>(['step', night]);
    return [...steps].map(([key, [, step]]) => [String(key[2]), step]);
  }

  setStep(night: string, place: string, step: StepRecord | undefined): void {
    this.#put(['step', night, place], step);
  }

  work(hash: string): WorkRecord | undefined {
    return this.#get(['work', hash]);
  }

  setWork(hash: string, work: WorkRecord | undefined): void {
    this.#put(['work', hash], work);
  }

  /** In their order, each with its scheduled time. */
  staleSlots({ name, series }: Series): [slot: string, atMs: number][] {
    return [...this.history.store.list<number>(['stale', name, series])].map(([key, atMs]) => [
      String(key[3]),
      atMs,
    ]);
  }

  setStale({ name, series }: Series, slot: string, atMs: number | undefined): void {
    if (atMs === undefined) this.history.store.remove(['stale', name, series, slot]);
    else this.history.store.put(['stale', name, series, slot], atMs);
  }

  member(job: string): Membership | undefined {
    return this.#get(['member', hashOf(job)]);
  }

  setMember(job: string, member: Membership): void {
    this.#put(['member', hashOf(job)], member);
  }

  recall<Kind extends keyof Notes>(kind: Kind, name: string): Notes[Kind] | undefined {
    return this.#get(['note', kind, hashOf(name)]);
  }

  note<Kind extends keyof Notes>(
    kind: Kind,
    name: string,
    value: Notes[Kind],
    isLasting = LASTING_NOTES.includes(kind),
  ): void {
    this.#put(['note', kind, hashOf(name)], value, isLasting);
  }

  /** Forgets what has not been written for as long as the project keeps its history. */
  forgetOld(): void {
    const { store, project } = this.history;
    const oldest = Math.floor(Date.now() / DAY_MS) - project.historyDays;
    const expired: RecordKey[] = [];
    for (const [key] of store.list(['expiry']))
      if ((key[1] as number) >= oldest || expired.push(key) === EXPIRED_MAX) break;
    for (const entry of expired) {
      const key = entry.slice(2);
      if (store.get<[number]>(key)?.[0] === entry[1]) store.remove(key);
      store.remove(entry);
    }
    if (expired.length > 0) forgetIdleFiles(project.stateFolder, oldest * DAY_MS);
  }

  #get<Value>(key: RecordKey): Value | undefined {
    return this.history.store.get<[day: number, Value]>(key)?.[1];
  }

  /** Undefined removes the record. */
  #put(key: RecordKey, value: unknown, isLasting = false): void {
    const { store } = this.history;
    if (value === undefined) return void store.remove(key);
    const day = Math.floor(Date.now() / DAY_MS);
    store.put(key, [day, value]);
    if (!isLasting) store.put(['expiry', day, ...key], true);
    if (key[0] !== 'note' && lastTick > (store.get<number>(['count', 'tick']) ?? 0))
      store.put(['count', 'tick'], lastTick);
  }
}

function forgetIdleFiles(stateFolder: string, oldestMs: number): void {
  for (const folder of ['receipts', 'rejects'].map((name) => join(stateFolder, name)))
    for (const path of namesIn(folder).map((name) => join(folder, name)))
      if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < oldestMs)
        rmSync(path, { recursive: true, force: true });
}
