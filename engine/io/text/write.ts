import { type DataType, holdsBytes, STRING } from '../../../config/data-type.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { indexOfColumn, namesOf, plainField, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { setText } from '../../../partitions/batch/cells.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { u8, withScope } from '../../../partitions/kernels/heap.ts';
import { ALWAYS_QUOTED, VERBATIM } from '../../../partitions/kernels/layout.ts';
import { columnsNamed } from '../../logical/columns.ts';
import type { Link } from '../../logical/link.ts';
import { project } from '../../logical/project.ts';
import { columnsWith, type SegmentTaker } from '../../operators/segments.ts';
import { byteOrderMarkOf, extendsAscii, UTF8 } from '../files/encoding.ts';
import { InputFile, type InputSource } from '../files/input-file.ts';
import { isGzipped, lineSink, missingLineEnd } from '../files/line-output.ts';
import { isLaidOut, SPACES } from '../files/properties.ts';
import { type FieldFormat, refuseSettings, textFormat } from '../files/text-format.ts';
import type { Io, Sink } from '../io.ts';
import type { FileContent, StagedFile } from '../kind.ts';
import type { Dialect } from './delimited/dialect.ts';
import { RecordEmitter } from './delimited/emitter.ts';
import { readHead } from './delimited/header.ts';
import type { TextSpelling } from './delimited/segments.ts';
import { layoutOf, requireWritableSize } from './layout/copybook-layout.ts';
import { placedNames } from './layout/header.ts';
import type { FieldLayout, Layout } from './layout/layout.ts';
import { copybookOptions, type TextWriteOptions } from './options.ts';
import { textSink, type TextSinkConfig } from './sink.ts';

function headerBytes(schema: Schema, dialect: Dialect, quoteAll = false): Buffer {
  return withScope(() => {
    const chunks: Uint8Array[] = [];
    const plain = { ...dialect, nulls: undefined, unchanged: undefined };
    const emitter = new RecordEmitter(
      plain,
      namesOf(schema),
      (start, end) => chunks.push(u8.slice(start, end)),
      schema.map(() => (quoteAll ? ALWAYS_QUOTED : 0)),
    );
    const [batch, arena] = [newBatch(schema.length), new Arena()];
    schema.forEach(({ name }, index) => setText(batch.columns[index], 0, name, arena));
    setPlace(batch.places, 0, 0, 0, -1);
    emitter.push({ ...batch, count: 1 });
    emitter.flush();
    return Buffer.concat(chunks);
  });
}

/** Checks that rows may follow those of an existing file, and returns what must come between. */
async function continuation(
  source: InputSource,
  schema: Schema,
  dialect: Dialect,
  hasHeader: boolean,
): Promise<Buffer> {
  const input = new InputFile(source, dialect.encoding, true);
  const { names } = hasHeader
    ? await readHead(input, { ...dialect, header: true, skipHead: 0, expected: namesOf(schema) })
    : {};
  if (names && String(names).toLowerCase() !== String(namesOf(schema)).toLowerCase()) {
    throw runError(
      `its header is ${names.join(', ')}, but the rows to append have ${namesOf(schema).join(', ')}`,
      { at: { file: source.path } },
    );
  }
  return missingLineEnd(source, dialect.lineEnd, dialect.encoding);
}

/** A partial schema writes back the record that it carried. */
function writtenLayout(layout: Layout): Layout {
  if (!layout.intact) return layout;
  const whole: FieldLayout = {
    ...layout.fields[0],
    name: layout.intact,
    type: { kind: 'raw', name: 'raw' },
    form: 'bytes',
    skip: 0,
    prefix: 0,
    delimiter: '',
    quote: '',
    position: undefined,
    width: undefined,
    maxWidth: undefined,
    endsAtSpaces: false,
  };
  return { ...layout, fields: [whole] };
}

/** A decimal is padded only where its field has room for that. */
function styled(layout: Layout, alwaysQuoted: boolean[], padsDecimals = false): Layout {
  const fields = layout.fields.map((field, index): FieldLayout => {
    const { type, width = field.maxWidth ?? Infinity } = field;
    const isPadded = padsDecimals && type.kind === 'decimal' && width >= type.precision + 2;
    return {
      ...field,
      isAlwaysQuoted: alwaysQuoted[index],
      format: { ...field.format, padsDecimals: isPadded },
    };
  });
  return { ...layout, fields };
}

function refuseForLayout(io: Io, options: TextWriteOptions, layout: Layout): void {
  refuseSettings(io, options, ['unchanged', 'lastTakesRest'], 'a schema that lays its fields out');
  if (layout.shape || layout.intact)
    refuseSettings(
      io,
      options,
      ['header', 'quoteAll', 'unquoted', 'padDecimals'],
      'a copybook or a partial schema',
    );
  requireWritableSize(layout);
}

/** A field that reading drops is written empty. */
function asFields(io: Io, rows: Link, fields: Schema): Link {
  if (String(namesOf(fields)) === String(namesOf(rows.schema))) return rows;
  const indexes = fields.map(({ name }) => indexOfColumn(rows.schema, name));
  const schema = fields.map(
    (field, at) => rows.schema[indexes[at]] ?? { ...plainField(field), nullable: true },
  );
  const sources = indexes.map((index) => (index < 0 ? undefined : index));
  return project(io, rows, schema, sources);
}

function quotedColumns(
  io: Io,
  { schema, blank }: Link,
  { quoteAll = false, unquoted = [] }: TextWriteOptions,
  quote: string,
): boolean[] {
  if (quoteAll && quote === '')
    throw jobError('quoteAll needs a quote character', { at: io.position(['quoteAll']) });
  if (!quoteAll && unquoted.length > 0)
    throw jobError('unquoted applies only with quoteAll: true', { at: io.position(['unquoted']) });
  const bare = blank ? [] : columnsNamed(io, ['unquoted'], unquoted, schema);
  return schema.map((_, index) => quoteAll && !bare.includes(index));
}

