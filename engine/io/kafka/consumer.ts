// Reads a window of a topic, whose ends are fixed before the first message is fetched.
import { promisify } from 'node:util';
import { RestageError, runError, showCount, stoppedError } from '../../../config/diagnostics.ts';
import { reasonOf } from '../reach.ts';
import { ANSWER_TIMEOUT_MS, type Callback, type Client, connectTo, placeOf, type Topic } from './client.ts';
import { type Bounds, type Milestones, PartitionWindow, type Window } from './window.ts';

const POLLED_MESSAGES = 10_000;
const POLL_MS = 20;
const [LULL_MS, SILENCE_MS_MAX] = [1000, 60_000];

export interface Message {
  value: Buffer | null;
  key?: Buffer | null;
  partition: number;
  offset: number;
  timestamp: number;
  headers?: Record<string, Buffer | null>[];
}

interface Place {
  topic: string;
  partition: number;
  offset: number;
}

interface Consumer extends Client {
  queryWatermarkOffsets(topic: string, partition: number, ms: number, done: Callback<Bounds>): void;
  offsetsForTimes(times: Place[], ms: number, done: Callback<Place[]>): void;
  assign(starts: Place[]): void;
  pause(partitions: Omit<Place, 'offset'>[]): void;
  consume(count: number, done: Callback<Message[]>): void;
  setDefaultConsumeTimeout(ms: number): void;
}

const boundsOf = (consumer: Consumer, topic: string, partition: number): Promise<Bounds> =>
  promisify(consumer.queryWatermarkOffsets).call(consumer, topic, partition, ANSWER_TIMEOUT_MS);

async function openPartition(
  consumer: Consumer,
  topic: string,
  partition: number,
  window: Window,
): Promise<PartitionWindow> {
  const firstFrom = async (ms: number): Promise<number> => {
    const times = [{ topic, partition, offset: ms }];
    return (await promisify(consumer.offsetsForTimes).call(consumer, times, ANSWER_TIMEOUT_MS))[0].offset;
  };
  const bounds = await boundsOf(consumer, topic, partition);
  let start = bounds.lowOffset;
  if (window.sinceMs !== undefined && start < bounds.highOffset) {
    const found = await firstFrom(window.sinceMs);
    // -1 means that no message is so late, but only from a broker that can find the earliest.
    start = Math.max(start, found < 0 && (await firstFrom(0)) >= 0 ? bounds.highOffset : found);
  }
  return new PartitionWindow(window, partition, bounds, start);
}

/** The driver swallows an error that comes behind messages, and the partition then falls silent. */
async function refuseExpired(
  consumer: Consumer,
  topic: string,
  parts: Iterable<PartitionWindow>,
): Promise<void> {
  for (const { partition, next } of parts) {
    const { lowOffset } = await boundsOf(consumer, topic, partition);
    if (lowOffset > next)
      throw new Error(
        `the messages of partition ${partition} from the offset ${showCount(next)} expired while it was being read`,
      );
  }
}

async function consumeAll(
  consumer: Consumer,
  topic: string,
  parts: PartitionWindow[],
  take: (messages: Message[]) => void,
  signal: AbortSignal,
): Promise<void> {
  const byPartition = new Map(parts.map((part) => [part.partition, part]));
  const open = new Set(parts.filter(({ next, end }) => next < end));
  const reach = ({ partition, offset }: Omit<Place, 'topic'>): void => {
    const part = byPartition.get(partition)!;
    if (offset >= part.end && open.delete(part)) consumer.pause([{ topic, partition }]);
  };
  // Offsets have gaps, so a partition's last message need not be just before its end.
  consumer.on('partition.eof', reach);
  consumer.setDefaultConsumeTimeout(POLL_MS);
  consumer.assign([...open].map(({ partition, next }) => ({ topic, partition, offset: next })));
  for (let heardMs = performance.now(), askedMs = heardMs; open.size > 0;) {
    const messages = await promisify(consumer.consume)
      .call(consumer, POLLED_MESSAGES)
      .catch((error: unknown) => refuseExpired(consumer, topic, open).then(() => Promise.reject(error)));
    if (signal.aborted) throw stoppedError();
    const nowMs = performance.now();
    if (messages.length > 0) heardMs = askedMs = nowMs;
    if (nowMs - askedMs > LULL_MS) {
      await refuseExpired(consumer, topic, open);
      askedMs = nowMs;
    }
    if (nowMs - heardMs > SILENCE_MS_MAX)
      throw new Error(
        `no message has come for ${SILENCE_MS_MAX / 1000} s, and partition ${[...open][0].partition} is not at its end`,
      );
    take(
      messages.filter(({ partition, offset, timestamp }) => {
        reach({ partition, offset: offset + 1 });
        return byPartition.get(partition)!.admits(offset, timestamp);
      }),
    );
  }
}

/** `take` gets the window's messages, each partition's in order. */
export async function readWindow(
  topic: Topic,
  window: Window,
  take: (messages: Message[]) => void,
  signal: AbortSignal,
): Promise<Milestones> {
  const usual = { 'group.id': 'restage', 'fetch.wait.max.ms': 50, 'fetch.queue.backoff.ms': 5 };
  const fixed = { 'enable.auto.commit': false, 'enable.partition.eof': true, 'auto.offset.reset': 'error' };
  const { client, partitions, close } = await connectTo<Consumer>(topic, 'KafkaConsumer', usual, fixed);
  try {
    const absent = window.partitions?.find((partition) => !partitions.includes(partition));
    if (absent !== undefined) throw new Error(`there is no partition ${absent}`);
    const parts = await Promise.all(
      (window.partitions ?? partitions).map((partition) =>
        openPartition(client, topic.name, partition, window),
      ),
    );
    await consumeAll(client, topic.name, parts, take, signal);
    return Object.fromEntries(parts.map((part) => [part.partition, part.finish()]));
  } catch (error) {
    throw error instanceof RestageError ? error : runError(reasonOf(error), { at: { file: placeOf(topic) } });
  } finally {
    await close();
  }
}
