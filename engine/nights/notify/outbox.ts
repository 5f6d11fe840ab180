// Notices wait in the history until each rule that wants them has been served. Any process may send them, and one does.
import { DAY_MS } from '../../../config/clock.ts';
import type { NotifyRule } from '../../../config/notify.ts';
import type { RecordKey } from '../../../partitions/stores/record-store.ts';
import type { History } from '../history/history.ts';
import { instanceOf } from '../history/records.ts';
import { hashOf } from '../ledger/ledger.ts';
import { type Notice, subjectOf } from './notice.ts';
import type { Sender } from './sender.ts';

/** A process that has not finished sending after so long has died. */
const CLAIM_MS = 60_000;
const KEPT_MS = 3 * DAY_MS;
/** They are sent side by side, so that many take no longer than one. */
const AT_ONCE = 10;

interface Waiting {
  notice: Notice;
  addedMs: number;
  /** The destinations that have it. */
  served: string[];
  claimedMs?: number;
  failedMs?: number;
}

export interface Delivery {
  job: string;
  subject: string;
  isSent: boolean;
  problems: string[];
}

const destinationOf = ({ connection, to, cc, bcc, webhook, headers }: NotifyRule): string =>
  hashOf(connection, to, cc, bcc, webhook, headers);

/** Sends a notice to the destinations that want it, and are not among `served`, which it adds to. */
export async function deliver(sender: Sender, notice: Notice, served: string[] = []): Promise<Delivery> {
  const rules = new Map(sender.rulesFor(notice).map((rule) => [destinationOf(rule), rule]));
  const sendings = await Promise.all(
    [...rules]
      .filter(([destination]) => !served.includes(destination))
      .map(async ([destination, rule]) => {
        const sending = await sender.send(rule, notice);
        if (sending.isSent) served.push(destination);
        return sending;
      }),
  );
  return {
    job: notice.job,
    subject: subjectOf(notice),
    isSent: sendings.every(({ isSent }) => isSent),
    problems: sendings.flatMap(({ problem }) =>
      problem ? `cannot notify that ${instanceOf(notice)} ${notice.summary}: ${problem}` : [],
    ),
  };
}

export class Outbox {
  readonly history: History;
  readonly sender: Sender;

  constructor(history: History, sender: Sender) {
    this.history = history;
    this.sender = sender;
  }

  /** Must be called in the transaction that notes its event as noticed. */
  add(notice: Notice): void {
    if (this.sender.rulesFor(notice).length === 0) return;
    const { store } = this.history;
    const number = (store.get<number>(['count', 'notice']) ?? 0) + 1;
    store.put(['count', 'notice'], number);
    store.put(['notice', number], {
      notice: this.sender.hidden(notice),
      addedMs: Date.now(),
      served: [],
    } satisfies Waiting);
  }

  /** Sends the newest few, but for those that another process is sending, or that have failed since `failedBeforeMs`. */
  async send(failedBeforeMs: number): Promise<Delivery[]> {
    const { store } = this.history;
    const due = (): [RecordKey, Waiting][] =>
      [...store.list<Waiting>(['notice'], { backward: true })]
        .filter(
          ([, { claimedMs = 0, failedMs = 0 }]) =>
            Math.abs(Date.now() - claimedMs) > CLAIM_MS && failedMs < failedBeforeMs,
        )
        .slice(0, AT_ONCE);
    if (due().length === 0) return [];
    const claimed = store.transact(() => {
      const own = due();
      for (const [key, waiting] of own) store.put(key, { ...waiting, claimedMs: Date.now() });
      return own;
    });
    return Promise.all(claimed.reverse().map(([key, waiting]) => this.#sendClaimed(key, waiting)));
  }

  async #sendClaimed(key: RecordKey, { notice, addedMs, served, failedMs }: Waiting): Promise<Delivery> {
    const { history } = this;
    const delivery = await deliver(this.sender, notice, served);
    const [{ batch }, timeMs] = [notice, Date.now()];
    history.store.transact(() => {
      if (delivery.isSent || timeMs - addedMs > KEPT_MS) history.store.remove(key);
      else history.store.put(key, { notice, addedMs, served, failedMs: timeMs } satisfies Waiting);
      // Nobody sees the warnings of a run that dsjob or the server has started, but in its log.
      if (batch !== undefined && failedMs === undefined)
        history.addEntries(
          instanceOf(notice),
          delivery.problems.map((message) => ({ batch, timeMs, type: 'WARNING', message })),
        );
    });
    return delivery;
  }
}