/** Whether no value of a type can be spelt with a separator or a quote, or as a marker. */
function needsNoQuotes(type: DataType, format: FieldFormat, dialect: Dialect): boolean {
  const { delimiter, quote, lineEnd, unchanged = '' } = dialect;
  const spelling = `+-:. e${format.decimalSeparator ?? ''}`;
  return (
    !holdsBytes(type) &&
    !(format.pattern ?? format.cFormat) &&
    !/\d/.test(delimiter + quote + lineEnd + (format.nulls ?? '') + unchanged) &&
    ![...spelling].some((character) => (delimiter + quote + lineEnd).includes(character))
  );
}

function segmentTaker(
  whole: TextSinkConfig,
  formats: FieldFormat[],
): SegmentTaker<TextSinkConfig, TextSpelling> {
  const { schema, dialect, marks } = whole;
  return {
    spellingOf: (columns) => ({
      dialect: { ...dialect, nulls: columns.map((index) => formats[index].nulls) },
      formats: columns.map((index) => formats[index]),
      marks: columns.map((index) => marks[index]),
    }),
    isLossless(column) {
      const [{ type, nullable }, { pattern, cFormat, nulls }] = [schema[column], formats[column]];
      return !pattern && !cFormat && !(holdsBytes(type) && nullable && nulls === undefined);
    },
    config(segments) {
      const columns = columnsWith(segments, schema.length);
      const segmentIn = new Map(segments.map((segment) => [segment.carrier, segment.columns]));
      const firsts = columns.map((index) => segmentIn.get(index)?.[0] ?? index);
      return {
        ...whole,
        file: { ...whole.file },
        columns,
        schema: columns.map((index) =>
          segmentIn.has(index) ? { ...schema[index], type: STRING } : schema[index],
        ),
        formats: columns.map((index) => formats[index]),
        marks: columns.map((index) => ((segmentIn.get(index)?.length ?? 1) > 1 ? VERBATIM : marks[index])),
        dialect: {
          ...dialect,
          nulls: firsts.map((index) => formats[index].nulls),
          wholeFields: schema.length,
        },
      };
    },
  };
}

export function textContent(
  io: Io,
  rows: Link,
  options: TextWriteOptions,
  declared: SchemaFile | undefined,
): FileContent {
  const text = textFormat(io, options, declared, false);
  const layout =
    declared && isLaidOut(declared) ? writtenLayout(layoutOf(io, declared, text, options)) : undefined;
  if (layout) refuseForLayout(io, options, layout);
  else refuseSettings(io, options, Object.keys(copybookOptions), 'a schema that is no copybook');
  const input = declared && !rows.blank ? asFields(io, rows, layout?.fields ?? declared.fields) : rows;
  const { schema } = input;
  const { of, delimiter = ',', ...format } = text;
  const formats = schema.map((field) => ({ ...of(field), padsDecimals: options.padDecimals }));
  const alwaysQuoted = quotedColumns(
    io,
    input,
    options,
    layout?.fields.find(({ quote }) => quote)?.quote ?? format.quote,
  );
  const dialect: Dialect = { ...format, delimiter, nulls: formats.map(({ nulls }) => nulls) };
  const marks = schema.map(({ type }, index) =>
    alwaysQuoted[index] ? ALWAYS_QUOTED : needsNoQuotes(type, formats[index], dialect) ? VERBATIM : 0,
  );
  const isCompressed = isGzipped(io, options);
  const hasHeader = Boolean(options.header) && schema.length > 0;
  const opening: FileContent['opening'] = async (old) => {
    if (old) {
      const source = { path: old.path, isCompressed };
      if (layout) {
        const { requireAppendable } = await import('./layout/append.ts');
        await requireAppendable(io, layout, new InputFile(source, layout.encoding, false));
      }
      const hasLines = !layout || layout.framing === 'lines';
      return {
        kept: old.size,
        bytes: hasLines ? await continuation(source, schema, dialect, hasHeader && !layout) : Buffer.of(),
      };
    }
    const mark =
      layout || extendsAscii(dialect.encoding) || /[bl]e$/i.test(dialect.encoding)
        ? undefined
        : byteOrderMarkOf(dialect.encoding);
    const isPlaced = layout && (layout.length !== undefined || ['', SPACES].includes(delimiter));
    const header = !hasHeader
      ? Buffer.of()
      : isPlaced
        ? placedNames(layout)
        : headerBytes(schema, dialect, options.quoteAll && format.quote !== '');
    return { kept: 0, bytes: mark ? Buffer.concat([mark, header]) : header };
  };
  const sink = (file: StagedFile): Sink => {
    const takesUnchanged = dialect.unchanged !== undefined;
    const config = {
      schema,
      formats: layout ? undefined : formats,
      takesUnchanged,
      dialect,
      marks,
      layout: layout && styled(layout, alwaysQuoted, options.padDecimals),
      isCompressed,
      file,
    };
    // Only the writer can blame a value that it cannot quote or encode, or put in the marks of a compare.
    const takesSegments = !layout && !takesUnchanged && dialect.quote !== '' && dialect.encoding === UTF8;
    const own = lineSink(textSink, 'write the text', config);
    return takesSegments ? { ...own, segments: segmentTaker(config, formats) } : own;
  };
  return {
    rows: input,
    extension: 'csv',
    isGzipped: isCompressed,
    planned: { schema, hasHeader },
    opening,
    sink,
  };
}
