import { defineConnector } from '../kind.ts';
import { tableReadOptions, tableWriteOptions } from './options.ts';

export const databases = defineConnector({
  title: 'a table',
  chosenBy: ['table', 'query'],
  readOptions: tableReadOptions,
  writeOptions: tableWriteOptions,
  read: async (io, connection, declared, options) =>
    (await import('./read.ts')).planTableRead(io, connection, options, declared),
  write: async (io, rows, declared, options) =>
    (await import('./write.ts')).planTableWrite(io, rows, options, declared),
});
