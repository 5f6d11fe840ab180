import { streamsOf } from '../files/filter-command.ts';
import { isLaidOut } from '../files/properties.ts';
import { refuseSettings, repeatingEndOf, textFormat } from '../files/text-format.ts';
import { defineFormat } from '../kind.ts';
import { planTextRead } from './delimited/read.ts';
import { copybookOptions, tableOptions, textReadOptions, textWriteOptions } from './options.ts';
import { settingsToReadBack, writesHeader } from './read-back.ts';
import { declaredTypes, emptyOutputs } from './records/types.ts';
import { textContent } from './write.ts';

export const textFiles = defineFormat({
  name: 'text',
  title: 'a text file',
  isUntyped: true,
  readOptions: textReadOptions,
  writeOptions: textWriteOptions,
  check: (io, declared, options) => declared.fields.forEach(textFormat(io, options, declared, true).of),
  withoutRows: (io, options) => options.recordTypes && emptyOutputs(declaredTypes(io, options)),
  async read(io, files, declared, options) {
    let sources = await streamsOf(io, files, options);
    const types = declared || options.recordTypes ? declaredTypes(io, options, declared) : [];
    if (types.some(({ form }) => form && isLaidOut(form)))
      return (await import('./layout/read.ts')).planLaidOutRead(io, options, types, sources);
    refuseSettings(
      io,
      options,
      Object.keys({ ...copybookOptions, ...tableOptions }),
      'a schema that is no copybook',
    );
    const format = textFormat(io, options, declared, true);
    if (repeatingEndOf(format)) {
      const { withShortLineEnds, SHORT_END } = await import('./short-line-ends.ts');
      sources = await withShortLineEnds(io, sources, format);
      options = { ...options, ...SHORT_END };
    }
    if (!options.recordTypes) return planTextRead(io, options, declared, sources);
    refuseSettings(io, options, ['lastTakesRest'], 'recordTypes');
    return (await import('./delimited/mixed-read.ts')).planMixedRead(io, options, types, sources);
  },
  write: (io, rows, declared, options) =>
    textContent(io, rows, { ...options, header: writesHeader(options, declared) }, declared),
  readBack: settingsToReadBack,
});
