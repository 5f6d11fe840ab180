// A Sequential File's format: as settings where it is plain, and otherwise as a schema file.
import { parseSchemaFile, type SchemaFile } from '../../../../config/schema-file.ts';
import { characterProperty, isLaidOut, quoteProperty } from '../../../io/files/properties.ts';
import { compact, type Settings } from '../../converted.ts';
import { type Block, metaValue } from '../block.ts';
import { type DeclaredColumn, schemaOf, schemaType } from '../columns.ts';
import type { Link } from '../design.ts';
import type { Flow } from '../flow.ts';
import { plainName } from '../repository.ts';
import { fieldName } from '../text-files.ts';

const SETTINGS: Record<string, string> = {
  null_field: 'nulls',
  date_format: 'dateFormat',
  time_format: 'timeFormat',
  timestamp_format: 'timestampFormat',
  decimal_separator: 'decimalSeparator',
};
const PLAIN = /^((final_|record_)?delim(_string)?|quote)$/;
const FIXED_LENGTH_TYPES = ['1', '-8', '-2'];
/** The Designer keeps these among a column's properties, though they say nothing of files. */
const GENERATOR_RULE = /^(cycle|random|nulls|nullseed|alphabet|epoch|invalids|zeros|function|scale)\b/;

/** The items of `a=1, b={c=2, d=3}`. */
export function itemsOf(list = ''): string[] {
  return (list.match(/(?:'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\{(?:'[^']*'|[^}])*}?|[^,'"{])+/g) ?? [])
    .map((item) => item.trim())
    .filter(Boolean);
}

const isBare = (item: string): boolean => /^quote\s*=\s*none$/.test(item);
const ownItems = ({ record }: DeclaredColumn): string[] =>
  itemsOf(record.values.APTFieldProp).filter((item) => !GENERATOR_RULE.test(item));

function schemaText(format: string, columns: DeclaredColumn[], keepsBare: boolean): string {
  const field = (column: DeclaredColumn): string => {
    const items = ownItems(column).filter((item) => keepsBare || !isBare(item));
    const isFixed = FIXED_LENGTH_TYPES.includes(column.record.values.SqlType ?? '');
    const type = isFixed ? schemaType(column).replace('max=', '') : schemaType(column);
    return `  ${fieldName(column.name)}: ${type}${items.length > 0 ? ` {${items.join(', ')}}` : ''};\n`;
  };
  return `record {${format}} (\n${columns.map(field).join('') || '  any: string;\n'})\n`;
}

/** A file that is written field by field has no header, and has quotes only where a value needs them. */
function refuseUnwritable(flow: Flow, { properties, fields }: SchemaFile, pin: Block): void {
  const refuse = (what: string): void =>
    flow.gap(
      'property',
      `${what} in a laid-out file`,
      `a file with this layout cannot be written with ${what}`,
    );
  if (flow.properties(pin).has('firstLineColumnNames')) refuse('a header');
  const isQuoted = ({ properties: own }: SchemaFile['fields'][number]): boolean =>
    Boolean(quoteProperty(own) ?? quoteProperty(properties)) && !own.has('width') && !own.has('prefix');
  if (characterProperty(properties, 'delim') !== '' && fields.some(isQuoted)) refuse('quotes');
}

/** `pin` is the file stage's end of the link. */
export function layoutSettings(flow: Flow, link: Link, pin: Block): Settings {
  const [format, isWritten] = [flow.text(metaValue(pin, 'SchemaFormat') ?? ''), pin === link.end];
  const text = schemaText(format, link.columns, false);
  const schema = parseSchemaFile(text, link.name);
  const { properties, fields } = schema;
  const [isFixed, quote] = [isLaidOut(schema), quoteProperty(properties) ?? ''];
  const quoting = isWritten &&
    !isFixed && {
      quoteAll: quote !== '' || undefined,
      unquoted: link.columns
        .filter((column) => quote && ownItems(column).some(isBare))
        .map(({ name }) => name),
      padDecimals: flow.rows(link).columns.some(({ type }) => type?.startsWith('decimal')) || undefined,
    };
  const isPlain = [...properties.keys()].every((name) => PLAIN.test(name) || Object.hasOwn(SETTINGS, name));
  if (isFixed || !isPlain || fields.some((field) => field.properties.size > 0)) {
    const path = `schemas/${plainName(flow.design.name)}.${plainName((isWritten ? link.target : link.source).name)}.schema`;
    if (/#.+#/.test(text))
      flow.gap('property', 'a parameter in a layout', 'a schema file cannot hold a parameter');
    const kept = schemaText(format, link.columns, isFixed);
    if (isFixed && isWritten) refuseUnwritable(flow, parseSchemaFile(kept, link.name), pin);
    flow.files.set(path, kept);
    return compact({
      schema: path,
      quote: properties.has('quote') || isFixed ? undefined : 'none',
      ...quoting,
    });
  }
  const [delimiter, lineEnd] = ['delim', 'record_delim'].map((name) => characterProperty(properties, name));
  const isUsualEnd = lineEnd === '\n' || (!isWritten && lineEnd === '\r\n');
  return compact({
    delimiter: delimiter === ',' ? undefined : delimiter === '\t' ? 'tab' : delimiter,
    finalDelimiter: characterProperty(properties, 'final_delim') || undefined,
    lineEnd: isUsualEnd ? undefined : lineEnd === '\r\n' ? 'crlf' : lineEnd,
    quote: quote === '"' ? undefined : quote || 'none',
    ...Object.fromEntries(Object.entries(SETTINGS).map(([name, own]) => [own, properties.get(name)?.value])),
    ...quoting,
    schema: isWritten ? undefined : schemaOf(link.columns),
  });
}
