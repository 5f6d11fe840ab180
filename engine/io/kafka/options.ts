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
  topic: text().optional().describe('The Kafka topic. Required for Kafka.'),
  since: text()
    .optional()
    .describe('The start of the window: a time, or milliseconds since 1970. Default: the oldest message.'),
  until: text()
    .optional()
    .describe("The end of the window, exclusive. Default: each partition's end as the read starts."),
  zone: text().optional().describe("The time zone of `since` and `until`. Default: the job's."),
  offsets: z
    .strictObject({
      from: count().optional(),
      to: count().optional(),
      partitions: z.array(count()).optional(),
    })
    .optional()
    .describe(
      '`{from, to, partitions}`: the first offset, the offset after the last, and the partitions to read. Default: all.',
    ),
  ...spellingOptions,
};

export const topicWriteOptions = {
  connection: placeWriteOptions.connection,
  topic: text().optional().describe('The Kafka topic. Required for Kafka.'),
  ...keyOption,
  tombstones: flag().optional().describe('Sends a row whose `ETL_FLAG` is `D` as a key with no value.'),
};

export type TopicReadOptions = OptionsOf<typeof topicReadOptions> & ReadOptions;
export type TopicWriteOptions = OptionsOf<typeof topicWriteOptions> & WriteOptions;
