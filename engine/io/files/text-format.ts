// The format of a text file, from a stage's settings and the properties of its schema file. Settings win.
import { type CopybookSettings, isCopybook, parseCopybook } from '../../../config/copybook/index.ts';
import { isNumeric, parseColumnType } from '../../../config/data-type.ts';
import { jobError, placing, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { ownEntry } from '../../../config/own-entry.ts';
import { type Field, plainField, repeatedName, type Schema } from '../../../config/schema.ts';
import { parseSchemaFile, type Properties, type SchemaFile } from '../../../config/schema-file.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import { columnParser } from '../../../partitions/batch/column-text.ts';
import { withScope } from '../../../partitions/kernels/heap.ts';
import { checkDatePattern } from '../../../partitions/values/date-pattern.ts';
import { isMoment, type ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Io } from '../io.ts';
import { encodingNamed, UTF8 } from './encoding.ts';
import type { ReadOptions, TextOptions } from './options.ts';
import { characterProperty, isLaidOut, quoteNamed, quoteProperty, SPACES } from './properties.ts';

export interface FieldFormat extends ValueFormat {
  nulls?: string;
}

export interface TextFormat {
  delimiter?: string;
  finalDelimiter: string;
  lineEnd: string;
  quote: string;
  encoding: string;
  unchanged?: string;
  lastTakesRest?: boolean;
  of(field: Field): FieldFormat;
}

const NO_PROPERTIES: Properties = new Map();
const LINE_ENDS: Record<string, string> = { lf: '\n', crlf: '\r\n', cr: '\r', nl: '\x85' };

function loadCopybook(io: Io, file: string, settings: CopybookSettings): SchemaFile {
  return parseCopybook(file, (path) => readSettingsFile(io.path(path), 'schema file', false), settings);
}

/** `settings` choose among a copybook's items. */
export function loadSchema(
  io: Io,
  option: ReadOptions['schema'],
  settings: CopybookSettings = {},
): SchemaFile | undefined {
  if (option === undefined) return undefined;
  if (typeof option === 'string') {
    const file = io.path(option);
    if (isCopybook(file)) return loadCopybook(io, file, settings);
    return parseSchemaFile(readSettingsFile(file, 'schema file'), file);
  }
  const fields = io.each(Object.entries(option), ([name, spelling]) => {
    const { type, nullable = false } = io.at(['schema', name], () => parseColumnType(spelling));
    return { name, type, nullable, properties: NO_PROPERTIES };
  });
  io.at(['schema'], () => {
    const twice = repeatedName(Object.keys(option));
    if (twice) throw jobError(`two columns are named ${twice}`);
    if (fields.length === 0 || fields.length > limits.columnsMax)
      throw jobError(`a schema has from 1 to ${limits.columnsMax} columns`);
  });
  return { properties: NO_PROPERTIES, fields };
}

/** The columns that a file with this schema gives: not the dropped fields, and for a partial schema the whole record too. */
export function plainSchema({ fields, properties }: SchemaFile): Schema {
  const intact = properties.get('intact');
  const whole: Schema = intact
    ? [{ name: intact.value ?? 'intact', type: { kind: 'raw', name: 'raw' }, nullable: false }]
    : [];
  return [...fields.filter((field) => !field.properties.has('drop')).map(plainField), ...whole];
}

/** A line end whose last character comes earlier in it too, as in `#@#`, so that this character cannot mark it. */
export const repeatingEndOf = ({ finalDelimiter, lineEnd }: Omit<TextFormat, 'of'>): string | undefined =>
  !/[\r\n]/.test(lineEnd) && finalDelimiter.includes(lineEnd) ? finalDelimiter + lineEnd : undefined;

function checkSeparators(format: Omit<TextFormat, 'of'>): void {
  const { delimiter = ',', lineEnd, quote } = format;
  const finalDelimiter = repeatingEndOf(format)
    ? format.finalDelimiter.replaceAll(lineEnd, '')
    : format.finalDelimiter;
  if (delimiter === '' || Buffer.byteLength(delimiter) > limits.delimiterBytesMax) {
    throw jobError(`a delimiter has from 1 to ${limits.delimiterBytesMax} bytes`);
  }
  if (!/^(\r\n|[\0-\x7f])$/.test(lineEnd)) throw jobError('a line must end in an ASCII character');
  const clash = [...(quote + lineEnd)].find((character) => (delimiter + finalDelimiter).includes(character));
  if (clash)
    throw jobError(`${showValue(clash)} cannot be both in a delimiter and a quote or the end of a line`);
}

export function textFormat(
  io: Pick<Io, 'at' | 'position'>,
  options: TextOptions & Pick<TextFormat, 'lastTakesRest'>,
  schema: SchemaFile | undefined,
  reading: boolean,
): TextFormat {
  const record = schema?.properties ?? NO_PROPERTIES;
  const isDelimited = !schema || !isLaidOut(schema);
  const spelt = options.lineEnd && (ownEntry(LINE_ENDS, options.lineEnd.toLowerCase()) ?? options.lineEnd);
  const ending = spelt ?? characterProperty(record, 'record_delim') ?? '\n';
  // Of a longer line end, all but the last character is a final delimiter by another name.
  const [, beforeEnd, lineEnd] = /^([^]*?)(\r\n|[^]?)$/.exec(ending)!;
  const encoding =
    options.encoding ?? record.get('charset')?.value ?? (record.has('ebcdic') ? 'IBM037' : undefined);
  const format = {
    delimiter: options.delimiter?.replace(/^(\\t|tab)$/i, '\t') ?? characterProperty(record, 'delim'),
    finalDelimiter: (options.finalDelimiter ?? characterProperty(record, 'final_delim') ?? '') + beforeEnd,
    lineEnd,
    quote: options.quote === undefined ? (quoteProperty(record) ?? '"') : quoteNamed(options.quote),
    encoding: encoding ? io.at(['encoding'], () => encodingNamed(encoding)) : UTF8,
    unchanged: options.unchanged,
    lastTakesRest: options.lastTakesRest,
  };
  if (ending === SPACES)
    throw jobError('record_delim=ws is not supported', { at: record.get('record_delim')?.at });
  if (format.finalDelimiter.startsWith(SPACES) && (isDelimited || beforeEnd !== ''))
    throw jobError('final_delim=ws is not supported in this layout', {
      at: record.get('final_delim')?.at,
      hint: 'Use final_delim=end, and trim the last column.',
    });
  if (isDelimited) checkSeparators(format);

  const of = ({ name, type }: Field): FieldFormat => {
    const own = schema?.fields.find((field) => field.name === name)?.properties ?? NO_PROPERTIES;
    const chosen = (property: string, setting?: string): string | undefined =>
      own.get(property)?.value ?? setting ?? record.get(property)?.value;
    const nulls = chosen('null_field', options.nulls);
    if (nulls !== undefined && nulls === options.unchanged)
      throw jobError('nulls and unchanged must be different texts');
    for (const marker of isDelimited ? [nulls, options.unchanged] : []) {
      if (
        marker?.includes(format.delimiter ?? '\n') ||
        marker?.includes(lineEnd) ||
        (format.quote && marker?.startsWith(format.quote))
      ) {
        throw jobError(`the marker ${showValue(marker!)} cannot stand unquoted in this format`);
      }
    }
    const value: FieldFormat = { nulls, fallback: chosen('default') };
    if (reading && type.kind !== 'text') value.spellings = 'text';
    if (isMoment(type.kind)) {
      const { kind } = type;
      const pattern = (value.pattern = chosen(`${kind}_format`, options[`${kind}Format`]));
      if (pattern) io.at([`${kind}Format`], () => checkDatePattern(pattern, kind, reading));
      if (kind === 'date') value.daysSince = chosen('days_since');
    } else if (isNumeric(type)) {
      value.decimalSeparator = chosen('decimal_separator', options.decimalSeparator);
      value.thousandsSeparator = options.thousandsSeparator;
      if (value.thousandsSeparator === (value.decimalSeparator ?? '.'))
        throw jobError(
          `"${value.thousandsSeparator}" cannot be both the decimal mark and the mark between thousands`,
          {
            at: io.position(['thousandsSeparator']),
            hint: 'Set decimalSeparator to the other mark.',
          },
        );
      value.cFormat = chosen('c_format');
    }
    // Making a parser finds a wrong format or default now, and not in the middle of the run.
    if (value.fallback ?? value.cFormat ?? value.daysSince) {
      placing(
        () => [...own.values(), ...record.values()][0].at,
        () => withScope(() => columnParser({ name, type, nullable: true }, value)),
      );
    }
    return value;
  };
  return { ...format, of };
}

/** Refuses settings that the chosen format would pass over. */
export function refuseSettings(io: Io, options: object, settings: string[], format: string): void {
  const given = settings.find((name) => (options as Record<string, unknown>)[name] !== undefined);
  if (given) throw jobError(`${given} does not apply to ${format}`, { at: io.position([given]) });
}
