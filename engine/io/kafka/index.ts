import { defineConnector } from '../kind.ts';
import { rowsToWrite } from '../rows-to-write.ts';
import { topicReadOptions, topicWriteOptions } from './options.ts';

export const kafka = defineConnector({
  title: 'a topic',
  chosenBy: ['topic'],
  readOptions: topicReadOptions,
  writeOptions: topicWriteOptions,
  read: async (io, connection, declared, options) =>
    (await import('./read.ts')).planTopicRead(io, connection, options, declared),
  async write(io, given, declared, options) {
    const { rows, reject } = rowsToWrite(io, given, declared, options);
    (await import('./write.ts')).planTopicWrite(io, rows, options);
    return reject;
  },
});
