import * as z from 'zod';
import { count, flag, text } from '../../../config/options.ts';
import {
  keyOption,
  type OptionsOf,
  placeReadOptions,
  placeWriteOptions,
  type ReadOptions,
  spellingOptions,
  type WriteOptions,
} from '../files/options.ts';

export const topicReadOptions = {
  connection: placeReadOptions.connection,
  topic: text().optional().describe('A Kafka topic.'),
  since: text().optional().describe("The time of the window's first messages, or milliseconds since 1970."),
  until: text().optional().describe('The time just after its last.'),
  zone: text().optional().describe("The time zone of since and until. Unset: the job's."),
  offsets: z
    .strictObject({
      from: count().optional(),
      to: count().optional(),
      partitions: z.array(count()).optional(),
    })
    .optional()
    .describe(
      '{from, to, partitions}: the first offset in each partition, the one after the last, and the partitions.',
    ),
  ...spellingOptions,
};

export const topicWriteOptions = {
  connection: placeWriteOptions.connection,
  topic: text().optional().describe('A Kafka topic. Each row is a message of JSON.'),
  ...keyOption,
  tombstones: flag().optional().describe('Sends a change whose ETL_FLAG is D as a key with no value.'),
};

export type TopicReadOptions = OptionsOf<typeof topicReadOptions> & ReadOptions;
export type TopicWriteOptions = OptionsOf<typeof topicWriteOptions> & WriteOptions;
