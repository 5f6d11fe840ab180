import { text } from '../../../config/options.ts';
import { defineFormat } from '../kind.ts';
import { planDatasetRead } from './read.ts';
import { planDatasetWrite } from './write.ts';

export const datasets = defineFormat({
  name: 'dataset',
  title: 'a dataset',
  ending: /\.ds$/i,
  isLocal: true,
  readOptions: {},
  writeOptions: {
    diskPool: text()
      .optional()
      .describe(
        "The [pool of disks](reference/nodes.md#pools) for a dataset's files. Default: the default pool.",
      ),
  },
  read: (io, files, declared) =>
    planDatasetRead(
      io,
      declared,
      files.map(({ path }) => path),
    ),
  write: (io, rows, _, options) => planDatasetWrite(io, rows, options),
});
