// Records that a schema file lays out field by field: fixed widths, positions, length prefixes, binary values.
import type { RecordShape } from '../../../../config/copybook/columns.ts';
import type { Storage } from '../../../../config/copybook/storage.ts';
import { type DataType, holdsBytes, isNumeric } from '../../../../config/data-type.ts';
import { jobError, type Position } from '../../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../../config/limits.ts';
import { type Field, plainField } from '../../../../config/schema.ts';
import type { Properties, Property, SchemaFile } from '../../../../config/schema-file.ts';
import { widthOf } from '../../../../partitions/dataset/encoding.ts';
import { rangeOf } from '../../../../partitions/values/range.ts';
import { formatString, formatterFor } from '../../../../partitions/values/value-text.ts';
import { encoded, encodingNamed, extendsAscii, hasTrailBytes, isEbcdic } from '../../files/encoding.ts';
import { characterProperty, quoteProperty, SPACES } from '../../files/properties.ts';
import type { FieldFormat, TextFormat } from '../../files/text-format.ts';

/** Bytes, as they are in the file, in a string with a character for each. */
export type Bytes = string;

export interface FieldLayout extends Field {
  format: FieldFormat;
  form: 'text' | 'bytes' | 'binary' | 'float' | 'hex float' | 'packed' | 'zoned' | 'edited';
  /** For a copybook's item; and the part of the record that its position counts from. */
  storage?: Storage;
  part?: number;
  encoding: string;
  isLittleEndian: boolean;
  takesZeros: boolean;
  isDropped: boolean;
  position?: number;
  skip: number;
  /** A field's end is known by a length before it, by its width, or by its delimiter; failing all, it is the record's. */
  prefix: number;
  width?: number;
  maxWidth?: number;
  delimiter: Bytes;
  endsAtSpaces: boolean;
  quote: Bytes;
  isAlwaysQuoted?: boolean;
  pad: Bytes;
  /** What is written in a gap before it. Unset: spaces. */
  fill?: Bytes;
  space: Bytes;
  minus: Bytes;
  hasTrailBytes: boolean;
  nulls?: Bytes;
  /** The length that stands for null, and how many bytes then follow. */
  nullLength?: number;
  actualLength: number;
}

export interface Layout {
  fields: FieldLayout[];
  /** Not counting the terminator. */
  length?: number;
  terminator: Bytes;
  /**
   * How records are found: by their `length`; by the size that stands before each, and before each block of them; by their
   * terminator, where no value can hold its byte; or, failing all, where their fields end.
   */
  framing: 'fixed' | 'variable' | 'blocked' | 'lines' | 'open';
  encoding: string;
  space: Bytes;
  /** For a copybook; and the items that count its tables. */
  shape?: RecordShape;
  counters?: FieldLayout[];
  /** For a partial schema, the column that carries each whole record. */
  intact?: string;
}

function numberOf(name: string, property: Property | undefined, least = 0): number | undefined {
  if (!property) return undefined;
  const value = Number(property.value);
  if (Number.isInteger(value) && value >= least && value <= limits.recordBytesMax) return value;
  throw jobError(`${name} must be a whole number, from ${least} to ${formatBytes(limits.recordBytesMax)}`, {
    at: property.at,
  });
}

/** As DataStage has it: 0x0 unless the environment says otherwise. */
function defaultPad(): string {
  const setting = process.env.APT_STRING_PADCHAR ?? '';
  return /^0x[\da-f]{1,2}$/i.test(setting) ? String.fromCharCode(Number(setting)) : (setting[0] ?? '\0');
}

function formOf(
  type: DataType,
  has: (name: string) => boolean,
  isBinary: boolean,
  format: FieldFormat,
  at?: Position,
): FieldLayout['form'] {
  if (holdsBytes(type)) return type.kind === 'raw' ? 'bytes' : 'text';
  if (type.kind === 'decimal') return has('zoned') ? 'zoned' : has('packed') || isBinary ? 'packed' : 'text';
  if (!isBinary || format.pattern) return 'text';
  if (isNumeric(type) || format.daysSince) return type.kind === 'float' ? 'float' : 'binary';
  throw jobError(`a binary ${type.name} is not supported`, {
    at,
    hint: 'Give the field the property text, or a date days_since.',
  });
}

