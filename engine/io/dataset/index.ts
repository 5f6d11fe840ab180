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
    diskPool: text().optional().describe("The pool of disks that a dataset's files go to."),
  },
  read: (io, files, declared) =>
    planDatasetRead(
      io,
      declared,
      files.map(({ path }) => path),
    ),
  write: (io, rows, _, options) => planDatasetWrite(io, rows, options),
});
