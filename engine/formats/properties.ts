// The properties of schema files that the text formats honour.
import { jobError, suggest } from '../../config/diagnostics.ts';
import type { Properties, SchemaFile } from '../../config/schema-file.ts';

const OF_VALUES = [
  'null_field',
  'date_format',
  'time_format',
  'timestamp_format',
  'decimal_separator',
  'quote',
  'text',
  'ascii',
  'max_width',
];
const OF_RECORDS = [
  ...OF_VALUES,
  'charset',
  ...['delim', 'final_delim', 'record_delim'].flatMap((name) => [name, `${name}_string`]),
];

const WORDS: Record<string, string> = { end: '', none: '', null: '\0', comma: ',', tab: '\t' };

/** A separator, which may be given as `NAME` or `NAME_string`, and as text or as a word. */
export function characterProperty(properties: Properties, name: string): string | undefined {
  const property = properties.get(`${name}_string`) ?? properties.get(name);
  if (!property || property.quoted) return property?.value;
  const word = WORDS[property.value?.toLowerCase() ?? ''];
  if (word === undefined) throw jobError(`${name}=${property.value} is not supported`, { at: property.at });
  return word;
}

export function refuseUnsupported({ properties, fields }: SchemaFile): void {
  const lists = [
    [properties, OF_RECORDS] as const,
    ...fields.map((field) => [field.properties, OF_VALUES] as const),
  ];
  for (const [given, supported] of lists) {
    for (const [name, property] of given) {
      if (supported.includes(name)) continue;
      throw jobError(`the property ${name} is not supported here`, {
        at: property.at,
        hint: suggest(name, supported),
      });
    }
  }
}