function naturalWidth(type: DataType, form: FieldLayout['form'], format: FieldFormat): number | undefined {
  if (type.kind === 'text' || type.kind === 'raw') return type.fixed ? type.length : undefined;
  if (type.kind === 'decimal')
    return form === 'packed' ? (type.precision >> 1) + 1 : type.precision + (form === 'zoned' ? 0 : 2);
  if (form === 'binary' || form === 'float') return widthOf(type);
  if (type.kind === 'float') return undefined;
  const [least, most] = rangeOf(type);
  return Math.max(
    ...[least, ...(type.kind === 'integer' || type.kind === 'date' ? [most] : [])].map(
      (value) => formatString(formatterFor(type, format), value).length,
    ),
  );
}

function fieldLayout(
  field: SchemaFile['fields'][number],
  record: Properties,
  text: TextFormat,
  isLast: boolean,
): FieldLayout {
  const own = field.properties;
  const property = (name: string): Property | undefined => own.get(name) ?? record.get(name);
  /** Of two opposites, the field's own wins. */
  const says = (yes: string, no: string): boolean =>
    own.has(yes) || own.has(no) ? own.has(yes) : record.has(yes);
  const at = [...own.values(), ...record.values()][0]?.at;
  const format = text.of(field);
  const encoding = own.has('charset')
    ? encodingNamed(own.get('charset')!.value!)
    : own.has('ebcdic')
      ? 'IBM037'
      : own.has('ascii')
        ? 'latin1'
        : text.encoding;
  const bytesOf = (characters: string): Bytes =>
    (encoded(characters, encoding) ?? Buffer.from(characters, 'latin1')).toString('latin1');
  const form = formOf(
    field.type,
    (name) => property(name) !== undefined && !own.has('text'),
    says('binary', 'text'),
    format,
    at,
  );
  const prefix = numberOf('prefix', property('prefix')) ?? 0;
  if (![0, 1, 2, 4].includes(prefix)) throw jobError('prefix is 1, 2 or 4', { at: property('prefix')!.at });

  const isPacked = record.has('record_length') || record.has('binary');
  const usualDelimiter = text.delimiter ?? (isPacked ? '' : ',');
  const between = characterProperty(own, 'delim') ?? (isLast ? text.finalDelimiter : usualDelimiter);
  const delimiter = prefix > 0 ? '' : between;
  const isCodedNumber = form !== 'text' && form !== 'bytes';
  const isOpenEnded = (isLast ? usualDelimiter : delimiter) !== '' && !isCodedNumber;
  const stated = numberOf('width', property('width'), 1);
  const natural = naturalWidth(field.type, form, format);
  const width =
    prefix > 0 && holdsBytes(field.type)
      ? undefined
      : (stated ?? ((isOpenEnded || prefix > 0) && form === 'text' ? undefined : natural));
  if (width === undefined && prefix === 0 && delimiter === '' && !isLast) {
    throw jobError(`nothing tells where ${field.name} ends`, {
      at,
      hint: 'Give it a width, a fixed length such as string[10], a delim or a prefix.',
    });
  }
  if (
    stated !== undefined &&
    isCodedNumber &&
    (stated < natural! || (form !== 'packed' && form !== 'zoned' && stated !== natural))
  ) {
    throw jobError(`${field.name} takes ${natural} bytes in this form, not ${stated}`, {
      at: property('width')!.at,
    });
  }
  const pad =
    characterProperty(own, 'padchar') ??
    characterProperty(record, 'padchar') ??
    (holdsBytes(field.type) ? defaultPad() : ' ');
  const quote = width !== undefined || prefix > 0 ? '' : (quoteProperty(own) ?? text.quote);
  return {
    ...plainField(field),
    ...{ format, form, encoding, prefix, width },
    isLittleEndian: !says('big_endian', 'little_endian'),
    takesZeros: property('fix_zero') !== undefined,
    isDropped: own.has('drop'),
    position: numberOf('position', own.get('position')),
    skip: numberOf('skip', own.get('skip')) ?? 0,
    maxWidth: numberOf('max_width', property('max_width'), 1),
    delimiter: bytesOf(delimiter === SPACES ? ' ' : delimiter),
    endsAtSpaces: delimiter === SPACES,
    quote: isOpenEnded ? bytesOf(quote) : '',
    pad: bytesOf(pad),
    fill: bytesOf(characterProperty(record, 'fill') || ' '),
    space: bytesOf(' '),
    minus: bytesOf('-'),
    hasTrailBytes: hasTrailBytes(encoding),
    nulls:
      format.nulls === undefined
        ? undefined
        : form === 'text' || format.nulls === ' '
          ? bytesOf(format.nulls)
          : format.nulls,
    nullLength: numberOf('null_length', property('null_length')),
    actualLength: numberOf('actual_length', property('actual_length')) ?? 0,
  };
}

