import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { runError, stoppedError } from '../../../config/diagnostics.ts';
import { reasonOf } from '../reach.ts';
import { type Callback, type Client, type Connected, connectTo, placeOf, type Topic } from './client.ts';
import type { Message } from './messages.ts';

const QUEUE_FULL = -184;
const [POLL_MS, FLUSH_MS] = [1, 200];
/** The default limit of librdkafka, and what the frame of a message takes of it. */
const MESSAGE_BYTES = 1_000_000;
const FRAME_BYTES = 200;

interface Producer extends Client {
  produce(topic: string, partition: null, value: Message[1], key: Message[0], atMs: number): void;
  poll(): void;
  flush(ms: number, done: Callback<void>): void;
}

export function messageBytesMax({ connection }: Topic): number {
  return Number(connection.addresses()[0].settings['message.max.bytes'] ?? MESSAGE_BYTES) - FRAME_BYTES;
}

/** Keys go to the partitions that Java's clients choose, and a key's messages stay in order through retries. */
export function connectProducer(topic: Topic): Promise<Connected<Producer>> {
  const usual = {
    partitioner: 'murmur2_random',
    'enable.idempotence': true,
    'linger.ms': 20,
    'message.timeout.ms': 120_000,
  };
  return connectTo<Producer>(topic, 'Producer', usual, {
    dr_cb: true,
    acks: 'all',
    'delivery.report.only.error': true,
  });
}

/** Resolves when the brokers have confirmed every message. */
export async function deliver(
  topic: Topic,
  producer: Producer,
  messages: Iterable<Message>,
  signal: AbortSignal,
): Promise<void> {
  let [sent, failure, nowMs] = [0, undefined as unknown, Date.now()];
  producer.on('delivery-report', (error: Error) => (failure ??= error));
  const listen = async (): Promise<void> => {
    producer.poll();
    await sleep(POLL_MS);
    nowMs = Date.now();
    if (signal.aborted) throw stoppedError();
    if (!failure) return;
    throw runError(`a message was not delivered: ${reasonOf(failure)}`, {
      at: { file: placeOf(topic) },
      hint: 'Those that were delivered will be sent again.',
    });
  };
  const isQueued = ([key, value]: Message): boolean => {
    try {
      producer.produce(topic.name, null, value, key, nowMs);
      return true;
    } catch (error) {
      if ((error as { code?: number }).code !== QUEUE_FULL) failure ??= error;
      return false;
    }
  };
  for (const message of messages) {
    while (!isQueued(message)) await listen();
    if (++sent % 65_536 === 0) await listen();
  }
  // The queue is empty only once each message has been confirmed, or its failure reported.
  for (let isEmpty = false; !isEmpty; await listen())
    isEmpty = await promisify(producer.flush)
      .call(producer, FLUSH_MS)
      .then(
        () => true,
        () => false,
      );
}
