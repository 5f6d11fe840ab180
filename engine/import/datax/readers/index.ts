import { hdfsReader } from '../hdfs.ts';
import { database } from './database.ts';
import { oss, txtfile } from './files.ts';
import type { Reader } from './rows.ts';
import { stream } from './stream.ts';
import { kafka, loghub } from './topics.ts';

export const READERS: Record<string, Reader> = {
  mysql: database,
  postgresql: database,
  oracle: database,
  sqlserver: database,
  rdbms: database,
  stream,
  kafka,
  loghub,
  txtfile,
  oss,
  hdfs: hdfsReader,
};
