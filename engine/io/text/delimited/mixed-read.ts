import { jobError } from '../../../../config/diagnostics.ts';
import { indexOfColumn } from '../../../../config/schema.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import type { Outputs } from '../../../logical/link.ts';
import { rejectPolicy } from '../../../logical/rejects.ts';
import type { InputSource } from '../../files/input-file.ts';
import { openInputs, shownNameOf } from '../../files/inputs.ts';
import { escapeNamed } from '../../files/properties.ts';
import { plainSchema, textFormat } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import { guardLineEnds } from '../../state/cut-guard.ts';
import { planControl } from '../control.ts';
import type { TextReadOptions } from '../options.ts';
import { type DeclaredType, needsWholeFiles, typeOutputs, typeShapes } from '../records/types.ts';
import { type Dialect, terminatorOf, USUAL_DELIMITERS } from './dialect.ts';
import { readHead } from './header.ts';
import { type DelimitedForm, mixedSource } from './mixed-source.ts';
import { sourceConfig } from './read.ts';
import { type HeadedInput, TextFiles, type TextRange } from './splits.ts';

function formOf(io: Io, options: TextReadOptions, declared: SchemaFile, dialect: Dialect): DelimitedForm {
  const [format, schema] = [textFormat(io, options, declared, true), plainSchema(declared)];
  const { finalDelimiter } = format;
  if (finalDelimiter !== '' && finalDelimiter !== dialect.delimiter)
    throw jobError('with recordTypes, a final delimiter must be the delimiter');
  const config = sourceConfig(io, schema, format, false);
  const fields = schema.map(({ name }) => indexOfColumn(declared.fields, name));
  const nulls = declared.fields.map((_, field) => config.formats[fields.indexOf(field)]?.nulls);
  return {
    ...config,
    fields,
    fieldCount: declared.fields.length,
    dialect: { ...dialect, finalDelimiter, nulls },
  };
}

export async function planMixedRead(
  io: Io,
  options: TextReadOptions,
  types: DeclaredType[],
  sources: InputSource[],
): Promise<Outputs> {
  const format = textFormat(io, options, types.find(({ form }) => form)?.form, true);
  // No header shows the delimiter, but a type's start may.
  const shown = USUAL_DELIMITERS.find((own) => types.some(({ starts }) => starts?.endsWith(own)));
  const inputs = await openInputs(io, sources, format.encoding, true);
  const settings = {
    ...format,
    delimiter: format.delimiter ?? shown,
    finalDelimiter: '',
    escape: io.at(['escape'], () => escapeNamed(options.escape, format)),
    trims: options.trim,
    padsQuotes: options.trim,
    header: false,
    skipHead: (options.skipHead ?? 0) + Number(options.header ?? false),
    expected: [],
  };
  const headed: HeadedInput[] = [];
  for (const input of inputs) {
    const { dialect, dataStart } = await readHead(input, settings);
    const layout = {
      dialect: { ...dialect, isMixed: true },
      fields: [],
      fieldCount: 1,
      hasHeader: false,
      dataStart,
    };
    headed.push({ ...layout, input, shownName: shownNameOf(io, input.name) });
  }
  const forms = types.map(({ form, starts, ...type }) => ({
    ...type,
    starts: starts && Buffer.from(starts).toString('latin1'),
    form: form && formOf(io, options, form, headed[0].dialect),
  }));
  const [files, policy] = [
    new TextFiles(io, options.skipFoot ?? 0, headed, needsWholeFiles(types)),
    rejectPolicy(io),
  ];
  const links = io.scan({
    operator: mixedSource,
    label: 'read the text, by type of record',
    outputs: typeShapes(types, inputs),
    config: () => ({ types: forms, policy }),
    splits: () => files.splits(),
    resplit: (wrong) => files.resplit(wrong as TextRange),
  });
  const outputs = typeOutputs(types, links, policy, inputs);
  if (options.control) planControl(io, options, inputs, outputs);
  else
    guardLineEnds(
      io,
      inputs,
      headed.map(({ dialect }) => terminatorOf(dialect)),
    );
  return outputs;
}
