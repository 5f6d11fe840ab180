import type { Location, RecordShape } from './copybook/columns.ts';
import { parseDataType } from './data-type.ts';
import { jobError, type Position, RestageError } from './diagnostics.ts';
import { limits } from './limits.ts';
import { type Field, indexOfColumn } from './schema.ts';
import { lineAndColumn, Tokens } from './tokens.ts';

/** A format property such as `delim='|'`. A bare word's value (`delim=none`) is not quoted. */
export interface Property {
  value?: string;
  quoted: boolean;
  at: Position;
}

export type Properties = Map<string, Property>;

export interface SchemaFile {
  properties: Properties;
  fields: (Field & { properties: Properties; location?: Location })[];
  /** Set for a copybook, whose fields have a `location` in place of properties. */
  shape?: RecordShape;
}

const TOKEN =
  /(?<skip>\s+|\/\*[^]*?\*\/|\/\/.*)|(?<string>'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*")|(?<detail>\[[^\]\n]*\])|(?<symbol>[{}();:,=])|(?<word>[\p{L}\p{N}_$#.+-]+)/uy;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', f: '\f' };

/** Parses an Orchestrate schema file. The formats decide what its properties mean. */
export function parseSchemaFile(text: string, file: string): SchemaFile {
  const position = (offset: number): Position => ({ file, ...lineAndColumn(text, offset) });
  const tokens = new Tokens(text, TOKEN, (message, offset, hint) =>
    jobError(message, { at: position(offset), hint }),
  );
  tokens.expect('record');
  const nullable = Boolean(tokens.accept('nullable'));
  const schema: SchemaFile = { properties: parseProperties(tokens, position), fields: [] };
  tokens.expect('(');
  do {
    if (tokens.peek().text === ')' && schema.fields.length > 0) break;
    const start = tokens.peek();
    const field = parseField(tokens, nullable);
    if (indexOfColumn(schema.fields, field.name) >= 0)
      throw tokens.error(`two fields are named ${field.name}`, start);
    if (schema.fields.push({ ...field, properties: parseProperties(tokens, position) }) > limits.columnsMax) {
      throw tokens.error(`a record may have at most ${limits.columnsMax} fields`, start);
    }
  } while (tokens.accept(';'));
  if (!tokens.accept(')')) throw tokens.unexpected('; or )');
  tokens.accept(';');
  tokens.expectKind(['end'], 'the end of the file');
  return schema;
}

function parseField(tokens: Tokens, nullableByDefault: boolean): Field {
  const { kind, text } = tokens.expectKind(['word', 'string'], "a field's name");
  const name = kind === 'word' ? text : text.slice(1, -1).replace(/\\([^])/g, '$1');
  if (tokens.peek().kind === 'detail')
    throw tokens.error(`${name} is a vector, and vectors are not supported`);
  tokens.expect(':');
  const stated = tokens.accept('nullable', 'not_nullable', 'not');
  if (stated === 'not') tokens.expect('nullable');
  const start = tokens.peek();
  if (tokens.accept('subrec', 'tagged')) throw tokens.error(`${start.text} fields are not supported`, start);
  const typeName = tokens.expectKind(['word'], 'a type').text;
  try {
    const type = parseDataType(typeName + (tokens.peek().kind === 'detail' ? tokens.take().text : ''));
    return { name, type, nullable: stated ? stated === 'nullable' : nullableByDefault };
  } catch (error) {
    if (!(error instanceof RestageError)) throw error;
    throw tokens.error(error.diagnostics[0].message, start, error.diagnostics[0].hint);
  }
}

function parseProperties(tokens: Tokens, position: (offset: number) => Position): Properties {
  const properties: Properties = new Map();
  if (!tokens.accept('{')) return properties;
  do {
    if (tokens.peek().text === '}') break;
    const key = tokens.expectKind(['word'], "a property's name");
    if (tokens.peek().text === '=' && tokens.peek(1).text === '{')
      throw tokens.error(`the property ${key.text} is not supported`, key);
    const value = tokens.accept('=') ? tokens.expectKind(['word', 'string'], 'a value') : undefined;
    const quoted = value?.kind === 'string';
    properties.set(key.text.toLowerCase(), {
      value: quoted ? unescape(value.text.slice(1, -1)) : value?.text,
      quoted,
      get at() {
        return position(key.offset);
      },
    });
  } while (tokens.accept(','));
  if (!tokens.accept('}')) throw tokens.unexpected(', or }');
  return properties;
}

function unescape(text: string): string {
  return text.replace(
    /\\(?:x([\da-f]{1,2})|([0-7]{1,3})|([^]))/gi,
    (whole, hex: string, octal: string, other: string) => {
      if (hex || octal) return String.fromCharCode(hex ? parseInt(hex, 16) : parseInt(octal, 8));
      return ESCAPES[other] ?? (`\\'"`.includes(other) ? other : whole);
    },
  );
}
