// What a planned job's inputs were like, once it has read them.
import { sumOf } from '../../../partitions/disk/content.ts';
import { identityOf, isFile, isStandardStream, sizeIn } from '../../../partitions/disk/files.ts';
import type { SourcePlace } from '../../contract/night.ts';
import type { JobPlan } from '../../runtime/job-plan.ts';
import { hasDate } from './dates.ts';
import { changedMsIn, PIPE, UNREAD_BYTES_MAX } from './file-states.ts';
import { deliveryName, digestOfInput } from './input-review.ts';
import type { NightRun } from './night-run.ts';
import type { FileState, InputRecord, WorkRecord } from './records.ts';

/** A smaller file is read again in less time than a note of its digest takes. */
const NOTED_BYTES_MIN = 256 * 1024;

export class InputStates {
  readonly #night: NightRun;
  readonly #plan: JobPlan;
  readonly #states = new Map<string, FileState>();
  readonly #newDigests: FileState[] = [];

  constructor(night: NightRun, plan: JobPlan) {
    this.#night = night;
    this.#plan = plan;
  }

  digestOf(path: string): string {
    const { content } = this.#stateOf(path);
    return content ? sumOf(content) : '';
  }

  recordOf(
    { place: path, files, isPart, digest, query }: SourcePlace,
    slot: string | undefined,
  ): InputRecord {
    const { ledger, secrets, works } = this.#night;
    const place = ledger.placeOf(path);
    const isDated = hasDate(`${place} ${query}`, slot) || works.tickOfWrite(place) !== undefined || undefined;
    if (!files) return { place, isDated, digest: digest!(), query: query && secrets.hide(query) };
    const states = files.map((file): [string, FileState] => [ledger.placeOf(file), this.#stateOf(file)]);
    return { place, isDated, files: Object.fromEntries(states), isClosed: isPart || undefined };
  }

  /** Must be called in a transaction. */
  note({ job, slot, inputs }: WorkRecord): void {
    const { ledger } = this.#night;
    for (const { identity, content } of this.#newDigests) ledger.note('content', identity, content!);
    if (slot === undefined) return;
    for (const input of inputs.filter(({ isDated, isSetting }) => !isDated && !isSetting)) {
      const name = deliveryName(job, input.place, digestOfInput(input));
      const { first = slot, last = slot } = ledger.recall('delivery', name) ?? {};
      ledger.note('delivery', name, { first: first < slot ? first : slot, last: last > slot ? last : slot });
    }
  }

  #stateOf(path: string): FileState {
    if (!this.#states.has(path)) this.#states.set(path, this.#findState(path));
    return this.#states.get(path)!;
  }

  #findState(path: string): FileState {
    const { contents } = this.#plan;
    if (!isFile(path) || isStandardStream(path)) return { identity: PIPE };
    const identity = contents.identityOf(path);
    if (identityOf(path) !== identity) return { identity };
    const isNoted = sizeIn(identity) >= NOTED_BYTES_MIN;
    const known = isNoted ? this.#night.ledger.recall('content', identity) : undefined;
    const content = known ?? contents.of(path, /\.gz$/i.test(path) ? Infinity : UNREAD_BYTES_MAX);
    if (isNoted && content && !known) this.#newDigests.push({ identity, content });
    return { identity, content, isMade: changedMsIn(identity) >= this.#night.startMs || undefined };
  }
}
