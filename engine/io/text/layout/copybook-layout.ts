import type { Storage } from '../../../../config/copybook/storage.ts';
import { jobError } from '../../../../config/diagnostics.ts';
import { plainField } from '../../../../config/schema.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import { encoded, extendsAscii, isEbcdic } from '../../files/encoding.ts';
import { refuseSettings, type TextFormat } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import { copybookOptions, type CopybookOptions, tableOptions } from '../options.ts';
import { type FieldLayout, type Layout, schemaLayout } from './layout.ts';

type Options = CopybookOptions & { lineEnd?: string };

/** The size before a record has 15 bits, and counts its own 4 bytes and those of a block's. */
const VARIABLE_BYTES_MAX = 32_752;

function formOf({ form }: Storage, machine: Options['machine']): FieldLayout['form'] {
  if (form === 'float') return machine === 'mainframe' ? 'hex float' : 'float';
  return form === 'native' ? 'binary' : form === 'national' || form === 'graphic' ? 'text' : form;
}

function fieldLayout(
  field: SchemaFile['fields'][number],
  text: TextFormat,
  machine: Options['machine'],
): FieldLayout {
  const { part, position, storage } = field.location!;
  const isOfMachine = storage.form === 'native' || storage.form === 'float';
  if (isOfMachine && !machine)
    throw jobError(`how ${field.name} is stored depends on the machine that the file is for`, {
      hint: 'Set machine to mainframe, unix (as AIX) or intel.',
    });
  const encoding = storage.form === 'national' ? 'UTF-16BE' : text.encoding;
  const bytesOf = (characters: string): string =>
    (encoded(characters, encoding) ?? Buffer.from(characters, 'latin1')).toString('latin1');
  const [format, form] = [text.of(field), formOf(storage, machine)];
  const space = bytesOf(' ').repeat(storage.form === 'graphic' ? 2 : 1);
  return {
    ...plainField(field),
    format,
    form,
    storage,
    encoding,
    part,
    position,
    width: storage.bytes,
    isLittleEndian: isOfMachine && machine === 'intel',
    pad: space,
    space,
    minus: bytesOf('-'),
    nulls: form === 'text' && format.nulls !== undefined ? bytesOf(format.nulls) : undefined,
    takesZeros: false,
    isDropped: false,
    skip: 0,
    prefix: 0,
    delimiter: '',
    endsAtSpaces: false,
    quote: '',
    hasTrailBytes: false,
    actualLength: 0,
  };
}

function copybookLayout({ fields: declared, shape }: SchemaFile, text: TextFormat, options: Options): Layout {
  const isMainframes = isEbcdic(text.encoding);
  if (!isMainframes && !extendsAscii(text.encoding))
    throw jobError(`a copybook's records cannot be in ${text.encoding}`);
  const { records = 'fixed', machine = isMainframes ? 'mainframe' : undefined, lineEnd } = options;
  const fields = declared.map((field) => fieldLayout(field, text, machine));
  const isSized = records === 'variable' || records === 'blocked';
  if (isSized && lineEnd !== undefined) throw jobError(`${records} records have no lineEnd`);
  const terminator =
    records === 'lines' || lineEnd !== undefined ? encoded(text.lineEnd, text.encoding) : Buffer.of();
  if (!terminator) throw jobError(`${text.encoding} has no such line end`);
  // Any byte may stand in a binary number, so such lines must all be of full length.
  const isPrintable = fields.every(
    ({ form, storage }) => ['text', 'zoned', 'edited'].includes(form) && storage!.form !== 'national',
  );
  const framing = records === 'lines' && !isPrintable ? 'fixed' : records;
  const counters = shape!.counters.map(({ name, ...location }) =>
    fieldLayout(
      { name, type: location.storage.type, nullable: true, properties: new Map(), location },
      text,
      machine,
    ),
  );
  return {
    fields,
    shape,
    counters,
    framing,
    length: framing === 'fixed' ? shape!.bytes : undefined,
    terminator: terminator.toString('latin1'),
    encoding: text.encoding,
    space: encoded(' ', text.encoding)!.toString('latin1'),
  };
}

export function requireWritableSize({ framing, shape }: Layout): void {
  if ((framing === 'variable' || framing === 'blocked') && shape!.bytes > VARIABLE_BYTES_MAX)
    throw jobError(
      `a ${framing} record may have at most ${VARIABLE_BYTES_MAX} bytes, and this may have ${shape!.bytes}`,
    );
}

export function layoutOf(io: Io, declared: SchemaFile, text: TextFormat, options: Options): Layout {
  if (declared.shape) return copybookLayout(declared, text, options);
  refuseSettings(
    io,
    options,
    Object.keys({ ...copybookOptions, ...tableOptions }),
    'a schema that is no copybook',
  );
  return schemaLayout(declared, text, options.lineEnd !== undefined);
}
