// The properties of schema files that the text formats honour.
import { holdsBytes } from '../../../config/data-type.ts';
import { jobError, type Position, showValue, suggest } from '../../../config/diagnostics.ts';
import { ownEntry } from '../../../config/own-entry.ts';
import type { Properties, SchemaFile } from '../../../config/schema-file.ts';

/** Any of these takes a schema away from the delimited format, to the one that goes field by field. */
const LAYING_OUT = {
  either: ['width', 'max_width', 'prefix', 'null_length', 'actual_length', 'binary', 'packed', 'zoned'],
  record: ['record_length', 'intact'],
  field: ['position', 'skip', 'delim', 'delim_string', 'charset', 'ebcdic'],
};
const OF_EITHER = [
  ...LAYING_OUT.either,
  'null_field',
  'default',
  'date_format',
  'time_format',
  'timestamp_format',
  'days_since',
  'decimal_separator',
  'c_format',
  'quote',
  'padchar',
  'text',
  'ascii',
  'ebcdic',
  'charset',
  'big_endian',
  'little_endian',
  'fix_zero',
  'delim',
  'delim_string',
];
const OF_RECORDS = [
  ...OF_EITHER,
  ...LAYING_OUT.record,
  'check_intact',
  'fill',
  'final_delim',
  'final_delim_string',
  'record_delim',
  'record_delim_string',
];
const OF_FIELDS = [...OF_EITHER, 'position', 'skip', 'drop'];
const BARE = [
  'binary',
  'packed',
  'zoned',
  'text',
  'ascii',
  'ebcdic',
  'big_endian',
  'little_endian',
  'fix_zero',
  'check_intact',
  'drop',
];

/** What `delim=ws` gives: any run of spaces and tabs. */
export const SPACES = ' \t...';
const WORDS: Record<string, string> = {
  end: '',
  none: '',
  null: '\0',
  comma: ',',
  tab: '\t',
  space: ' ',
  ws: SPACES,
};

/** A separator, which may be given as `NAME` or `NAME_string`, and as text or as a word. */
export function characterProperty(properties: Properties, name: string): string | undefined {
  const property = properties.get(`${name}_string`) ?? properties.get(name);
  if (!property || property.quoted) return property?.value;
  const word = /^0x[\da-f]{1,2}$/i.test(property.value!)
    ? String.fromCharCode(Number(property.value))
    : ownEntry(WORDS, property.value!.toLowerCase());
  if (word === undefined) throw jobError(`${name}=${property.value} is not supported`, { at: property.at });
  return word;
}

const QUOTES: Record<string, string> = { none: '', double: '"', single: "'" };

/** The character that a setting or a property names; '' for none. */
export function quoteNamed(name: string, at?: Position): string {
  const quote = ownEntry(QUOTES, name.toLowerCase()) ?? name;
  if (Buffer.byteLength(quote) <= 1) return quote;
  throw jobError(`quote is one ASCII character or none, not ${showValue(name)}`, { at });
}

/** The character that the setting `escape` names. */
export function escapeNamed(
  name: string | undefined,
  { delimiter = '', quote }: { delimiter?: string; quote: string },
): string | undefined {
  const escape = name?.replace(/^backslash$/i, '\\');
  if (escape === undefined || escape === quote) return undefined;
  if (/^[!-~]$/.test(escape) && !/[\w,;|]/.test(escape) && !delimiter.includes(escape)) return escape;
  throw jobError(`escape is backslash, or one ASCII mark that is no delimiter, not ${showValue(name!)}`);
}

export function quoteProperty(properties: Properties): string | undefined {
  const property = properties.get('quote');
  return property && quoteNamed(property.value!, property.at);
}

/** DataStage's designer puts quote=none on every number, which reads the same under the record's quote. */
function hasOwnQuote(field: SchemaFile['fields'][number], record: Properties): boolean {
  const own = quoteProperty(field.properties);
  if (own === undefined || (own === '' && !holdsBytes(field.type))) return false;
  return own !== (quoteProperty(record) ?? '"');
}

function refuseUnsupported({ properties, fields }: SchemaFile): void {
  const lists = [
    [properties, OF_RECORDS] as const,
    ...fields.map((field) => [field.properties, OF_FIELDS] as const),
  ];
  for (const [given, supported] of lists) {
    for (const [name, property] of given) {
      if (!supported.includes(name))
        throw jobError(`the property ${name} is not supported here`, {
          at: property.at,
          hint: suggest(name, supported),
        });
      if (name === 'intact' || BARE.includes(name) === (property.value === undefined)) continue;
      throw jobError(
        property.value === undefined ? `${name} needs a value` : `${name}=${property.value} is not supported`,
        { at: property.at },
      );
    }
  }
}

export function isLaidOut(schema: SchemaFile): boolean {
  const { properties, fields } = schema;
  refuseUnsupported(schema);
  const hasAny = (given: Properties, names: string[]): boolean =>
    [...LAYING_OUT.either, ...names].some((name) => given.has(name));
  const isUndelimited = ['', SPACES].includes(characterProperty(properties, 'delim')!);
  return (
    schema.shape !== undefined ||
    isUndelimited ||
    hasAny(properties, LAYING_OUT.record) ||
    fields.some((field) => hasAny(field.properties, LAYING_OUT.field) || hasOwnQuote(field, properties))
  );
}
