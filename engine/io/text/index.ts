import { streamsOf } from '../files/filter-command.ts';
import { isLaidOut } from '../files/properties.ts';
import { textFormat } from '../files/text-format.ts';
import { defineFormat } from '../kind.ts';
import { planTextRead } from './delimited/read.ts';
import { textReadOptions, textWriteOptions } from './options.ts';
import { settingsToReadBack, writesHeader } from './read-back.ts';
import { textContent } from './write.ts';

export const textFiles = defineFormat({
  name: 'text',
  title: 'a text file',
  isUntyped: true,
  readOptions: textReadOptions,
  writeOptions: textWriteOptions,
  check: (io, declared, options) => declared.fields.forEach(textFormat(io, options, declared, true).of),
  async read(io, files, declared, options) {
    const sources = await streamsOf(io, files, options);
    if (!declared || !isLaidOut(declared)) return planTextRead(io, options, declared, sources);
    return (await import('./layout/read.ts')).planLaidOutRead(io, options, declared, sources);
  },
  write: (io, rows, declared, options) =>
    textContent(io, rows, { ...options, header: writesHeader(options, declared) }, declared),
  readBack: settingsToReadBack,
});
