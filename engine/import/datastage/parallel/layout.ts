// A Sequential File's format: as settings where it is plain, and otherwise as a schema file.
import { holdsBytes } from '../../../../config/data-type.ts';
import { RestageError } from '../../../../config/diagnostics.ts';
import { referencesIn } from '../../../../config/parameters.ts';
import { parseSchemaFile, type SchemaFile } from '../../../../config/schema-file.ts';
import { characterProperty, isLaidOut, quoteProperty } from '../../../io/files/properties.ts';
import { textFormat } from '../../../io/files/text-format.ts';
import { schemaLayout } from '../../../io/text/layout/layout.ts';
import { compact, type Settings } from '../../converted.ts';
import { type Block, metaValue } from '../block.ts';
import { type DeclaredColumn, named, namesOf, schemaOf, schemaType } from '../columns.ts';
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

export const isFixedLength = ({ values }: Block): boolean =>
  FIXED_LENGTH_TYPES.includes(values.SqlType ?? '');

const isBare = (item: string): boolean => /^quote\s*=\s*none$/.test(item);
const ownItems = ({ record }: DeclaredColumn): string[] =>
  itemsOf(record.values.APTFieldProp).filter((item) => !GENERATOR_RULE.test(item));

function schemaText(format: string, columns: DeclaredColumn[], keepsBare: boolean): string {
  const field = (column: DeclaredColumn): string => {
    const items = ownItems(column).filter((item) => keepsBare || !isBare(item));
    const type = isFixedLength(column.record) ? schemaType(column).replace('max=', '') : schemaType(column);
    return `  ${fieldName(column.name)}: ${type}${items.length > 0 ? ` {${items.join(', ')}}` : ''};\n`;
  };
  return `record {${format}} (\n${columns.map(field).join('') || '  any: string;\n'})\n`;
}

const hasProperty = (items: string[], names: RegExp): boolean =>
  items.some((item) => names.test(item.split('=')[0].trim()));

/** The record's properties, with those spelt out for which DataStage has another default. */
function formatWithDefaults(given: string, columns: DeclaredColumn[], isWritten: boolean): string {
  const [items, ofFields] = [itemsOf(given), columns.flatMap(ownItems)];
  const delimiter = items.find((item) => /^delim(_string)?\s*=(?!\s*(none|end|ws)$)/.test(item));
  const added = [
    // The last field has its delimiter too.
    delimiter && !hasProperty(items, /^final_delim/) && `final_${delimiter}`,
    // Lines end even where a field is binary.
    delimiter &&
      !hasProperty(items, /^record_/) &&
      hasProperty(ofFields, /^(prefix|binary|packed)$/) &&
      "record_delim='\\n'",
    isWritten && !hasProperty(items, /^fill$/) && hasProperty(ofFields, /^(position|skip)$/) && 'fill=null',
  ];
  return [given, ...added].filter(Boolean).join(', ');
}

/** A link that lists no columns writes those that reach it. A rejected record is text here, where DataStage has raw bytes. */
function writtenColumns(flow: Flow, link: Link): DeclaredColumn[] {
  const { columns } = flow.rows(link);
  if (link.columns.length === 0)
    return columns.map((own) => ({ type: 'string', ...own, isKey: false, derivation: '', record: link.end }));
  return link.columns.map((own) =>
    own.type.startsWith('raw') && named(columns, own.name)?.type === 'string'
      ? { ...own, type: 'string' }
      : own,
  );
}

/** What `check` would refuse in a layout is a gap. */
function refuseUnreadable(flow: Flow, schema: SchemaFile, isWritten: boolean): void {
  try {
    const format = textFormat(
      { at: (_, check) => check(), position: () => undefined },
      {},
      schema,
      !isWritten,
    );
    if (isLaidOut(schema)) schemaLayout(schema, format, false);
    else schema.fields.forEach(format.of);
  } catch (error) {
    if (!(error instanceof RestageError)) throw error;
    flow.gap('property', 'a refused layout', `in its layout, ${error.diagnostics[0].message}`);
  }
}

/** DataStage quotes every field that has a quote, and pads every decimal. */
function styling(flow: Flow, link: Link, { properties, fields }: SchemaFile, isFixed: boolean): Settings {
  const isQuoted = ({ properties: own }: SchemaFile['fields'][number]): boolean =>
    Boolean(quoteProperty(own) ?? quoteProperty(properties));
  const quoteAll = isFixed
    ? characterProperty(properties, 'delim') !== '' && fields.some(isQuoted)
    : Boolean(quoteProperty(properties));
  return {
    quoteAll: quoteAll || undefined,
    unquoted:
      quoteAll && !isFixed ? namesOf(link.columns.filter((column) => ownItems(column).some(isBare))) : [],
    padDecimals: flow.rows(link).columns.some(({ type }) => type?.startsWith('decimal')) || undefined,
  };
}

/** With no final delimiter, the last field ends only where its record does. */
function lastTakesRest({ properties, fields }: SchemaFile, isWritten: boolean): true | undefined {
  const isOpen = !characterProperty(properties, 'final_delim') && holdsBytes(fields.at(-1)!.type);
  return (isOpen && !(isWritten && quoteProperty(properties))) || undefined;
}

/** `pin` is the file stage's end of the link. */
export function layoutSettings(flow: Flow, link: Link, pin: Block): Settings {
  const isWritten = pin === link.end;
  const columns = isWritten ? writtenColumns(flow, link) : link.columns;
  const format = formatWithDefaults(flow.text(metaValue(pin, 'SchemaFormat') ?? ''), columns, isWritten);
  const delimited = parseSchemaFile(schemaText(format, columns, false), link.name);
  const { properties, fields } = delimited;
  const [isFixed, quote] = [isLaidOut(delimited), quoteProperty(properties) ?? ''];
  const text = schemaText(format, columns, isFixed);
  const [schema, hasParameter] = [parseSchemaFile(text, link.name), referencesIn(text).length > 0];
  if (!hasParameter) refuseUnreadable(flow, schema, isWritten);
  const quoting = {
    lastTakesRest: isFixed ? undefined : lastTakesRest(schema, isWritten),
    ...(isWritten && !properties.has('intact') && styling(flow, link, schema, isFixed)),
  };
  if (isFixed && isWritten && flow.properties(pin).has('firstLineColumnNames')) {
    if (properties.has('intact'))
      flow.gap('property', 'a header over whole records', 'it has a header, but only a partial schema');
    else flow.note(`the header of ${flow.place} may be spaced otherwise than DataStage's`);
  }
  const isPlain = [...properties.keys()].every((name) => PLAIN.test(name) || Object.hasOwn(SETTINGS, name));
  if (isFixed || !isPlain || fields.some((field) => field.properties.size > 0)) {
    const path = `schemas/${plainName(flow.design.name)}.${plainName((isWritten ? link.target : link.source).name)}.schema`;
    if (hasParameter)
      flow.gap('property', 'a parameter in a layout', 'a schema file cannot hold a parameter');
    if (link.columns.length === 0 && (!isWritten || flow.rows(link).isOpen))
      flow.gap(
        'property',
        'a layout with no columns',
        `this layout needs the columns of ${link.name}, which lists none`,
      );
    flow.files.set(path, text);
    return compact({ schema: path, quote: properties.has('quote') ? undefined : 'none', ...quoting });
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
