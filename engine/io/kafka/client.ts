// node-rdkafka is not safe in worker threads, so only the main thread talks to Kafka.
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { addressesFor, type Connection, Unreachable } from '../../../config/connections.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { optionalDriver, reasonOf } from '../reach.ts';

export const ANSWER_TIMEOUT_MS = 15_000;
const [METADATA_TRIES, METADATA_PAUSE_MS] = [6, 100];

/** The driver drops these from a client's settings: it wants them apart, as those of its topics. */
const TOPIC_SETTING =
  /^(acks|request\.required\.acks|(request|message|delivery)\.timeout\.ms|partitioner|queuing\.strategy|compression\.\w+|auto\.offset\.reset)$/;

export type Callback<Value> = (error: (Error & { code?: number }) | null, value: Value) => void;

interface Metadata {
  topics: { name: string; partitions: { id: number }[] }[];
}

/** As much of the driver's clients as both use. */
export interface Client {
  connect(options: { topic: string; timeout: number }, done: Callback<Metadata>): void;
  getMetadata: Client['connect'];
  disconnect(done: Callback<unknown>): void;
  on(event: string, listener: (...args: never[]) => void): void;
}

export interface Topic {
  connection: Connection;
  name: string;
}

export const placeOf = ({ connection, name }: Topic): string => `${connection.name}/${name}`;

export interface Connected<Own> {
  client: Own;
  partitions: number[];
  close(): Promise<void>;
}

/** The URL's settings are librdkafka's. They win over `usual`, and `fixed` wins over them. */
export async function connectTo<Own extends Client>(
  topic: Topic,
  kind: 'KafkaConsumer' | 'Producer',
  usual: object,
  fixed: object,
): Promise<Connected<Own>> {
  const addresses = addressesFor(topic.connection, ['kafka'], 'Kafka');
  const [{ user, password, settings, folder }] = addresses;
  const driver = optionalDriver<Record<typeof kind, new (own: object, ofTopics: object) => Own>>(
    'node-rdkafka',
    folder,
  );
  const login = user && {
    'security.protocol': 'sasl_ssl',
    'sasl.mechanisms': 'PLAIN',
    'sasl.username': user,
    'sasl.password': password,
  };
  const brokers = {
    'client.id': 'restage',
    'metadata.broker.list': addresses.map(({ hosts }) => hosts).join(),
    log_level: 0,
  };
  const all = Object.entries({ ...brokers, ...login, ...usual, ...settings, ...fixed });
  const settingsFor = (isOfTopics: boolean): object =>
    Object.fromEntries(all.filter(([name]) => TOPIC_SETTING.test(name) === isOfTopics));
  let client: Own;
  try {
    client = new driver[kind](settingsFor(false), settingsFor(true));
  } catch (error) {
    throw jobError(`the connection ${topic.connection.name}: ${reasonOf(error)}`);
  }
  client.on('event.error', () => undefined);
  const close = async (): Promise<void> =>
    void (await promisify(client.disconnect)
      .call(client)
      .catch(() => undefined));
  const asked = { topic: topic.name, allTopics: false, timeout: ANSWER_TIMEOUT_MS };
  // A topic that is just being created has no partitions yet.
  for (let turn = 0; turn < METADATA_TRIES; turn++) {
    await sleep(turn * METADATA_PAUSE_MS);
    const { topics } = await promisify(turn === 0 ? client.connect : client.getMetadata)
      .call(client, asked)
      .catch((error: unknown) =>
        close().then(() => Promise.reject(new Unreachable(topic.connection.name, reasonOf(error)))),
      );
    const partitions = topics.find(({ name }) => name === topic.name)?.partitions.map(({ id }) => id) ?? [];
    if (partitions.length > 0) return { client, partitions: partitions.sort((a, b) => a - b), close };
  }
  await close();
  throw runError('there is no such topic, or this user may not see it', { at: { file: placeOf(topic) } });
}