/** The size of the fields together, if it is always the same. */
function fixedLength(fields: FieldLayout[]): number | undefined {
  let [at, end] = [0, 0];
  for (const { position, skip, prefix, width, delimiter, endsAtSpaces } of fields) {
    if (width === undefined || prefix > 0 || endsAtSpaces) return undefined;
    at = (position ?? at) + skip + width + delimiter.length;
    end = Math.max(end, at);
  }
  return end;
}

export const lineMarkOf = ({ framing, terminator }: Layout): number | undefined =>
  framing === 'lines' ? terminator.charCodeAt(terminator.length - 1) : undefined;

/** The field of each column. */
export const fieldsOfColumns = ({ fields }: Layout): number[] =>
  [...fields.keys()].filter((field) => !fields[field].isDropped);

/** Each field's position, if all have a width and nothing stands between them. */
export function positionsOf({ fields }: Layout): number[] | undefined {
  if (fields.some(({ width, prefix, delimiter }) => width === undefined || prefix > 0 || delimiter !== ''))
    return undefined;
  let end = 0;
  return fields.map(({ position, skip, width }) => (end = (position ?? end) + skip + width!) - width!);
}

export function schemaLayout(
  { fields: declared, properties }: SchemaFile,
  text: TextFormat,
  lineEndIsSet: boolean,
): Layout {
  const fields = declared.map((field, index) =>
    fieldLayout(field, properties, text, index === declared.length - 1),
  );
  const stated = properties.get('record_length');
  const natural = fixedLength(fields);
  const length =
    stated && stated.value !== 'fixed' ? numberOf('record_length', stated, natural ?? 1) : stated && natural;
  if (stated && length === undefined)
    throw jobError('record_length=fixed needs a width for every field', { at: stated.at });

  const isBinary = fields.some(({ form, prefix }) => prefix > 0 || (form !== 'text' && form !== 'zoned'));
  const isTerminated =
    lineEndIsSet ||
    properties.has('record_delim') ||
    properties.has('record_delim_string') ||
    !(stated || isBinary);
  const terminator = isTerminated ? encoded(text.lineEnd, text.encoding)!.toString('latin1') : '';
  const hasOneByteLineEnds = extendsAscii(text.encoding) || isEbcdic(text.encoding);
  const isLines = terminator !== '' && !isBinary && hasOneByteLineEnds;
  const last = fields.at(-1)!;
  // Where records are not lines, a last field of no set size runs up to the terminator, and takes it along.
  const takesTerminator =
    !isLines &&
    length === undefined &&
    last.width === undefined &&
    last.prefix === 0 &&
    last.delimiter === '';
  if (takesTerminator) last.delimiter = terminator;
  if (takesTerminator && terminator === '') {
    throw jobError(`nothing tells where ${last.name} ends`, {
      at: [...properties.values()][0]?.at,
      hint: 'Give the record a record_delim or a record_length.',
    });
  }
  const intact = properties.get('intact');
  return {
    fields,
    length,
    terminator: takesTerminator ? '' : terminator,
    encoding: text.encoding,
    space: fields[0].space,
    framing: isLines ? 'lines' : length === undefined ? 'open' : 'fixed',
    intact: intact && (intact.value ?? 'intact'),
  };
}
